package stale

import (
	"slices"

	"syncline/conflicts"
	"syncline/gitsync/internal/state"
	"syncline/internal/git/gitobj"
	"syncline/internal/merge/treemerge"
)

// file is one save, to be compared with updates.
type file struct {
	gitobj.Change
	// before is what the working file held until the save: From, with any uncommitted edits.
	before  gitobj.Version
	readers []*reader
}

func (j Judge) options(path string) conflicts.Options {
	rule, _ := j.Settings.Merge.For(path)
	return treemerge.Options(rule)
}

func (j Judge) newFile(change gitobj.Change, before gitobj.Version) *file {
	options := j.options(change.Path)
	byKey := func(content string) (tally, bool) { return valuesOf(change.Path, content, options) }
	return &file{change, before, []*reader{{objects: j.Objects, split: byKey}, {objects: j.Objects, split: linesOf}}}
}

// standard is how much of an update a save must lack to count as undoing it.
type standard int

const (
	wholly standard = iota
	mostly          // enough where a hook shows that the writer never read it
	partly          // keeping nothing of it, and restoring a line: enough for an edit that was only put away
	barely          // keeping nothing of it: enough for the first save after its stash has gone
)

// undone lists the ways in which the save takes back the newest updates of run, the one that reaches furthest first.
// Keys and records decide where the file has them. Lines come next, since they also show comments and edits within an item.
func (f *file) undone(run []state.Update, by standard) []undoing {
	for _, r := range f.readers {
		if found, seen := f.search(r, run, by); len(found) > 0 || seen {
			slices.Reverse(found)
			return found
		}
	}
	return nil
}

// bringsBack reports whether the save derives from the edit that an undecided update took out. That edit may have been reworked since.
func (f *file) bringsBack(update state.Update, popped bool) bool {
	theirs := update
	theirs.Replaced = update.Base
	undoes := func(u state.Update, by standard) bool { return len(f.undone([]state.Update{u}, by)) > 0 }
	return undoes(update, wholly) || undoes(theirs, wholly) || undoes(update, partly) || popped && undoes(update, barely)
}

// search goes back from the newest update until the save shows that its writer had seen one.
// It sums the updates up, since a later one may have changed the lines of an earlier.
func (f *file) search(r *reader, run []state.Update, by standard) (found []undoing, seen bool) {
	versions, ok := r.read(f.From, f.before, f.To)
	if !ok {
		return nil, false
	}
	c := comparison{from: versions[0], before: versions[1], saved: versions[2], edit: versions[2].minus(versions[1])}
	arrived, best := tally{}, 0
	for i, update := range slices.Backward(run) {
		sides, ok := r.read(update.Replaced, update.Written)
		if !ok {
			break
		}
		arrived.add(sides[1].minus(sides[0]))
		if !update.Replaced.IsFile() {
			continue // Nobody can have read a file that was not there.
		}
		t := c.trace(arrived)
		// Only the very bytes tell of an update that moved lines, or changed white space.
		exact := update.Replaced.Hash == f.To.Hash && t.spent == 0 && (len(arrived) > 0 || f.before == run[len(run)-1].Written)
		switch lead := t.undone - t.kept; {
		case exact, by == wholly && t.isWhole(!run[len(run)-1].Written.Exists()), by == mostly && lead > best,
			by == partly && t.restoredRare > 0 && t.kept == 0, by == barely && t.undone > 0 && t.kept == 0:
			best = lead
			found = append(found, undoing{count: len(run) - i, digest: arrived.digest(), edited: !exact && len(t.own) > 0,
				corrects: by == wholly && c.corrects(arrived, t.own)})
		case t.kept > 0 && (by == wholly || lead <= 0):
			return found, true
		}
	}
	return found, false
}

// comparison is a save and the versions before it, in units.
type comparison struct {
	from, before, saved tally
	edit                tally // from before to saved
}

// trace counts what a save did to the units that updates changed.
type trace struct {
	undone int
	// kept are the added units that the save has, and gone the removed ones that it lacks.
	kept, gone int
	// keptCommon and goneCommon are the same for units that the file has elsewhere too, such as a closing brace.
	keptCommon, goneCommon int
	// undoneRare are those of undone that the file has nowhere else, and restoredRare those of them that had been removed.
	undoneRare, restoredRare int
	// spent are the units that had been changed again before this save.
	spent int
	// own is the save's edit, apart from the undoing.
	own tally
	// ownAdded and ownRemoved count the units of own that the updates did not touch.
	ownAdded, ownRemoved int
}

func (c comparison) trace(arrived tally) trace {
	t := trace{own: tally{}}
	t.own.add(c.edit)
	t.own.add(arrived)
	for u, n := range c.edit {
		if arrived[u] == 0 && u.hasWords() {
			t.ownAdded, t.ownRemoved = t.ownAdded+max(n, 0), t.ownRemoved+max(-n, 0)
		}
	}
	for u, n := range arrived {
		old := c.before[u] - n
		undone := n > 0 && c.saved[u] <= old || n < 0 && c.saved[u] >= old
		rare := min(old, c.before[u]) == 0 && u.hasWords()
		switch {
		case u.isTime(): // Tools stamp each record that they touch, so a time shows nothing.
		case old < 0, undone && (c.from[u]-c.saved[u])*n <= 0:
			t.spent++
		case undone && rare:
			t.undone++
			t.undoneRare++
			t.restoredRare += max(-n, 0)
		case undone:
			t.undone++
		case n > 0 && rare:
			t.kept++
		case n > 0:
			t.keptCommon++
		case rare:
			t.gone++
		default:
			t.goneCommon++
		}
	}
	return t
}

// isWhole reports whether nothing is left of the updates. Common units may be the save's own doing, if it adds or removes others too.
func (t trace) isWhole(deleted bool) bool {
	if deleted {
		return t.spent == 0 && t.undone > t.gone+t.goneCommon // The save's own edit may have changed some lines of the file.
	}
	return t.undone > 0 && t.spent+t.kept+t.gone == 0 &&
		(t.keptCommon == 0 || t.undoneRare > 0 && t.ownAdded > 0) && (t.goneCommon == 0 || t.restoredRare > 0 && t.ownRemoved > 0)
}
