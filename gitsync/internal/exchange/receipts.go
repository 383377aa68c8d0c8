package exchange

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"syncline/gitsync/internal/check"
	"syncline/gitsync/internal/offer"
	"syncline/internal/base/failure"
	"syncline/internal/base/retry"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitpath"
	"syncline/internal/git/remote"
)

const (
	// A workspace has one offer at a time. The receipts before it are for a ref whose push comes late.
	receiptsPerWorkspace = 4
	// After cutEvery commits the history is dropped, and with it the receipts older than receiptsLast.
	cutEvery      = 200
	receiptsLast  = 30 * 24 * time.Hour
	depthTrailer  = "Depth"
	maxEndings    = 8
	longestOutput = 4000
)

// receipt is how an offer ended: landed, or else returned.
type receipt struct {
	ID       string         `json:"id"`
	Posted   time.Time      `json:"posted"` // by its owner's clock
	At       time.Time      `json:"at"`
	Landed   *offer.Carried `json:"landed,omitempty"`
	Returned offer.Return   `json:"returned,omitzero"`
}

// receipts is a commit with a file for each workspace.
type receipts struct {
	objects *gitobj.Store
	tip     gitobj.Hash
}

func (r receipts) of(workspace string) []receipt {
	list, _ := readRecord[[]receipt](r.objects, r.tip, workspace)
	return list
}

func (r receipts) find(of posting) *receipt {
	for _, found := range r.of(of.workspace) {
		if found.ID == of.id {
			return &found
		}
	}
	return nil
}

// isOver reports whether an offer has ended, even if its receipt has made way since. A workspace posts the next only after that.
// A clock that was set back makes a live offer seem over: its ref is removed, and its owner offers the work anew.
func (r receipts) isOver(of posting) bool {
	list := r.of(of.workspace)
	return time.Since(of.at) > receiptsLast || len(list) > 0 && list[len(list)-1].Posted.After(of.at) ||
		slices.ContainsFunc(list, func(one receipt) bool { return one.ID == of.id })
}

// ending is a posting and its receipt.
type ending struct {
	posting
	receipt receipt
}

// end returns the updates that end offers: first the receipts', then the removal of the refs.
func (p *place) end(endings ...ending) ([]remote.Update, error) {
	next, changes := p.receipts.next()
	lists := map[string][]receipt{}
	updates := []remote.Update{{Ref: p.receiptsRef(), Old: p.receipts.tip, Rewind: true, OnlyRecords: true}}
	for _, e := range endings {
		if lists[e.workspace] == nil {
			lists[e.workspace] = p.receipts.of(e.workspace)
		}
		e.receipt.ID, e.receipt.Posted, e.receipt.At = e.id, e.at.UTC(), time.Now().UTC()
		lists[e.workspace] = append(lists[e.workspace], e.receipt)
		if listed, found := p.postings[e.id]; found {
			updates = append(updates, removal(listed.ref, listed.tip))
		}
	}
	changes = slices.DeleteFunc(changes, func(change gitobj.Change) bool { return lists[change.Path] != nil })
	for workspace, list := range lists {
		file, err := writeRecord(p.objects, workspace, list[max(0, len(list)-receiptsPerWorkspace):])
		if err != nil {
			return nil, err
		}
		changes = append(changes, file)
	}
	var err error
	updates[0].New, err = writeCommit(p.objects, next, changes...)
	return updates, err
}

// next begins the commit that follows, and returns the files to remove from it.
func (r receipts) next() (next gitobj.Commit, expired []gitobj.Change) {
	last, _ := r.objects.ReadCommit(r.tip) // What is no commit has no receipts.
	depth, _ := strconv.Atoi(last.Trailer(depthTrailer))
	next.Tree = last.Tree
	if depth > 0 && depth < cutEvery {
		next.Parents = []gitobj.Hash{r.tip}
	} else {
		depth = 0
		files, _ := r.objects.Diff(gitobj.Hash{}, last.Tree)
		for _, file := range files {
			if !slices.ContainsFunc(r.of(file.Path), func(one receipt) bool { return time.Since(one.At) < receiptsLast }) {
				expired = append(expired, gitobj.Change{Path: file.Path})
			}
		}
	}
	next.Message = fmt.Sprintf("Receipts\n\n%s: %d\n", depthTrailer, depth+1)
	return next, expired
}

// giveBack ends an offer that has not landed, and returns its receipt, which is another's if that came first.
func (p *place) giveBack(ctx context.Context, of posting, note offer.Return) (_ *receipt, err error) {
	note.Log = "" // A path on this machine.
	for attempt := range maxEndings {
		if found := p.receipts.find(of); found != nil {
			return found, nil
		}
		var updates []remote.Update
		if updates, err = p.end(ending{of, receipt{Returned: note}}); err != nil {
			return nil, err
		}
		err = p.host.Push(ctx, updates, nil)
		if failure.Is(err, failure.Refused) && len(updates) > 1 { // The receipt alone will do.
			err = p.host.Push(ctx, updates[:1], nil)
		}
		_, listed := p.postings[of.id]
		switch {
		case err == nil:
			p.receipts.tip = updates[0].New
			delete(p.postings, of.id)
			return p.receipts.find(of), nil
		case failure.Is(err, failure.Refused) && !listed: // Such a remote has never had the offer.
			return &receipt{Returned: note}, nil
		case !errors.Is(err, remote.ErrLostRace) && !errors.Is(err, remote.ErrUnclear):
			return nil, err
		}
		retry.Sleep(ctx, rand.N(retry.Backoff(20*time.Millisecond, time.Second, attempt)))
		if err := p.look(ctx); err != nil {
			return nil, err
		}
	}
	return nil, failure.New(failure.Unreachable, "cannot take an offer off the remote: %s", err.Error()).WithHint("run: syncline sync")
}

// hand gives the board what is safe to use of a receipt.
func (r *receipt) hand(board *offer.Board, objects *gitobj.Store, id string) error {
	if r.Landed != nil {
		carried := *r.Landed
		carried.ID = id
		carried.Merged = slices.DeleteFunc(carried.Merged, func(m offer.Merged) bool {
			return !gitpath.Safe(string(m.Path), m.Mine.Mode) || m.Mine.IsBlob() && !objects.Has(m.Mine.Hash) || text.Line(m.Rule) != m.Rule
		})
		return board.Unpost(id, &carried, offer.Return{Cause: offer.Outdated})
	}
	note, said := offer.Return{Cause: offer.Alone, Tip: r.Returned.Tip}, r.Returned.Verdict.Failure
	switch cause := r.Returned.Cause; {
	case cause == offer.Outdated:
		note.Cause = cause
	case cause == offer.Failed && said != "":
		said = text.Block(strings.ToValidUTF8(said[:min(len(said), longestOutput)], ""))
		note.Cause, note.Verdict = cause, check.Verdict{Failure: said, Unfinished: r.Returned.Verdict.Unfinished}
	}
	return board.Unpost(id, nil, note)
}
