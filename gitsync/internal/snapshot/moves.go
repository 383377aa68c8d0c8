package snapshot

import (
	"context"
	"slices"
	"strings"
	"time"

	"syncline/gitsync/internal/stale"
	"syncline/gitsync/internal/state"
	"syncline/internal/git/githistory"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitwork"
	"syncline/internal/ledger/queue"
)

// notePlainCommits takes in how plain git has moved the branch since the last pass.
// The lag of each path that the user committed ends: its file now derives from that commit.
func (t *taker) notePlainCommits(ctx context.Context) error {
	last, head := t.State.Head, t.Branch.Head.Hash
	if last == head || head.IsZero() {
		return nil
	}
	if len(t.snap.Lags) > 0 && t.Objects.Has(last) {
		changes, err := t.Objects.ChangesBetween(last, head)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if base, lags := t.snap.Lags[change.Path]; lags {
				t.snap.CommittedFrom[change.Path] = base
			}
			delete(t.snap.Lags, change.Path)
		}
	}
	moves, err := t.Branch.History.Moves(ctx, t.Branch.Ref(), last, head)
	if err != nil {
		return err
	}
	c := t.undoCheck()
	if err := c.moves(ctx, moves); err != nil {
		return err
	}
	for path, base := range t.snap.CommittedFrom {
		if t.snap.CommittedFrom[path], err = c.withoutRewritten(ctx, path, base); err != nil {
			return err
		}
	}
	for file, base := range t.snap.StaleCommits {
		if t.snap.StaleCommits[file], err = c.withoutRewritten(ctx, file.Path, base); err != nil {
			return err
		}
	}
	return nil
}

// withoutRewritten takes out of a file's base the unpublished work whose commits plain git has since taken off the branch.
// Only the change from that base can still bring the work. If the two cannot be parted there is no base, and the file clashes.
func (c *undoCheck) withoutRewritten(ctx context.Context, path string, base gitobj.Version) (gitobj.Version, error) {
	kept, err := c.keptCommit(ctx)
	if err != nil || kept == c.State.Head || c.queuedFile(path, queue.Outgoing) != nil {
		return base, err
	}
	var work state.Update
	if work.Replaced, err = c.Objects.FileAt(kept, path); err != nil {
		return base, err
	}
	if work.Written, err = c.Objects.FileAt(c.State.Head, path); err != nil || work.Written == work.Replaced || base == work.Replaced {
		return base, err
	}
	return c.judge.Without(ctx, path, base, []state.Update{work})
}

// keptCommit returns the newest commit of the last pass's branch that is still on it, or is published.
func (c *undoCheck) keptCommit(ctx context.Context) (_ gitobj.Hash, err error) {
	last, shared := c.State.Head, c.State.Upstream
	if c.kept != nil {
		return *c.kept, nil
	}
	kept := last
	if last != c.State.Replayed && c.Objects.Has(last) && c.Objects.Has(shared) {
		if kept, err = c.Branch.History.MergeBase(ctx, last, c.Branch.Head.Hash, shared); err != nil {
			return last, err
		}
	}
	c.kept = &kept
	return kept, nil
}

func (c *undoCheck) moves(ctx context.Context, moves []githistory.Move) (err error) {
	// filesAt is the last commit that the working files are known to have followed.
	var filesAt gitobj.Hash
	for i, move := range moves {
		if i == 0 {
			filesAt = move.From
		}
		switch move.Command {
		case "commit":
			err = c.commit(ctx, move)
		case "revert", "cherry-pick", "am": // These apply a patch, which takes back only what its user chose.
			err = c.patch(move)
		case "pull", "merge", "rebase":
			err = c.pull(ctx, move)
		default:
			if err := c.reset(ctx, moves[0].From, filesAt, move); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return err
		}
		filesAt = move.To
	}
	return nil
}

// commit judges each file of a plain commit like a save.
func (c *undoCheck) commit(ctx context.Context, move githistory.Move) error {
	if len(c.snap.Updates)+len(c.snap.Sweeps)+len(c.leftBehind) == 0 {
		return nil
	}
	commit, err := c.Objects.ReadCommit(move.To)
	if err != nil {
		return err
	}
	if strings.Contains(commit.Message, "This reverts commit ") {
		return c.patch(move)
	}
	changes, err := c.Objects.ChangesBetween(move.From, move.To)
	if err != nil {
		return err
	}
	onlyUndoes := !slices.ContainsFunc(changes, func(change gitobj.Change) bool {
		return change.To.Exists() && !slices.ContainsFunc(c.snap.UpdatesOf(c.Objects, change.Path), func(u state.Update) bool { return u.Replaced == change.To })
	})
	// A commit's time has whole seconds only.
	at := commit.Committer.When.Add(time.Second)
	for _, change := range changes {
		info, _ := c.Files.Stat(change.Path)
		save := stale.Save{Change: change, At: at, Chosen: onlyUndoes}
		if lag, lagged := c.snap.CommittedFrom[change.Path]; lagged && move.From == c.State.Head {
			save.From = lag
		}
		if info != nil && info.ModTime().Before(at) {
			save.At = info.ModTime()
		}
		base, finding, err := c.baseOf(ctx, save, info)
		if err != nil {
			return err
		}
		if finding >= stale.Stale {
			c.snap.StaleCommits[state.FileVersion{Path: change.Path, Version: change.To}] = base
		}
	}
	return nil
}

// patch lets what a revert or the like has made pass unjudged.
func (c *undoCheck) patch(move githistory.Move) error {
	changes, err := c.Objects.ChangesBetween(move.From, move.To)
	for _, change := range changes {
		delete(c.leftBehind, state.FileVersion{Path: change.Path, Version: change.To})
		delete(c.snap.Updates, change.Path)
	}
	return err
}

// pull remembers what plain git brought from the shared branch, as if a pass had.
func (c *undoCheck) pull(ctx context.Context, move githistory.Move) error {
	if known, err := c.Branch.History.Descends(ctx, move.From, c.Branch.Tracked); err != nil || known {
		return err
	}
	changes, err := c.Objects.ChangesBetween(move.From, move.To)
	c.noteArrivals(move, changes)
	return err
}

func (c *undoCheck) noteArrivals(move githistory.Move, changes []gitobj.Change) {
	if swept := c.snap.NotePull(state.Sweep{At: move.At, Until: move.At, From: move.From, To: move.To}, changes); swept {
		return
	}
	for _, change := range changes {
		if change.To.Mode != gitobj.Submodule {
			c.snap.NoteUpdate(change.Path, state.NewUpdate(move.At, change))
		}
	}
}

// reset deals with a move that may have left the files behind. The reflog does not say; a file that is as it was before does.
func (c *undoCheck) reset(ctx context.Context, began, filesAt gitobj.Hash, move githistory.Move) (err error) {
	if err := c.keepQueuedBases(filesAt); err != nil {
		return err
	}
	move.From, err = c.Branch.History.MergeBase(ctx, filesAt, move.To)
	if err == nil && move.From.IsZero() { // The very first commit was amended.
		move.From, err = c.Branch.History.MergeBase(ctx, began, move.To)
	}
	if err != nil || move.From.IsZero() {
		return err
	}
	changes, err := c.Objects.ChangesBetween(move.From, move.To)
	if err != nil {
		return err
	}
	c.noteArrivals(move, changes)
	lagging, err := c.laggingBetween(filesAt, move.To)
	if err != nil {
		return err
	}
	for _, change := range slices.Concat(changes, lagging) {
		base := change.From
		held, err := c.Objects.FileAt(filesAt, change.Path)
		if err != nil {
			return err
		}
		behind := c.Staging.Has(change.Path) && c.Staging.Staged[change.Path] == held // Not even the index has followed.
		if lag, lags := c.State.Lags[change.Path]; lags {
			held, behind = lag, true // If it has caught up after all, both sides of its merge bring the same change.
			if base, err = c.withoutRewritten(ctx, change.Path, lag); err != nil {
				return err
			}
		}
		if err := c.leaveBehind(ctx, change, held, base, move.At, behind); err != nil {
			return err
		}
		// No watcher has seen these files change, and even a pass that takes nothing must look at them.
		c.Hints.Revisit(change.Path)
		head, err := c.Committed(change.Path)
		if err != nil {
			return err
		}
		if _, lags := c.snap.Lags[change.Path]; !lags && head.IsBlob() && c.Staging.Flagged[change.Path] == "" {
			c.snap.Lags[change.Path] = head
		}
	}
	return nil
}

// laggingBetween returns the changes to lagging paths. Whichever way a reset goes, it ends no lag of a file that it leaves alone.
func (c *undoCheck) laggingBetween(from, to gitobj.Hash) ([]gitobj.Change, error) {
	if len(c.State.Lags) == 0 {
		return nil, nil
	}
	changes, err := c.Objects.ChangesBetween(from, to)
	return slices.DeleteFunc(changes, func(change gitobj.Change) bool {
		_, lags := c.State.Lags[change.Path]
		return !lags
	}), err
}

// keepQueuedBases makes the queued files lag whose side of the conflict was still on the branch, as after a pass that did not finish.
// They derive from that side wherever a reset has taken the branch, and their entries must hear of every change to them.
func (c *undoCheck) keepQueuedBases(filesAt gitobj.Hash) error {
	for path, place := range c.snap.Waiting(queue.Outgoing) {
		held, err := c.Objects.FileAt(filesAt, path)
		if err != nil {
			return err
		}
		if _, lagged := c.State.Lags[path]; !lagged && filesAt == c.State.Replayed && held == c.snap.Queue[place].File(path).Mine {
			c.snap.Lags[path] = held
		}
	}
	return nil
}

// leaveBehind notes the versions of a file that cannot have followed a reset: the one that it held, one that was saved before
// the reset or at any time if it is known to be behind, and none at all, since a deletion has no time of its own.
func (c *undoCheck) leaveBehind(ctx context.Context, arrived gitobj.Change, held, base gitobj.Version, resetAt time.Time, behind bool) error {
	versions := []gitobj.Version{held, {}}
	if info, _ := c.Files.Stat(arrived.Path); info != nil && info.Mode().IsRegular() && (behind || info.ModTime().Before(resetAt)) {
		readings, err := c.Files.Read(ctx, []gitwork.Probe{{Path: arrived.Path, Known: held}}, nil)
		if err != nil {
			return err
		}
		versions = append(versions, readings[0].Version)
	}
	for _, version := range versions {
		left := state.FileVersion{Path: arrived.Path, Version: version}
		if _, known := c.leftBehind[left]; !known && version != arrived.To {
			c.leftBehind[left] = base
		}
	}
	return nil
}
