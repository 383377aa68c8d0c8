// Package exchange lets separate clones carry each other's offers, through refs on the remote.
// It uses the network, writes objects and the clone's board, and touches no workspace's files or state.
//
// Under <ledger_prefix>carry/<digest of the branch and the terms>/ the remote has:
//
//	offers/<time>.<workspace>.<id>  a commit on top of the offered ones, whose tree describes the offer
//	receipts                        what became of each workspace's latest offers
//	turn                            who is checking a batch, or stays on to carry
//
// Whoever lands, returns or withdraws an offer adds its receipt by compare-and-swap, in the same push, and only if it has none.
// So each offer ends once. A missing ref proves nothing: its push may be late, or somebody may have pruned it.
// Anyone who can push may have written any of this.
package exchange

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"syncline/gitsync/internal/offer"
	"syncline/internal/base/lazy"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/remote"
)

const (
	format     = 1
	offersDir  = "offers/"
	recordName = "record.json"
)

// place is the refs of one branch and terms, as last listed.
type place struct {
	host    *remote.Remote
	objects *gitobj.Store
	prefix  string // ends in a slash
	// along is fetched with new receipts once the ref of an awaited offer is gone, which mostly means that it has landed.
	along   remote.Query
	awaited []string

	listed   map[string]gitobj.Hash
	fetched  map[string]gitobj.Hash // with the last receipts
	postings map[string]posting     // by the offer's ID
	turn     gitobj.Hash
	receipts receipts
}

// posting is an offer's ref.
type posting struct {
	ref, workspace, id string
	at                 time.Time
	tip                gitobj.Hash // zero unless the remote has it
}

var postingName = lazy.Regexp(`^(.+/)` + offersDir + `(\d{13})\.([\w-]{1,64})\.([\w-]{1,64})$`)

func (p *place) nameFor(o offer.Offer) string {
	return fmt.Sprintf("%s%s%013d.%s.%s", p.prefix, offersDir, time.Now().UnixMilli(), o.Workspace, o.ID)
}

// parsePosting also returns the prefix of the ref's place, or "" if it is no offer's.
func parsePosting(ref string) (_ posting, prefix string) {
	parts := postingName().FindStringSubmatch(ref)
	if parts == nil {
		return posting{}, ""
	}
	millis, _ := strconv.ParseInt(parts[2], 10, 64)
	return posting{ref: ref, at: time.UnixMilli(millis), workspace: parts[3], id: parts[4]}, parts[1]
}

func (p *place) receiptsRef() string { return p.prefix + "receipts" }

func (p *place) turnRef() string { return p.prefix + "turn" }

// look lists the place, and downloads the receipts if they have changed.
func (p *place) look(ctx context.Context) error {
	if err := p.list(ctx); err != nil {
		return err
	}
	return p.readReceipts(ctx)
}

func (p *place) list(ctx context.Context) error {
	refs, err := p.host.List(ctx, p.prefix, p.along.Refs...)
	if err != nil {
		return err
	}
	p.listed, p.postings, p.turn = refs, map[string]posting{}, refs[p.turnRef()]
	for ref, tip := range refs {
		if found, prefix := parsePosting(ref); prefix == p.prefix {
			found.tip = tip
			p.postings[found.id] = found
		}
	}
	return nil
}

func (p *place) someEnded() bool {
	return slices.ContainsFunc(p.awaited, func(ref string) bool { return p.listed[ref].IsZero() })
}

// stillWaits reports whether the refs of all awaited offers are there, so that the others' receipts are of no use yet.
func (p *place) stillWaits() bool {
	return len(p.awaited) > 0 && !p.someEnded() && p.objects.Has(p.receipts.tip)
}

// readReceipts follows list.
func (p *place) readReceipts(ctx context.Context) (err error) {
	tip := p.listed[p.receiptsRef()]
	if !tip.IsZero() && (tip != p.receipts.tip || !p.objects.Has(tip)) {
		query := remote.Query{Refs: []string{p.receiptsRef()}, Haves: []gitobj.Hash{p.receipts.tip}, Listed: p.listed}
		if p.someEnded() {
			query.Refs, query.Haves = append(query.Refs, p.along.Refs...), append(query.Haves, p.along.Haves...)
		}
		if p.fetched, err = p.host.Fetch(ctx, query); err != nil {
			return err
		}
		tip = p.fetched[p.receiptsRef()]
	}
	p.receipts = receipts{p.objects, tip}
	return nil
}

func (p *place) fetch(ctx context.Context, ref string, have gitobj.Hash) (gitobj.Hash, error) {
	tips, err := p.host.Fetch(ctx, remote.Query{Refs: []string{ref}, Haves: []gitobj.Hash{have}})
	return tips[ref], err
}

func (p *place) oldestFirst() []posting {
	return slices.SortedFunc(maps.Values(p.postings), func(a, b posting) int { return strings.Compare(a.ref, b.ref) })
}

// open returns the postings that have not ended, oldest first, and apart from them those that have.
func (p *place) open() (open, ended []posting) {
	for _, one := range p.oldestFirst() {
		if p.receipts.isOver(one) {
			ended = append(ended, one)
		} else {
			open = append(open, one)
		}
	}
	return open, ended
}

func removal(ref string, tip gitobj.Hash) remote.Update {
	return remote.Update{Ref: ref, Old: tip, Rewind: true, OnlyRecords: true}
}

// stored is the content of a file in one of the place's commits.
type stored[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

// readRecord reports false for all that is missing, too large, damaged or of another format.
func readRecord[T any](objects *gitobj.Store, commit gitobj.Hash, path string) (value T, ok bool) {
	version, _ := objects.FileAt(commit, path)
	content, _ := objects.Inspect(version)
	var file stored[T]
	if err := json.Unmarshal(content, &file); err != nil || file.Format != format {
		return value, false
	}
	return file.Value, true
}

func writeRecord[T any](objects *gitobj.Store, path string, value T) (gitobj.Change, error) {
	content, err := json.Marshal(stored[T]{format, value})
	if err != nil {
		return gitobj.Change{}, err
	}
	blob, err := objects.WriteBlob(content)
	return gitobj.Change{Path: path, To: gitobj.Version{Mode: gitobj.Regular, Hash: blob}}, err
}

// writeCommit stores a commit whose tree is the given one with changes.
func writeCommit(objects *gitobj.Store, commit gitobj.Commit, changes ...gitobj.Change) (_ gitobj.Hash, err error) {
	if commit.Tree, err = objects.Edit(commit.Tree, changes); err != nil {
		return gitobj.Hash{}, err
	}
	commit.Author = gitobj.Signature{Name: "syncline", Email: "syncline@localhost", When: time.Now().UTC()}
	commit.Committer = commit.Author
	return objects.WriteCommit(commit)
}

// writeSingle stores a commit whose tree has one record.
func writeSingle[T any](objects *gitobj.Store, message string, value T, parents ...gitobj.Hash) (gitobj.Hash, error) {
	file, err := writeRecord(objects, recordName, value)
	if err != nil {
		return gitobj.Hash{}, err
	}
	return writeCommit(objects, gitobj.Commit{Message: message + "\n", Parents: parents}, file)
}
