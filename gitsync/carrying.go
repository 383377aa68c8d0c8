package gitsync

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"syncline/gitsync/internal/carry"
	"syncline/gitsync/internal/check"
	"syncline/gitsync/internal/fetch"
	"syncline/gitsync/internal/generate"
	"syncline/gitsync/internal/guard"
	"syncline/gitsync/internal/offer"
	"syncline/gitsync/internal/replay"
	"syncline/indexes"
	"syncline/internal/base/failure"
	"syncline/internal/base/retry"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitrefs"
	"syncline/internal/git/remote"
	"syncline/internal/merge/treemerge"
	"syncline/internal/workspace"
)

const (
	// lookEvery is how often a workspace that waits to carry looks whether a sibling has done so.
	lookEvery = 500 * time.Millisecond
	// Each push makes every sibling pull, so the more there are, the further apart the pushes.
	spacingPerWorkTree        = 20 * time.Millisecond
	leastSpacing, mostSpacing = 500 * time.Millisecond, 2 * time.Second
	// room is the head start of a sibling that must push by itself, and would else never find a push due.
	room = time.Second
)

// carrierMemory lasts from round to round. A carrier works beside the passes, and so shares nothing with them.
type carrierMemory struct {
	sync.Mutex
	indexes generate.Memory
	// stays means that other clones count on this workspace to carry their next offers.
	stays atomic.Bool
}

// Carry is for syncline's own daemon, after a Pass that left an offer. It returns once that has landed or gone back,
// and needs no lock of the workspace. When a push is due and no sibling makes it, it pushes every offer that waits.
//
// It tells posted whether the offer waits for another clone. With more, other clones wait for this one: Carry should be called again.
func (w *Workspace) Carry(ctx context.Context, posted func(bool)) (more bool, err error) {
	err = w.carry(ctx, caller{urgency: remote.Routine, posted: posted})
	return w.carrier.stays.Load(), err
}

// caller is whoever waits for the offer. Its functions may be nil.
type caller struct {
	urgency  remote.Urgency
	progress func(step string, done, total int)
	posted   func(bool)
}

// carry fails only if the remote cannot be reached. For all other trouble the offer goes back, so that a pass meets and reports it.
func (w *Workspace) carry(ctx context.Context, caller caller) error {
	for ctx.Err() == nil {
		errand, err := w.newErrand(ctx, caller)
		if err != nil {
			return err
		}
		if over, err := errand.step(ctx); over || err != nil && ctx.Err() == nil {
			return err
		}
	}
	return failure.New(failure.Unreachable, "the push did not come in time: %w", context.Cause(ctx)).
		WithHint("your work is committed, but only here; run: syncline sync")
}

// errand is a workspace's wait for its offer, under the settings as they are.
type errand struct {
	*Workspace
	caller
	setup workspace.Setup
	board *offer.Board
	host  *remote.Remote
}

func (w *Workspace) newErrand(ctx context.Context, caller caller) (*errand, error) {
	setup, err := w.ws.LoadLenient()
	if err != nil {
		return nil, err
	}
	git, err := w.ws.Repo.Config.Recent(ctx)
	if err != nil {
		return nil, err
	}
	host, err := w.ws.Connect(ctx, setup, setup.Remote, git)
	return &errand{w, caller, setup, offer.Open(w.ws, setup), host}, err
}

// step waits a little, or carries once, and reports whether the offer needs no more of that.
func (e *errand) step(ctx context.Context) (over bool, err error) {
	own, err := e.waiting(ctx, gitobj.Hash{})
	if err != nil || own == nil && !e.staysOn() {
		return true, err
	}
	if e.posted != nil {
		e.posted(own != nil && e.board.PostedAt(own.ID) != "")
	}
	if wait := e.untilDue(); wait > 0 {
		retry.Sleep(ctx, min(wait, lookEvery))
		return false, nil
	}
	poll := siblingPoll
	if e.urgency == remote.Routine { // A whole crowd may be waiting.
		poll = lookEvery / 2
	}
	endTurn, err := e.board.TakeTurn(ctx, lookEvery, poll)
	if endTurn == nil {
		return false, err
	}
	defer endTurn()
	own, err = e.waiting(ctx, gitobj.Hash{})
	if err == nil && own == nil && e.staysOn() {
		_, _ = e.round(ctx, offer.Offer{}) // A failure ends the stay, and the owners see to their offers.
		return true, nil
	}
	if own == nil || e.untilDue() > 0 {
		return own == nil, err
	}
	tip, err := e.round(ctx, own.Offer)
	if errors.Is(err, carry.ErrContended) && len(e.setup.Check) > 0 && e.urgency == remote.Routine {
		return false, nil // A push of its own would fare no better, and nothing would be pulled during its checks.
	}
	if err != nil && !failure.Is(err, failure.Unreachable) && ctx.Err() == nil {
		return true, e.board.Return(ctx, own.Offer, offer.Return{Cause: offer.Alone})
	} else if err != nil {
		return false, err
	}
	own, err = e.waiting(ctx, tip)
	return own == nil, err
}

// staysOn reports whether there is a round to make with no offer of this workspace's. That is for the daemon alone.
func (e *errand) staysOn() bool { return e.urgency == remote.Routine && e.carrier.stays.Load() }

// waiting returns the workspace's offer, unless it has landed by tip or gone back. The zero tip stands for the clone's newest.
func (e *errand) waiting(ctx context.Context, tip gitobj.Hash) (*offer.Record, error) {
	repo := e.ws.Repo
	own, err := e.board.Own()
	if own == nil || own.Withdrawn {
		return nil, err
	}
	if tip.IsZero() {
		if tip, err = repo.Refs.Read(ctx, e.setup.TrackingRef()); err != nil {
			return nil, err
		}
	}
	outcome, err := e.board.Outcome(ctx, own.ID, offer.NewTip(repo.Objects, repo.History, tip))
	if err != nil || outcome.Stage == offer.Landed || outcome.Returned != nil {
		return nil, err
	}
	return own, nil
}

func (e *errand) untilDue() time.Duration {
	if own, _ := e.board.Own(); e.staysOn() || own != nil && (e.board.PostedAt(own.ID) != "" || own.IsCompletion() && e.setup.Carry) {
		return exchangeOf(e.ws, e.board, e.host).UntilNextLook()
	}
	if e.urgency != remote.Routine {
		return 0 // The push itself keeps to a budget that the host has set.
	}
	return time.Until(e.host.NextPush(e.spacing(), e.urgency))
}

func (e *errand) spacing() time.Duration {
	usual := remote.PushInterval(e.host.Host(), e.host.Public(), e.setup.PushInterval)
	crowd := min(time.Duration(len(e.ws.Repo.Checkouts.LinkedDirs()))*spacingPerWorkTree, mostSpacing)
	switch {
	case e.board.RoomAskedFor(usual + 2*room):
		return max(usual, crowd) + room
	case e.setup.PushInterval > 0, e.host.Public(), crowd == 0:
		return usual
	case e.host.Host() == "":
		return crowd
	}
	return max(crowd, leastSpacing)
}

// round carries all that waits, and tells the siblings of the new tip through git's record of it.
func (e *errand) round(ctx context.Context, own offer.Offer) (tip gitobj.Hash, err error) {
	e.carrier.Lock()
	defer e.carrier.Unlock()
	s, stayed := newSession(e.ws, Request{Unattended: true}), e.carrier.stays.Swap(false)
	if err := s.open(ctx, ""); err != nil {
		return tip, err
	}
	if own.ID != "" && own.Terms != s.terms() {
		return tip, e.board.Return(ctx, own, offer.Return{Cause: offer.Outdated})
	}
	if err := s.branch.Read(ctx); err != nil {
		return tip, err
	}
	last, err := s.branch.LastSeen(ctx, s.store.Upstream)
	if err != nil {
		return tip, err
	}
	if s.setup.Carry {
		tip, err = e.carryWithOthers(ctx, &s, e.newCarrier(&s, own), last, stayed)
	} else {
		if len(s.setup.Check) == 0 {
			endTurn, _ := s.link.Remote.TakeTurn(ctx)
			defer endTurn()
		}
		tip, err = e.newCarrier(&s, own).Round(ctx, last)
	}
	return tip, errors.Join(err, track(context.WithoutCancel(ctx), &s, tip))
}

func (e *errand) newCarrier(s *session, own offer.Offer) *carry.Carrier {
	repo, memory := e.ws.Repo, &e.carrier.indexes
	if memory.Builder == nil {
		memory.Builder = indexes.NewBuilder(repo.Objects, e.ws.Dir)
	}
	c := &carry.Carrier{Store: e.board, Terms: s.terms(), Reached: e.reach,
		Fetcher: fetch.Fetcher{Link: s.link, History: repo.History, Objects: repo.Objects, Setup: s.setup, Head: s.branch.Head.Hash,
			Published: s.branch.Published(s.store.Upstream), Progress: e.progress},
		Rules: replay.Job{Objects: repo.Objects, History: repo.History, Setup: s.setup, Guards: guard.Judge{Refusals: s.refusals},
			Merger:  treemerge.ForRepo(repo, treemerge.NewRules(s.setup.Settings, s.git)),
			Indexer: &generate.Indexer{Memory: memory, Settings: s.setup.Settings, Problems: map[string][]string{}},
			Roster:  s.roster, Author: s.author, Committer: s.committer, Notes: s.notes}}
	if len(s.setup.Check) > 0 {
		c.Check = check.NewRunner(e.ws, s.setup.Settings, e.urgency == remote.Routine)
	}
	if e.urgency != remote.Routine {
		c.Awaited = own.ID
	}
	return c
}

// track moves the tracking ref forward to tip.
func track(ctx context.Context, s *session, tip gitobj.Hash) error {
	tracked, err := s.branch.Refs.Read(ctx, s.branch.Tracker)
	if err != nil || tracked == tip {
		return err
	}
	if newer, _ := s.branch.History.Descends(ctx, tip, tracked); newer {
		// Plain git may hold the ref. The siblings then learn of the tip by fetching.
		_ = s.branch.Refs.Update(ctx, "update by push", gitrefs.Update{Name: s.branch.Tracker, New: tip, Old: &tracked})
	}
	return nil
}
