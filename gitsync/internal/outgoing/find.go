package outgoing

import (
	"context"
	"errors"
	"maps"
	"slices"

	"syncline/gitsync/internal/state"
	"syncline/internal/git/githistory"
	"syncline/internal/git/gitobj"
)

// ErrUnrelated means that the branch has a history of its own, which nobody said to replay.
var ErrUnrelated = errors.New("the branches share no history")

// nearby bounds a walk that is tried before git is asked.
const nearby = 128

// Work is what a branch has yet to publish.
type Work struct {
	Commits []Commit    // oldest first
	Fork    gitobj.Hash // the shared commit that they stand on
}

// Search looks for a branch's unpublished work.
type Search struct {
	History *githistory.History
	Objects *gitobj.Store
	State   state.State
	Branch  string // the ref's full name
	Head    gitobj.Hash
	Onto    gitobj.Hash // the shared tip
	// AcceptRemote leaves behind the commits in Published, whether or not Onto still has them.
	AcceptRemote bool
	Published    []gitobj.Hash
	// Carried are local commits whose history a carrier has put into Onto under other names.
	Carried []gitobj.Hash
	// CommittedFrom and StaleCommits are as in state.Saves.
	CommittedFrom map[string]gitobj.Version
	StaleCommits  map[state.FileVersion]gitobj.Version
}

// Find returns the commits that the shared branch lacks.
func (s Search) Find(ctx context.Context) (Work, error) {
	stranded, err := s.stranded(ctx)
	if err != nil {
		return Work{}, err
	}
	work, err := s.onBranch(ctx)
	work.Commits = append(stranded, work.Commits...)
	return work, err
}

// stranded returns the held commits of a move that went out while the branch could not follow.
func (s Search) stranded(ctx context.Context) ([]Commit, error) {
	if s.State.Stranded.IsZero() || !s.Objects.Has(s.State.Stranded) {
		return nil, nil
	}
	commits, err := s.History.Range(ctx, s.State.Stranded, s.State.Upstream)
	if err != nil {
		return nil, err
	}
	return s.mainline(ctx, s.State.Stranded, commits)
}

func (s Search) onBranch(ctx context.Context) (Work, error) {
	settled := append([]gitobj.Hash{s.Onto}, s.Objects.Held(s.Carried)...)
	if !s.State.Replayed.IsZero() && s.Objects.Has(s.State.Replayed) {
		settled = append(settled, s.State.Replayed)
	}
	if s.AcceptRemote {
		settled = append(settled, s.Published...)
	}
	commits, err := s.rangeAbove(ctx, settled)
	if err != nil || len(commits) == 0 {
		return Work{Fork: s.Head}, err
	}
	line, err := s.mainline(ctx, s.Head, commits)
	if err != nil {
		return Work{}, err
	}
	first := &line[0]
	whole := first.Changes
	if err := s.followAmended(ctx, first, settled); err != nil {
		return Work{}, err
	}
	// An amend of the very first commit has no parent either, but has become a change to that commit.
	if first.Mainline.IsZero() && !s.Onto.IsZero() && !first.Automatic() && !s.AcceptRemote && slices.Equal(first.Changes, whole) {
		return Work{}, ErrUnrelated
	}
	return Work{Commits: line, Fork: first.Mainline}, s.restoreLagBases(ctx, line)
}

// rangeAbove spares git the usual case, a branch that has not moved since the last pass.
func (s Search) rangeAbove(ctx context.Context, settled []gitobj.Hash) ([]gitobj.Commit, error) {
	if s.Head == s.State.Upstream {
		if contained, err := s.History.Descends(ctx, s.Onto, s.Head); err != nil || contained {
			return nil, err
		}
	}
	if run, found := s.straightAbove(); found {
		return run, nil
	}
	return s.History.Range(ctx, s.Head, settled...)
}

// straightAbove needs no git either where both branches have only grown straight, or a carrier has taken the lower part of ours.
func (s Search) straightAbove() (_ []gitobj.Commit, found bool) {
	upstream := s.State.Upstream
	if upstream.IsZero() || !s.State.Replayed.IsZero() || s.AcceptRemote {
		return nil, false
	}
	ours, fork := s.runTo(s.Head, append([]gitobj.Hash{upstream, s.Onto}, s.Carried...))
	if fork != upstream {
		return ours, !fork.IsZero()
	}
	theirs, fork := s.runTo(s.Onto, []gitobj.Hash{upstream})
	// Two straight lines from one commit share their first commit, or none.
	return ours, !fork.IsZero() && (len(ours) == 0 || len(theirs) == 0 || ours[0].Hash != theirs[0].Hash)
}

// runTo returns the commits above the first of stops that a short, straight line from tip meets. That is zero if it meets none.
func (s Search) runTo(tip gitobj.Hash, stops []gitobj.Hash) (run []gitobj.Commit, stop gitobj.Hash) {
	run, err := s.Objects.StraightRun(tip, stops, nearby)
	switch {
	case err != nil:
		return nil, gitobj.Hash{}
	case len(run) == 0:
		return nil, tip
	}
	return run, run[0].Parent()
}

// mainline follows, from tip down, the parents that lead to the newest shared commit.
// For `git pull`'s merge that is the second parent, so the merge is redone on the new tip and its resolutions hold.
func (s Search) mainline(ctx context.Context, tip gitobj.Hash, commits []gitobj.Commit) (line []Commit, err error) {
	local := make(map[gitobj.Hash]gitobj.Commit, len(commits))
	leadsToShared := map[gitobj.Hash]bool{}
	if slices.ContainsFunc(commits, func(c gitobj.Commit) bool { return len(c.Parents) > 1 }) {
		newest, err := s.History.MergeBase(ctx, tip, s.Onto)
		if err != nil {
			return nil, err
		}
		leadsToShared[newest] = true
	}
	leads := func(parent gitobj.Hash) bool { return leadsToShared[parent] }
	for _, commit := range commits {
		local[commit.Hash], leadsToShared[commit.Hash] = commit, slices.ContainsFunc(commit.Parents, leads)
	}
	for commit, ok := local[tip]; ok; commit, ok = local[line[len(line)-1].Mainline] {
		next := Commit{Commit: commit, Mainline: commit.Parent()}
		if i := slices.IndexFunc(commit.Parents, leads); i >= 0 {
			next.Mainline = commit.Parents[i]
		}
		if next.Changes, err = s.Objects.ChangesBetween(next.Mainline, next.Hash); err != nil {
			return nil, err
		}
		line = append(line, next)
	}
	slices.Reverse(line)
	return line, nil
}

// restoreLagBases makes a plain commit of a lagging or stale file start from what the file derived from.
// Git saw it as a change to HEAD's version, and would publish the undoing of everything in between.
func (s Search) restoreLagBases(ctx context.Context, line []Commit) error {
	if len(s.CommittedFrom)+len(s.StaleCommits) == 0 {
		return nil
	}
	known := s.State.Head // or as much of it as a reset or an amend has left
	if s.Objects.Has(known) {
		var err error
		if known, err = s.History.MergeBase(ctx, known, s.Head); err != nil {
			return err
		}
	}
	bases, stale := maps.Clone(s.CommittedFrom), maps.Clone(s.StaleCommits)
	firstNew := 1 + slices.IndexFunc(line, func(c Commit) bool { return c.Hash == known })
	for _, commit := range line[firstNew:] {
		for i, change := range commit.Changes {
			version := state.FileVersion{Path: change.Path, Version: change.To}
			if base, isStale := stale[version]; isStale {
				commit.Changes[i].From = base
				delete(stale, version)
				delete(bases, change.Path)
			}
			base, lagged := bases[change.Path]
			if !lagged {
				continue
			}
			ours, err := s.Objects.FileAt(s.State.Head, change.Path)
			if err != nil {
				return err
			}
			// A commit that the user merely rewrote, as by `git rebase`, still holds the version that we made.
			if change.To != ours {
				commit.Changes[i].From = base
				delete(bases, change.Path)
			}
		}
	}
	return nil
}
