package gitsync

import (
	"context"
	"maps"

	"syncline/internal/gitrepo"
	"syncline/internal/queue"
)

// An entry's base must not hold a change that is still unpublished. The next replay would take that
// commit for newer work on the entry, and the ledger would get content that a guard holds.
// So a commit that stays here joins the entry that a later change to its file opens.

// rebase is step 4. If willPush, an entry may rest on commits that are ready, and the move then counts only once they are out.
func (p *pass) rebase(ctx context.Context, willPush bool) (*move, error) {
	gathered := map[string]bool{}
	for {
		planned, err := p.replay(ctx, gathered)
		if err != nil {
			return nil, err
		}
		held, err := p.queuedAmong(planned, planned.Ready, planned.To)
		if err != nil {
			return nil, err
		}
		ready, err := p.queuedAmong(planned, planned.Onto, planned.Ready)
		if err != nil {
			return nil, err
		}
		before := len(gathered)
		if maps.Copy(gathered, held); !willPush {
			maps.Copy(gathered, ready)
		}
		if len(gathered) == before {
			planned.needsPush = willPush && len(ready) > 0
			planned.Conditional = planned.Conditional || planned.needsPush
			return planned, nil
		}
	}
}

// queuedAmong returns the paths of a move's open entries that differ between two of its commits.
func (p *pass) queuedAmong(planned *move, from, to gitrepo.Hash) (map[string]bool, error) {
	waiting := planned.waiting(queue.Outgoing)
	if len(waiting) == 0 || from == to {
		return nil, nil
	}
	commit, err := p.objects.ReadCommit(to)
	if err != nil {
		return nil, err
	}
	changes, err := p.changesSince(from, commit)
	found := map[string]bool{}
	for _, change := range changes {
		if _, queued := waiting[change.Path]; queued {
			found[change.Path] = true
		}
	}
	return found, err
}

func (r *replay) isGathered(change gitrepo.Change) bool { return r.gathered[change.Path] }

// gather opens an entry for changes that merge, so that the later ones that clash can join it.
func (r *replay) gather(commit outgoing, changes []gitrepo.Change) error {
	err := r.enqueue(commit, changes, nil)
	r.touched[r.move.Queue[len(r.move.Queue)-1].ID] = true
	return err
}

// gatherEach is gather for an automatic commit, which waits path by path. It returns the other changes.
func (r *replay) gatherEach(commit outgoing, changes []gitrepo.Change) (others []gitrepo.Change, err error) {
	for _, change := range changes {
		if !r.isGathered(change) {
			others = append(others, change)
		} else if err := r.gather(commit, []gitrepo.Change{change}); err != nil {
			return nil, err
		}
	}
	return others, nil
}
