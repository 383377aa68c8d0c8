package gitsync

import (
	"cmp"
	"context"
	"time"

	"syncline/gitsync/internal/carry"
	"syncline/gitsync/internal/exchange"
	"syncline/gitsync/internal/fetch"
	"syncline/gitsync/internal/guard"
	"syncline/gitsync/internal/offer"
	"syncline/gitsync/internal/replay"
	"syncline/internal/base/failure"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/remote"
	"syncline/internal/workspace"
)

// withdrawPatience bounds how long a pause waits for the remote.
const withdrawPatience = 15 * time.Second

func exchangeOf(ws *workspace.Workspace, board *offer.Board, host *remote.Remote) exchange.Client {
	return exchange.Client{Board: board, Host: host, Objects: ws.Repo.Objects}
}

// collect asks how a posted offer has ended, once the branch has moved. Failing that it stays in doubt, which is safe.
func (o *owner) collect(ctx context.Context, seen fetch.Seen) {
	if record, _ := o.board.Own(); record != nil && seen.Failure == nil && seen.Tip != o.store.Upstream && !o.request.DryRun {
		_ = exchangeOf(o.ws, o.board, o.link.Remote).Collect(ctx, record.ID)
	}
}

// isAway reports whether other clones may land the withdrawn offer, or may have since this attempt's review.
func (o *owner) isAway() bool {
	return o.isOpen() && o.record.Withdrawn && (o.wasPosted || o.board.PostedAt(o.record.ID) != "")
}

// recall takes a withdrawn offer off the remote, and has the pass plan again. Until that succeeds, the pass may commit but not push.
func (o *owner) recall(ctx context.Context, plan *replay.Plan, seen fetch.Seen) (route, error) {
	if !plan.Offer.IsZero() {
		if err := o.follow(offer.Span{Base: plan.Onto, Ready: plan.Offer}); err != nil {
			return byItself, err
		}
	}
	if seen.Failure != nil {
		return byItself, nil //nolint:nilerr // The pass goes on offline, and reports it at its end.
	}
	switch err := exchangeOf(o.ws, o.board, o.link.Remote).Withdraw(ctx, o.record.ID); {
	case err == nil:
		o.mustFetch = true
		return undecided, nil
	case !o.request.NoPush && plan.Ready != plan.Onto:
		return byItself, err
	}
	return byItself, nil
}

// withdrawPosted is for a workspace that has just been paused.
func withdrawPosted(ctx context.Context, ws *workspace.Workspace, board *offer.Board, setup workspace.Setup, id string) error {
	if board.PostedAt(id) == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, withdrawPatience)
	defer cancel()
	host, err := ws.Connect(ctx, setup, setup.Remote, nil)
	if err == nil {
		err = exchangeOf(ws, board, host).Withdraw(ctx, id)
	}
	if err != nil {
		return failure.New(failure.Unreachable, "paused, but another clone may still push the work that is on offer: %s", err.Error()).
			WithHint("once the remote answers, run: syncline pause")
	}
	return nil
}

// carryWithOthers runs a round on the offers of the remote too, unless another clone is to. Where the remote cannot serve, it runs the usual one.
func (e *errand) carryWithOthers(ctx context.Context, s *session, carrier *carry.Carrier, last gitobj.Hash, stayed bool) (_ gitobj.Hash, err error) {
	repo := e.ws.Repo
	store := &exchange.Store{Client: exchangeOf(e.ws, e.board, e.host), Link: s.link, Setup: s.setup, Workspace: e.ws.ID, Terms: s.terms(), Reached: e.reach,
		Guards: guard.Judge{Objects: repo.Objects, Settings: s.setup.Settings, Indexes: s.setup.Indexes, Refusals: s.refusals}}
	if !store.Serves() {
		if err := store.WithdrawAll(ctx); err != nil {
			return last, err
		}
		return carrier.Round(ctx, last)
	}
	store.Stays, store.MayStay = stayed, (stayed || e.urgency == remote.Routine) && e.mayStay()
	defer func() {
		store.End(ctx)
		e.carrier.stays.Store(store.Stays && err == nil)
	}()
	if carries, err := store.Begin(ctx, offer.NewTip(repo.Objects, repo.History, last)); err != nil || !carries {
		return cmp.Or(store.FetchedTip(), last), err
	}
	carrier.Store = store
	return carrier.Round(ctx, last)
}

// mayStay is false where the clone's pushes are to be few. With a check, the turn is taken for each round.
func (e *errand) mayStay() bool {
	return len(e.setup.Check) == 0 && e.setup.PushInterval == 0 && !e.host.Public() && e.host.LearnedSpacing() == 0 && notPaused(e.ws) == nil
}
