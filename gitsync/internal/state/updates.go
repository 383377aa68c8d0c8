package state

import (
	"cmp"
	"slices"
	"time"

	"syncline/internal/git/gitobj"
)

// Every pass reads and writes the state, so past the stale_save window its updates are bounded.
const (
	maxUpdatesPerPath = 64
	maxOldUpdates     = 600
	// A pull of more files than this is remembered by its commits.
	sweepAbove = 100
	maxSweeps  = 16
	// lastingFor is the life of the updates that a stash or a checkout can undo long after.
	lastingFor = 30 * 24 * time.Hour
)

// Update is one arrival of others' work in a working file.
type Update struct {
	At       time.Time      `json:"at"`
	Replaced gitobj.Version `json:"replaced"`
	Base     gitobj.Version `json:"base"` // what Replaced derived from
	Written  gitobj.Version `json:"written"`
	// Left is what the file holds until its next save: Written, with any writes that raced with it.
	Left gitobj.Version `json:"left"`
	// Saved is the last save that was judged before the next update, and SavedAt its time.
	Saved   gitobj.Version `json:"saved,omitzero"`
	SavedAt time.Time      `json:"saved_at,omitzero"`
	// Undecided means that Replaced is our side of a conflict or a lagging edit, which plain git took out of the file, as `git stash` does.
	Undecided bool `json:"undecided,omitempty"`
	// Stashed means that a stash was seen to hold it.
	Stashed bool `json:"stashed,omitempty"`
}

// Holds returns what the file was last known to hold.
func (u Update) Holds() gitobj.Version { return cmp.Or(u.Saved, u.Left) }

func (u Update) lasts() bool { return u.Undecided || u.Written.Mode == gitobj.Submodule }

// Sweep stands for the updates of all the files that differ between two commits.
type Sweep struct {
	At   time.Time   `json:"at"`
	From gitobj.Hash `json:"from"`
	To   gitobj.Hash `json:"to"`
	// Until is when its files had been written.
	Until time.Time `json:"until,omitzero"`
}

// NewUpdate describes the arrival of a change in a file that had no edit.
func NewUpdate(at time.Time, change gitobj.Change) Update {
	return Update{At: at, Replaced: change.From, Base: change.From, Written: change.To, Left: change.To}
}

// NoteUpdate adds to a path's run of updates.
func (l Lineage) NoteUpdate(path string, next Update) {
	run := l.Updates[path]
	switch {
	case next.Replaced.Hash != next.Written.Hash && (len(run) > 0 || next.Replaced.IsFile() || next.lasts()):
		run = append(run, next)
	case len(run) > 0: // A change of mode is nothing that a save undoes.
		run[len(run)-1].Left, run[len(run)-1].Saved = next.Left, gitobj.Version{}
	default: // Nobody can have read a file that was not there.
		return
	}
	if len(run) > maxUpdatesPerPath {
		if first := run[0]; first.Left == run[1].Replaced && !first.lasts() {
			run[1].Replaced, run[1].Base = first.Replaced, first.Base
		}
		run = run[1:]
	}
	l.Updates[path] = run
}

// NotePull records what the updates of single files will not: a large pull as a whole, and submodules, whose checkouts stay behind.
// It reports whether the pull is large.
func (l *Lineage) NotePull(pull Sweep, changes []gitobj.Change) (swept bool) {
	for _, change := range changes {
		if change.From.Mode == gitobj.Submodule && change.To.Mode == gitobj.Submodule {
			l.NoteUpdate(change.Path, NewUpdate(pull.At, change))
		}
	}
	if len(changes) <= sweepAbove || pull.From.IsZero() {
		return false
	}
	l.Sweeps = append(l.Sweeps[max(0, len(l.Sweeps)+1-maxSweeps):], pull)
	return true
}

// UpdatesOf returns a path's run of updates, with those that only a sweep remembers.
func (l Lineage) UpdatesOf(objects *gitobj.Store, path string) []Update {
	run := l.Updates[path]
	for _, sweep := range l.Sweeps {
		from, fromErr := objects.FileAt(sweep.From, path)
		to, toErr := objects.FileAt(sweep.To, path)
		known := slices.ContainsFunc(run, sweep.covers)
		if fromErr != nil || toErr != nil || known || !from.IsFile() || from.Hash == to.Hash {
			continue
		}
		run = append(slices.Clone(run), NewUpdate(sweep.At, gitobj.Change{From: from, To: to}))
		slices.SortStableFunc(run, func(a, b Update) int { return a.At.Compare(b.At) })
	}
	return run
}

func (s Sweep) covers(u Update) bool {
	return !u.At.Before(s.At) && (s.Until.IsZero() || !u.At.After(s.Until))
}

// LeftByPull reports whether nobody has saved path since an update wrote it.
func (l Lineage) LeftByPull(path string) bool {
	run := l.Updates[path]
	return len(run) > 0 && !run[len(run)-1].Saved.Exists()
}

// ForgetUpdates bounds the record. All of window stays, and the newest of what is within memory.
func (l *Lineage) ForgetUpdates(window, memory time.Duration) {
	now := time.Now()
	l.Sweeps = slices.DeleteFunc(l.Sweeps, func(s Sweep) bool { return now.Sub(s.At) > memory })
	for i, sweep := range l.Sweeps {
		l.Sweeps[i].Until = cmp.Or(sweep.Until, now)
	}
	isOld := func(u Update) bool { return now.Sub(u.At) > window && !u.lasts() }
	var times []time.Time
	l.forget(func(u Update) bool {
		if !isOld(u) {
			return now.Sub(u.At) > lastingFor
		}
		if now.Sub(u.At) > memory || !u.Saved.Exists() && slices.ContainsFunc(l.Sweeps, func(s Sweep) bool { return s.covers(u) }) {
			return true
		}
		times = append(times, u.At)
		return false
	})
	if excess := len(times) - maxOldUpdates; excess > 0 {
		slices.SortFunc(times, time.Time.Compare)
		l.forget(func(u Update) bool { return isOld(u) && !u.At.After(times[excess-1]) })
	}
}

func (l Lineage) forget(gone func(Update) bool) {
	for path, run := range l.Updates {
		last := run[len(run)-1]
		l.SetUpdates(path, slices.DeleteFunc(run, gone), last)
	}
}

// SetUpdates replaces a path's run. latest knows what the file holds.
func (l Lineage) SetUpdates(path string, run []Update, latest Update) {
	if len(run) == 0 {
		delete(l.Updates, path)
		return
	}
	if last := &run[len(run)-1]; *last != latest {
		last.Saved, last.SavedAt = latest.Holds(), cmp.Or(latest.SavedAt, latest.At)
	}
	l.Updates[path] = run
}
