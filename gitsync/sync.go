package gitsync

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"syncline/gitsync/internal/generate"
	"syncline/gitsync/internal/guard"
	"syncline/gitsync/internal/local"
	"syncline/gitsync/internal/publish"
	"syncline/gitsync/internal/replay"
	"syncline/gitsync/internal/report"
	"syncline/gitsync/internal/snapshot"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/git/gitpath"
	"syncline/internal/git/remote"
	"syncline/internal/workspace/life"
)

// maxRounds bounds how often one Sync starts over for files that changed under it.
const maxRounds = 3

// maxSequels bounds how often one Sync waits for a carrier, before it pushes alone.
const maxSequels = 4

// memory spares a pass from looking at what an earlier one has seen. Losing it costs one scan.
type memory struct {
	hints    local.Hints
	staging  local.Staging
	waits    local.Waits
	snapshot snapshot.Memory
	verdicts guard.Verdicts
	indexes  generate.Memory
	publish  publish.Memory
	offers   tally
	// spareRefused is when the remote last refused the spare ref of a branch with an upstream.
	spareRefused time.Time
	// draftHints are hints for what a draft holds, under the lease that has draftToken.
	draftHints local.Hints
	draftToken uint64
}

// orders are what commands other than sync ask of a pass.
type orders struct {
	replay.Orders
	edits       []Edit // the Decision's, as they were given
	rebuild     *generate.Rebuild
	takeNothing bool
	// switchTask, unless nil, follows the steps.
	switchTask func(drafter, context.Context) error
	// mayOffer lets the pass leave its ready commits to a carrier.
	mayOffer bool
	// pathsMayBeGone excuses a named path that names nothing.
	pathsMayBeGone bool
	// only, unless nil, has the paths that a deliberate commit began with and has yet to take.
	only map[string]bool
}

// offering is what a Result tells the sync that goes on from it.
type offering struct {
	tally
	whole bool            // the offer has all that is ready
	only  map[string]bool // as in orders
}

// sequel makes a pass the one that takes in what became of its sync's offer.
type sequel struct {
	count   int
	failure error // the carrier's, which the pass reports as its own
	only    map[string]bool
}

// Sync runs a pass. Work that is held or queued is no error: the Result lists it.
func (w *Workspace) Sync(ctx context.Context, request Request) (Result, error) {
	return w.SyncBy(ctx, request, func(ctx context.Context, request Request) (Result, error) {
		return w.pass(ctx, request, !request.NoPush)
	})
}

// Pass is Sync for syncline's own daemon. It may leave an offer, even between two pushes, and Carry must then follow.
func (w *Workspace) Pass(ctx context.Context, request Request) (Result, error) {
	return w.pass(ctx, request, !request.NoPush || request.Unattended)
}

func (w *Workspace) pass(ctx context.Context, request Request, mayOffer bool) (Result, error) {
	sequel := request.sequel
	return w.sync(ctx, request, orders{mayOffer: mayOffer && !request.DryRun && sequel.count < maxSequels, only: sequel.only, pathsMayBeGone: sequel.count > 0})
}

// SyncBy is Sync for syncline's own daemon, which runs each Pass itself, and goes on with its own while an offer is carried.
func (w *Workspace) SyncBy(ctx context.Context, request Request, pass func(context.Context, Request) (Result, error)) (Result, error) {
	result, err := pass(ctx, request)
	for waits := result.Offered > 0; waits && err == nil; {
		before := result.offering
		if err = w.carry(ctx, caller{urgency: remote.Explicit, progress: request.Progress}); ctx.Err() != nil {
			break
		}
		request.sequel = sequel{request.sequel.count + 1, err, before.only}
		var later Result
		if later, err = pass(ctx, request); later.Head == "" {
			break // It never began.
		}
		result = combine(result, later)
		// A pass of the daemon's may have taken the outcome in. What has been saved since the sync began need not be waited for.
		landed, failed := later.offering.landed > before.landed, later.offering.failed > before.failed
		result.Pushed, waits = result.Pushed || landed, later.Offered > 0 && (!before.whole || !landed && !failed)
	}
	if err == nil && !request.DryRun && !request.NoPush {
		followed, _ := w.followUpstream(ctx, false) // The work is out, and status tells what is amiss.
		result.Warnings = append(result.Warnings, followed.Warnings...)
	}
	if runsHooks(request) && len(result.Committed) > 0 {
		result.Warnings = append(result.Warnings, afterCommit(ctx, w.ws)...)
	}
	return result, err
}

// SyncCommits is a pass that pulls, and publishes what is committed. Uncommitted and staged edits stay as they are.
func (w *Workspace) SyncCommits(ctx context.Context, agent string) (Result, error) {
	return w.sync(ctx, Request{Agent: agent}, orders{takeNothing: true})
}

// Pull runs a pass that brings in what others published, and neither commits nor publishes anything.
// An empty agent is the workspace's.
func (w *Workspace) Pull(ctx context.Context, agent string) (Result, error) {
	return w.sync(ctx, Request{Agent: agent, NoPush: true}, orders{takeNothing: true})
}

// RebuildIndexes runs a pass that builds the named index afresh, or all of them, and publishes what differs.
func (w *Workspace) RebuildIndexes(ctx context.Context, name, agent string) (Result, error) {
	if _, err := w.ws.Load(); err != nil {
		return Result{}, err
	}
	return w.sync(ctx, Request{Agent: agent}, orders{rebuild: &generate.Rebuild{Name: name}})
}

func (w *Workspace) sync(ctx context.Context, request Request, orders orders) (Result, error) {
	result, _, err := w.runPasses(ctx, request, orders)
	return result, err
}

// runPasses also returns the last plan that was made under the orders, if any.
func (w *Workspace) runPasses(ctx context.Context, request Request, orders orders) (total Result, ordered *replay.Plan, err error) {
	release, err := w.lock(ctx)
	if err != nil {
		return Result{}, nil, err
	}
	defer release()
	for _, hints := range []*local.Hints{&w.memory.hints, &w.memory.draftHints} {
		hints.Complete = hints.Complete && request.Watched
		hints.Revisit(request.Changed...)
	}
	w.memory.verdicts.Trim()
	search := &w.memory.publish.Search
	*search = publish.Search{}
	for round := 1; ; round++ {
		p := &pass{session: newSession(w.ws, request), request: request, orders: orders, memory: &w.memory, flows: &w.flows}
		search.WantsPass = false
		err := p.do(ctx, w.reach)
		total = combine(total, p.finish())
		_ = life.KeepRemarks(context.WithoutCancel(ctx), w.ws, p.notes.Notices) // The result and the log have them too.
		if orders.Decision != nil || orders.Revert != nil || orders.Finish != nil {
			ordered = p.plan
		}
		if request.Message != "" {
			orders.only = p.stillToCommit()
			total.offering.only = orders.only
		}
		if err == nil && orders.Finish == nil && (search.WantsPass || p.notes.Outdated && round < maxRounds && !request.Unattended) {
			orders.Decision, orders.Revert = nil, nil
			continue
		}
		if round < maxRounds && failure.Is(err, failure.Other) && w.ws.Repo.GC.Repacked(p.roster.Now) {
			continue // A gc may have pruned what the pass had just stored. The working files still have it.
		}
		if !request.DryRun {
			if total.Pushed || len(total.Committed)+len(total.Pulled) > 0 {
				w.ws.Repo.GC.StartIfDue(ctx, p.git)
			}
			p.lookForClashes(ctx)
			p.record(total, err)
		}
		if p.indexer != nil {
			total.Warnings = withProblems(total.Warnings, p.indexer.Problems)
		}
		total.Warnings = append(total.Warnings, p.untold(ctx)...)
		return total, ordered, err
	}
}

func (w *Workspace) reach(point state.Checkpoint) {
	if w.reached != nil {
		w.reached(point)
	}
}

// finish leaves the next pass what it must look at again, and sums this one up.
func (p *pass) finish() Result {
	notes, held := p.notes, p.notes.HeldPaths()
	p.memory.hints.Revisit(held...)
	p.memory.snapshot.RememberHeld(p.snap, held, p.roster.Now)
	if notes.Outdated {
		notes.RetryAt(time.Now())
	}
	result := Result{Committed: notes.Committed, Pulled: notes.Pulled, Pushed: notes.Pushed, Unpushed: notes.Unpushed, LostRaces: notes.LostRaces,
		Warnings: notes.Warnings, Again: notes.Again, Draft: p.draft}
	if head := p.branch.Head.Hash; !head.IsZero() {
		result.Head = head.String()
	}
	isClosed := func(dir string) bool { return notes.Held[dir].Reason == guard.Unreadable.Name }
	for _, path := range held {
		// Whether a pass has met the files of a closed directory is chance, so only the directory is named.
		if !slices.ContainsFunc(slices.Collect(gitpath.Parents(path)), isClosed) {
			result.Held = append(result.Held, Held(notes.Held[path]))
		}
	}
	result.offering.tally = p.memory.offers
	if o := p.owner; o != nil && o.left {
		result.Offered, result.offering.whole = notes.Unpushed, o.leftAll
		if notes.OwesPush {
			result.Unpushed++
		}
	}
	if p.store != nil {
		result.Conflicts = describeOwn(p.store.Queue, p.link.Queue.View)
	}
	return result
}

func combine(earlier, later Result) Result {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	later.Committed, later.Pulled = union(earlier.Committed, later.Committed), union(earlier.Pulled, later.Pulled)
	later.Draft = cmp.Or(later.Draft, earlier.Draft)
	later.Warnings = union(earlier.Warnings, later.Warnings)
	later.Pushed, later.LostRaces = later.Pushed || earlier.Pushed, later.LostRaces+earlier.LostRaces
	return later
}

func inOrder(held map[string]report.Held) (list []Held) {
	for _, path := range slices.Sorted(maps.Keys(held)) {
		list = append(list, Held(held[path]))
	}
	return list
}
