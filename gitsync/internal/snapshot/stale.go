package snapshot

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"syncline/gitsync/internal/stale"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitrefs"
	"syncline/internal/ledger/queue"
	"syncline/internal/workspace/events"
	"syncline/internal/workspace/life"
)

// undoCheck puts one snapshot's saves, staged files and plain commits before the rule on undoing.
type undoCheck struct {
	*taker
	judge stale.Judge
	// leftBehind has the bases of the versions that files held when a reset moved the branch over them.
	leftBehind map[state.FileVersion]gitobj.Version
	kept       *gitobj.Hash // keptCommit's answer
	// The records of hooks and earlier passes are read when first needed.
	writers *life.Writers
	stash   *gitrefs.Stash
}

func (t *taker) undoCheck() *undoCheck {
	if t.undoing == nil {
		t.undoing = &undoCheck{taker: t, judge: stale.Judge{Objects: t.Objects, Settings: t.Settings}, leftBehind: map[state.FileVersion]gitobj.Version{}}
	}
	return t.undoing
}

// saves gives each stale file the base that it was made from, and marks those that only undo.
func (c *undoCheck) saves(ctx context.Context, files []file) error {
	c.writers, c.stash = nil, nil // A hook records an edit before it is made, so records that are read after the files miss none.
	for i := range files {
		f := &files[i]
		aside, err := c.setAside(ctx, *f)
		if err != nil {
			return err
		}
		save := stale.Save{Change: gitobj.Change{Path: f.path, From: f.base, To: f.reading.Version}, At: c.Now}
		if f.reading.Info != nil {
			save.At = f.reading.Info.ModTime()
		}
		switch {
		case c.Staging.Has(f.path):
			if f.reading.Known() && c.Staging.Staged[f.path].Mode != gitobj.Submodule && c.isLeftBehind(save.Change) {
				break // Whatever is staged, the file lags.
			}
			save.To, save.Chosen = c.Staging.Staged[f.path], true
			if save.To != f.reading.Version && save.To.Mode != gitobj.Submodule && !c.isLeftBehind(save.Change) {
				continue // Only a commit takes a partly staged file, and is judged then.
			}
		case !f.reading.Known() || c.looksHalfWritten(*f):
			continue
		case aside != nil:
			c.snap.NoteUpdate(f.path, *aside)
			continue
		case c.confirms(save):
			continue
		}
		base, finding, err := c.baseOf(ctx, save, f.reading.Info)
		if err != nil {
			return err
		}
		if finding >= stale.Stale {
			f.base, f.finding, c.snap.Lags[f.path] = base, finding, base
		}
	}
	return nil
}

func (c *undoCheck) isLeftBehind(change gitobj.Change) bool {
	base, left := c.leftBehind[state.FileVersion{Path: change.Path, Version: change.To}]
	return left && change.From != change.To && change.From != base
}

// baseOf returns what a change derives from. If that is not its From, the writer is to be told.
func (c *undoCheck) baseOf(ctx context.Context, save stale.Save, info fs.FileInfo) (gitobj.Version, stale.Finding, error) {
	path := save.Path
	notice := life.Notice{Kind: life.WorkKept, Path: text.Raw(path), At: c.Now, Saved: save.To, Over: save.From, SavedAt: save.At}
	if c.isLeftBehind(save.Change) {
		delete(c.snap.Updates, path)
		c.tell(notice)
		return c.leftBehind[state.FileVersion{Path: path, Version: save.To}], stale.Stale, nil
	}
	if save.To.Mode == gitobj.Submodule {
		return c.baseOfCheckout(ctx, save.Change, notice)
	}
	run := c.snap.UpdatesOf(c.Objects, path)
	if len(run) == 0 || run[len(run)-1].Holds().Hash == save.To.Hash {
		return save.From, stale.Keeps, nil
	}
	last := run[len(run)-1]
	if slices.ContainsFunc(run, func(u state.Update) bool { return u.Stashed }) {
		_, stashed, err := c.stashed(ctx, path)
		if err != nil {
			return save.From, stale.Keeps, err
		}
		save.Unstashed = !stashed
	}
	notice.Agent, save.Read = c.records().WriterOf(path, info, last.At, last.SavedAt)
	save.Insists = func(verdict stale.Verdict) bool {
		earlier, found := c.records().Notice(path)
		// A merge may keep nothing of a save. What then comes back differs from the update, but is the very version that was stopped over.
		again := len(verdict.Undone) == 1 && earlier.Saved == save.To && last.Replaced == save.To && last.Written == earlier.Over
		if !found || earlier.Digest != verdict.Digest && !again || earlier.SavedAt.Equal(save.At) {
			return false
		}
		cameBack := last.At.After(earlier.At)
		if earlier.ToldBefore(save.At) {
			return cameBack || earlier.Saved == save.To
		}
		// With no hook to tell the writer, the file has: the same lines came back, and went again with nothing else.
		return cameBack && save.Read.IsZero() && !verdict.Edited
	}
	verdict := c.judge.Judge(run, save)
	c.snap.SetUpdates(path, verdict.Rest, state.Update{Saved: save.To, SavedAt: save.At})
	switch verdict.Finding {
	case stale.Keeps:
		return save.From, stale.Keeps, nil
	case stale.Meant:
		c.snap.Events = append(c.snap.Events, events.Event{Name: "update_undone", Path: path})
		return save.From, stale.Meant, nil
	}
	notice.Digest = verdict.Digest
	if verdict.Undone[0].Undecided {
		notice.Kind = life.StillUndecided
	}
	c.tell(notice)
	return c.rebase(ctx, save.Change, verdict)
}

// rebase finds the base of a stale save. A queued file goes out as a change from its entry's base, so that one loses the updates too.
func (c *undoCheck) rebase(ctx context.Context, change gitobj.Change, verdict stale.Verdict) (base gitobj.Version, _ stale.Finding, err error) {
	queued := c.queuedFile(change.Path, queue.Outgoing)
	switch {
	case queued != nil && verdict.Undone[0].Undecided:
		// Our side was only put away, not given up.
		if decided := queued.Decided; decided != nil && decided.From == decided.To {
			queued.Decided = nil
		}
		if aside := verdict.Undone[0]; queued.Mine == aside.Written {
			queued.Mine = aside.Replaced
		}
		return queued.Mine, stale.Stale, nil
	case queued != nil:
		queued.Base, err = c.judge.Without(ctx, change.Path, queued.Base, verdict.Undone)
		return change.From, stale.Stale, err
	case verdict.Finding == stale.Bare:
		return verdict.Undone[0].Base, stale.Bare, nil
	}
	base, err = c.judge.Without(ctx, change.Path, change.From, verdict.Undone)
	return base, stale.Stale, err
}

// baseOfCheckout returns the last of a submodule's pulled commits that its checkout has been at.
func (c *undoCheck) baseOfCheckout(ctx context.Context, change gitobj.Change, notice life.Notice) (gitobj.Version, stale.Finding, error) {
	run := c.snap.Updates[change.Path]
	if len(run) == 0 || run[len(run)-1].Written != change.From {
		return change.From, stale.Keeps, nil
	}
	visited, base := c.Branch.History.SubmoduleVisits(ctx, change.Path), change.From
	for _, update := range slices.Backward(run) {
		if update.Written == base && !slices.Contains(visited, base.Hash) && slices.Contains(visited, change.To.Hash) {
			base = update.Replaced
		}
	}
	if base == change.From {
		return base, stale.Keeps, nil
	}
	if base == change.To {
		notice.Kind = life.CheckoutBehind
		c.tell(notice)
	}
	return base, stale.Stale, nil
}

// setAside returns the edit that a lagging file held before it became HEAD's, if that may come back: one that is queued or stashed.
// A pop makes it look like a change to HEAD's version, which its writer never had.
func (c *undoCheck) setAside(ctx context.Context, f file) (*state.Update, error) {
	if _, lags := c.snap.Lags[f.path]; !lags || f.reading.Version != f.head {
		return nil, nil
	}
	edit, stashed, err := c.stashed(ctx, f.path)
	if err != nil {
		return nil, err
	}
	aside := &state.Update{At: c.Now, Written: f.head, Left: f.head, Undecided: true, Stashed: stashed && edit.From == f.head}
	for _, scope := range []queue.Scope{queue.Outgoing, queue.Uncommitted} {
		if queued := c.queuedFile(f.path, scope); queued != nil && f.base != f.head {
			aside.Base, aside.Replaced = queued.Base, queued.Mine
			return aside, nil
		}
	}
	aside.Base, aside.Replaced = f.base, edit.To
	if c.isLeftBehind(edit) {
		aside.Base = c.leftBehind[state.FileVersion{Path: f.path, Version: edit.To}]
	}
	if !aside.Stashed || aside.Base == f.head {
		return nil, nil
	}
	return aside, nil
}

// stashed returns what the newest stash holds of a file.
func (c *undoCheck) stashed(ctx context.Context, path string) (edit gitobj.Change, found bool, err error) {
	if c.stash == nil {
		stash, err := c.Branch.Refs.StashSince(ctx, c.Branch.Name, time.Time{})
		if err != nil {
			return edit, false, err
		}
		c.stash = &stash
	}
	edit, found = c.stash.Changes[path]
	return edit, found, nil
}

// confirms lets a stale save that was queued go out, if its writer was told and has saved it again. A deletion has no time to show that.
func (c *undoCheck) confirms(save stale.Save) bool {
	queued := c.queuedFile(save.Path, queue.Outgoing)
	if queued == nil || queued.Mine != save.To || !save.To.Exists() || queued.Decided != nil || !c.takes(save.Path) {
		return false
	}
	notice, found := c.records().Notice(save.Path)
	if !found || notice.Kind != life.WorkKept || notice.Saved != save.To || notice.SavedAt.Equal(save.At) || !notice.ToldBefore(save.At) ||
		notice.Over.Exists() && !c.Objects.Has(notice.Over.Hash) {
		return false
	}
	queued.Decided = &queue.Decided{From: notice.Over, To: save.To}
	c.snap.Take(gitobj.Change{Path: save.Path, From: save.To, To: save.To})
	c.snap.Events = append(c.snap.Events, events.Event{Name: "update_undone", Path: save.Path})
	return true
}

func (c *undoCheck) queuedFile(path string, scope queue.Scope) *queue.File {
	for _, entry := range c.snap.Queue {
		if file := entry.File(path); file != nil && entry.Open() && entry.Scope == scope && !entry.Detached {
			return file
		}
	}
	return nil
}

func (c *undoCheck) records() *life.Writers {
	if c.writers == nil {
		c.writers = life.ReadWriters(c.Workspace, time.Duration(c.Settings.TaskLeaseTTLSecs)*time.Second)
	}
	return c.writers
}

func (c *undoCheck) tell(notice life.Notice) {
	c.snap.Notices = append(c.snap.Notices, notice)
	c.snap.Events = append(c.snap.Events, events.Event{Name: "stale_save", Path: string(notice.Path), Agent: notice.Agent})
}
