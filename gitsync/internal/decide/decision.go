// Package decide holds a decision about a queued conflict, and the words in which entries open and close. It reads objects only.
package decide

import (
	"cmp"

	"syncline/conflicts"
	"syncline/internal/base/failure"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/timeline"
	"syncline/internal/ledger/queue"
	"syncline/internal/workspace/events"
)

// How an entry closes with no decision.
const (
	ByMerge   = "merged"
	ByCommit  = "committed"
	ByJoining = "joined " // and the other entry's ID
)

// blameDepth bounds the search for the agent whose change a clash ran into.
const blameDepth = 200

// Way is what a decision does.
type Way int

// The ways.
const (
	PickSide Way = iota
	Discard
	UseEdits
	Undo
)

// Means is what proposed a decision that no person made. Its value is how the entry, the log and the commit record it.
type Means string

// The means.
const (
	Guess    Means = "guess" // counts only if the check passes on the very tree that is pushed
	Resolver Means = "resolver"
)

// Decision is what a pass is to do about one entry.
type Decision struct {
	ID    string
	Way   Way
	Side  conflicts.Side
	Path  string // limits PickSide or Discard to one of the entry's files
	Edits []Edit
	By    Means // "" is a person
	// Shared means that others can decide too, so nothing counts until the remote has it.
	Shared bool
}

// Unasked reports whether there is a decision, and no person made it.
func (d *Decision) Unasked() bool { return d != nil && d.By != "" }

// Name is how the decision is recorded.
func (d *Decision) Name() string {
	if d.Unasked() {
		return string(d.By)
	}
	switch d.Way {
	case Discard:
		return "discard"
	case UseEdits:
		return "edited"
	default:
		return string(d.Side)
	}
}

// Edit is one file resolved by hand, as blobs. The zero Hash is an absent file.
type Edit struct {
	Path string
	// Raw is the result as it was typed, and Cleaned as git would store it in an ordinary file.
	Raw, Cleaned gitobj.Hash
	// Mine and Theirs are what its maker saw.
	Mine, Theirs gitobj.Hash
}

// Versions gives the edit's blobs the modes of the entry's file.
func (e Edit) Versions(file queue.File) (result, mine, theirs gitobj.Version, err error) {
	mode := cmp.Or(file.Mine.Mode, file.Theirs.Mode, gitobj.Regular)
	if mode == file.Base.Mode && file.Theirs.Exists() {
		mode = file.Theirs.Mode
	}
	if mode == gitobj.Submodule {
		return result, mine, theirs, failure.New(failure.Usage, "%s is a submodule, which has no content to edit", text.Line(e.Path)).
			WithHint("pick --mine or --theirs")
	}
	version := func(blob gitobj.Hash, own gitobj.Mode) gitobj.Version {
		if blob.IsZero() {
			return gitobj.Version{}
		}
		return gitobj.Version{Mode: cmp.Or(own, mode), Hash: blob}
	}
	result = version(e.Raw, mode)
	if result.IsFile() {
		result.Hash = e.Cleaned
	}
	return result, version(e.Mine, file.Mine.Mode), version(e.Theirs, file.Theirs.Mode), nil
}

// AlreadyResolved refuses to decide a closed entry.
func AlreadyResolved(entry queue.Entry) error {
	return queue.AlreadyResolved(entry.ID, entry.ResolvedBy, entry.Resolution)
}

// NotResolved refuses to undo an open entry.
func NotResolved(entry queue.Entry) error {
	return failure.New(failure.NotFound, "conflict %s is open", entry.ID).WithHint("see: syncline conflicts show %s", entry.ID)
}

// StillClashes refuses a decision that does not settle its entry.
func StillClashes(entry queue.Entry, cause string) error {
	return failure.New(failure.Unsettled, "that does not settle conflict %s: %s", entry.ID, cause).
		WithHint("look at it again with `syncline conflicts show %s`, or pick --mine or --theirs", entry.ID)
}

// QueuedEvent tells of a new entry.
func QueuedEvent(entry queue.Entry) events.Event {
	return events.Event{Name: "conflict_queued", ID: entry.ID, Paths: entry.Paths(), Reason: entry.Kind, Message: entry.Cause}
}

// ClosedEvent tells of an entry's end.
func ClosedEvent(entry queue.Entry) events.Event {
	return events.Event{Name: "conflict_resolved", ID: entry.ID, Paths: entry.Paths(), Rule: entry.Resolution, Agent: entry.ResolvedBy}
}

// LastToChange names the agent that last changed path, or returns "" if that was long ago.
func LastToChange(objects *gitobj.Store, commit gitobj.Commit, path string) string {
	now, err := objects.Lookup(commit.Tree, path)
	for depth := 0; err == nil && depth < blameDepth && !commit.Hash.IsZero(); depth++ {
		var parent gitobj.Commit
		if parent, err = objects.ReadCommit(commit.Parent()); err != nil {
			break
		}
		if before, err := objects.Lookup(parent.Tree, path); err == nil && before != now {
			return timeline.AgentOf(commit)
		}
		commit = parent
	}
	return ""
}
