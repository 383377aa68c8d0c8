// Package stale holds the one rule on undoing: a change that takes back what arrived from others needs evidence that its writer
// saw that, and meant it. It reads and writes objects only.
package stale

import (
	"slices"
	"time"

	"syncline/gitsync/internal/state"
	"syncline/internal/config"
	"syncline/internal/git/gitobj"
)

// Judge compares saves with the updates that reached their files.
type Judge struct {
	Objects  *gitobj.Store
	Settings config.Settings
}

// Save is a new version of a file, and what is known of its making.
type Save struct {
	gitobj.Change
	At time.Time
	// Read is when a hook last saw the writer read the file, or zero.
	Read time.Time
	// Chosen means that the user staged or committed it, and with no other work.
	Chosen bool
	// Unstashed means that a stash which held the file was popped or dropped.
	Unstashed bool
	// Insists, if set, reports whether the writer was stopped from this very undoing before, and knows it.
	Insists func(Verdict) bool
}

// Finding is what a save does to the updates before it.
type Finding int

// The findings.
const (
	Keeps Finding = iota // it takes no update back
	Meant                // it takes some back, and may
	Stale                // it was made without them, and is to be merged from the version before them
	Bare                 // it is that very version: a slip or a decision, and nothing tells which
)

// Verdict is the judgement of one save.
type Verdict struct {
	Finding Finding
	// Undone are the updates that the save takes back, and Rest the others, both oldest first.
	Undone, Rest []state.Update
	// Digest stands for what Undone changed, in whichever version of the file.
	Digest string
	// Edited means that the save has an edit of its own.
	Edited bool
}

// Judge decides about a save, given the updates of its file.
func (j Judge) Judge(run []state.Update, save Save) Verdict {
	if len(run) == 0 || save.From.Hash == save.To.Hash {
		return Verdict{Rest: run}
	}
	file := j.newFile(save.Change, run[len(run)-1].Holds())
	verdict := j.weigh(file, run, save)
	if verdict.Finding >= Stale && !verdict.Undone[0].Undecided && save.Insists != nil && save.Insists(verdict) {
		verdict.Finding = Meant
	}
	return verdict
}

func (j Judge) weigh(file *file, run []state.Update, save Save) Verdict {
	// A side of a conflict may come back from a stash at any time, and with all that arrived since.
	for i, update := range run {
		if !update.Undecided || save.Read.After(update.At) {
			continue
		}
		popped := update.Stashed && save.Unstashed && !slices.ContainsFunc(run[i:], func(u state.Update) bool { return u.Saved.Exists() })
		if !save.To.Exists() && (popped || !update.Replaced.Exists()) || save.To.IsFile() && file.bringsBack(update, popped) {
			return Verdict{Finding: Stale, Undone: run[i : i+1], Rest: slices.Concat(run[:i], run[i+1:])}
		}
	}
	if !save.To.IsFile() {
		return Verdict{} // Nobody deletes a file from an old read of it.
	}
	hasRead := !save.Read.IsZero() && j.Settings.StaleSave > 0
	if unread := slices.IndexFunc(run, func(u state.Update) bool { return u.At.After(save.Read) }); hasRead && unread >= 0 {
		if found := file.undone(run[unread:], mostly); len(found) > 0 {
			return found[0].verdict(run, Stale, save)
		}
	}
	found := file.undone(run, wholly)
	if len(found) == 0 {
		return Verdict{Rest: run}
	}
	within := func(u state.Update, span time.Duration) bool { return span > 0 && save.At.Sub(u.At) <= span }
	recent := slices.IndexFunc(found, func(u undoing) bool { return within(run[len(run)-u.count], j.Settings.StaleEdit) })
	switch oldest := found[0]; {
	case hasRead, recent < 0, oldest.corrects:
	case oldest.edited, !save.Chosen && within(run[len(run)-1], j.Settings.StaleSave):
		return found[recent].verdict(run, Stale, save)
	}
	return found[0].verdict(run, Meant, save)
}

// undoing is the taking back of a run's newest updates.
type undoing struct {
	count  int
	digest string
	edited bool
	// corrects means that what those updates added was reworded, which its writer must have seen.
	corrects bool
}

func (u undoing) verdict(run []state.Update, finding Finding, save Save) Verdict {
	first := len(run) - u.count
	if finding == Stale && run[first].Replaced == save.To {
		finding = Bare
	}
	return Verdict{Finding: finding, Undone: run[first:], Rest: slices.Clone(run[:first]), Digest: u.digest, Edited: u.edited}
}

// TakesBack reports whether later takes back the whole of an earlier change to its file.
func (j Judge) TakesBack(later, earlier gitobj.Change) bool {
	if !earlier.From.Exists() {
		return !later.To.Exists()
	}
	return len(j.newFile(later, later.From).undone([]state.Update{{Replaced: earlier.From, Written: earlier.To}}, wholly)) > 0
}
