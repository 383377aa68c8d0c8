// Package apply is the last step of a pass: it moves the branch, and brings the working files and git's index after it.
// It is the only step that changes any of those. It uses no network.
package apply

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"syncline/gitsync/internal/local"
	"syncline/gitsync/internal/replay"
	"syncline/gitsync/internal/report"
	"syncline/gitsync/internal/snapshot"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitpath"
	"syncline/internal/git/gitrefs"
	"syncline/internal/workspace/events"
)

// Mover moves the branch and the index.
type Mover struct {
	local.Tree
	Store  *state.Store
	Writer *Writer
	Sparse bool // core.sparseCheckout
	Notes  *report.Notes
}

// Apply carries a plan out, and can be run again after a crash. snap is what the plan was made from, or the zero Snapshot.
//
// The state runs ahead of the branch: every changed path lags, which is a sound state to stop in, and then each catches up.
func (m *Mover) Apply(ctx context.Context, plan *replay.Plan, snap snapshot.Snapshot) error {
	if plan.From == plan.To && len(plan.Staged) == 0 && (m.Store.Intent == nil || m.onlyPushed(ctx, plan)) {
		return m.applyInPlace(ctx, plan, snap)
	}
	if err := m.Store.Intend(ctx, plan.Move); err != nil {
		return err
	}
	s, err := m.newSwap(ctx, plan)
	if err != nil {
		return m.giveUp(plan, snap, err)
	}
	head, pending := m.Branch.Head, maps.Clone(m.Hints.Pending)
	m.Store.RunAhead()
	fresh := plan.Stage != state.Adopted
	filesErr, err := m.move(ctx, s, snap)
	switch {
	case err != nil && s.stage == preparing:
		m.Store.GoBack()
		m.Branch.Head, m.Hints.Pending = head, pending
		return m.giveUp(plan, snap, err)
	case err != nil:
		m.Staging.Forget()
		return err // The next pass finishes it from the journal, as after a crash.
	case fresh:
		m.announce(plan)
	}
	m.afterSwap(ctx, s)
	m.Store.Intent = nil
	return cmp.Or(filesErr, m.Writer.settle(ctx))
}

// move returns apart what went wrong with the files: whatever happens to them, the branch and the index move.
func (m *Mover) move(ctx context.Context, s *swap, snap snapshot.Snapshot) (filesErr, err error) {
	plan, mayMerge := s.plan, s.plan.Stage == state.Planned && !s.moved
	if !s.moved {
		if m.Branch.Head, err = m.Objects.ReadCommit(plan.To); err != nil {
			return nil, err
		}
	}
	if plan.Stage != state.Adopted {
		m.adopt(plan, snap)
	}
	if s.edit, snap, err = m.planIndex(ctx, plan, snap, mayMerge); err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	if m.Branch.Head.Hash == plan.To {
		filesErr = m.Writer.catchUp(ctx, plan, snap, s)
	}
	if err := s.enter(ctx); err != nil {
		return nil, err
	}
	s.lastFiles = true
	return filesErr, s.leave()
}

func (m *Mover) giveUp(plan *replay.Plan, snap snapshot.Snapshot, cause error) error {
	if errors.Is(cause, errOvertaken) {
		m.Notes.Outdated, cause = true, nil
	}
	return errors.Join(cause, m.Abandon(plan, snap))
}

// onlyPushed reports whether a move has published the branch as it stands, and has no file to bring along.
// The user's next `git add` is then likely on its way, and must not find the index locked.
func (m *Mover) onlyPushed(ctx context.Context, plan *replay.Plan) bool {
	head, err := m.Branch.Refs.Read(ctx, m.Branch.Ref())
	return err == nil && head == plan.To && plan.Delivery == state.Landed && plan.Stage == state.Planned && len(plan.Lags) == 0
}

// applyInPlace is Apply for a branch that stays where it is, which needs no lock on the index.
func (m *Mover) applyInPlace(ctx context.Context, plan *replay.Plan, snap snapshot.Snapshot) error {
	if err := m.Store.PinMove(ctx, plan.Move); err != nil {
		return err
	}
	if plan.Shared() != m.Branch.Tracked {
		_ = m.Branch.Refs.Update(ctx, "fetch", m.trackingUpdate(plan)) // A courtesy to plain git, which may hold the ref.
	}
	m.adopt(plan, snap)
	m.announce(plan)
	m.Store.Intent = nil
	filesErr := m.Writer.catchUp(ctx, plan, snap, inPlace{m})
	if errors.Is(filesErr, errOvertaken) {
		m.Notes.Outdated, filesErr = true, nil
	} else if snap.Readings != nil { // The snapshot has read the index.
		m.recordStatData(ctx)
	}
	return cmp.Or(filesErr, m.Writer.settle(ctx))
}

func (m *Mover) trackingUpdate(plan *replay.Plan) gitrefs.Update {
	return gitrefs.Update{Name: m.Branch.Tracker, New: plan.Shared()}
}

// newSwap looks at git's state afresh.
func (m *Mover) newSwap(ctx context.Context, plan *replay.Plan) (*swap, error) {
	if err := m.Branch.AtRest(ctx); err != nil {
		return nil, err
	}
	tracked := m.Branch.Tracked
	if err := m.Branch.Read(ctx); err != nil {
		return nil, err
	}
	var siblingIsAhead bool
	if m.Branch.Tracked != tracked {
		siblingIsAhead, _ = m.Branch.History.Descends(ctx, m.Branch.Tracked, plan.Shared())
	}
	moved, err := m.hasMoved(ctx, plan)
	if err != nil {
		return nil, err
	}
	if !moved && (m.Branch.Head.Hash != plan.From || (!plan.To.IsZero() && !m.Objects.Has(plan.To))) {
		return nil, errOvertaken
	}
	return &swap{Mover: m, plan: plan, head: m.Branch.Head.Hash, moved: moved, onlyLocal: siblingIsAhead}, m.readIndex(ctx, plan)
}

// hasMoved reports whether the branch has been at the move's To. The user may have committed on top since, or rewritten it.
func (m *Mover) hasMoved(ctx context.Context, plan *replay.Plan) (bool, error) {
	head := m.Branch.Head.Hash
	switch {
	case plan.Stage == state.Adopted:
		return true, nil
	case head == plan.From || !m.Objects.Has(plan.To):
		return false, nil
	case head == plan.To, m.Branch.History.LastLeftFor(ctx, m.Branch.Ref(), plan.From, plan.To):
		return true, nil
	}
	if backwards, err := m.Branch.History.Descends(ctx, plan.From, plan.To); err != nil || backwards {
		return false, err
	}
	return m.Branch.History.Descends(ctx, head, plan.To)
}

// adopt makes a move the state, for a branch that is at its To.
func (m *Mover) adopt(plan *replay.Plan, snap snapshot.Snapshot) {
	m.takeOver(plan, snap)
	for _, change := range plan.Changes {
		_, lags := m.Store.Lags[change.Path]
		switch staged, isStaged := m.Staging.Staged[change.Path]; {
		case !gitpath.Safe(change.Path, change.To.Mode):
			m.Notes.Warn("%s is not written here: its name could reach outside the work tree or into .git", text.Line(change.Path))
		case lags:
		case isStaged && staged == change.To && plan.Stage == state.Planned:
		default:
			m.Store.Lags[change.Path] = change.From
		}
	}
	m.Store.Head, m.Store.Replayed, m.Store.Stranded = plan.To, gitobj.Hash{}, gitobj.Hash{}
	plan.Stage, plan.Lineage = state.Adopted, state.Lineage{}
}

// Abandon gives up on moving the branch. Work that went out must still not go out again, so the state takes that much over.
func (m *Mover) Abandon(plan *replay.Plan, snap snapshot.Snapshot) error {
	switch {
	case plan.Stage == state.Adopted, plan.Delivery == state.InDoubt:
		return nil // The next pass finishes it, or asks the remote.
	case plan.Delivery == state.Landed:
		plan.Summary.Pulled = nil
		m.takeOver(plan, snap)
		m.announce(plan)
		m.Store.Head, m.Store.Replayed, m.Store.Stranded = plan.From, plan.From, plan.To
	}
	m.Store.Intent = nil
	return m.Store.Save(state.Settled)
}

func (m *Mover) takeOver(plan *replay.Plan, snap snapshot.Snapshot) {
	m.Store.Lineage, m.Store.Upstream = plan.Clone(), plan.Shared()
	m.Store.Rewritten = slices.Concat(m.Store.Rewritten, plan.Rewrites)
	if plan.Delivery == state.InDoubt {
		m.Store.InFlight = plan.Ready
	}
	if snap.Whole {
		// Only what the snapshot had to leave needs another look.
		maps.DeleteFunc(m.Hints.Pending, func(path string, _ bool) bool { return snap.Left[path] != state.Untouchable })
	}
}

// announce reports a move that counts.
func (m *Mover) announce(plan *replay.Plan) {
	summary := plan.Summary
	m.Notes.Add(summary, plan.Delivery == state.Landed)
	for _, event := range summary.Events {
		m.Notes.Log(event)
	}
	if len(summary.Committed) > 0 {
		m.Notes.Log(events.Event{Name: "committed", Paths: summary.Committed, Commit: plan.To.String()})
	}
	if len(summary.Pulled) > 0 {
		m.Notes.Log(events.Event{Name: "pulled", Paths: summary.Pulled, Commit: plan.Onto.String()})
	}
	if plan.Delivery == state.Landed {
		m.Notes.Log(events.Event{Name: "pushed", Commit: plan.Ready.String(), Count: summary.Unpushed, LostRaces: summary.LostRaces})
	}
}
