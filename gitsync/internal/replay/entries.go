package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"syncline/gitsync/internal/decide"
	"syncline/gitsync/internal/outgoing"
	"syncline/gitsync/internal/stale"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/timeline"
	"syncline/internal/ledger/queue"
	"syncline/internal/merge/treemerge"
)

const maxClosedEntries = 100

// entries keeps the plan's queue: work goes in when it clashes, and onto the line when it merges.
type entries struct {
	*Job
	plan *Plan
	line *line
	// waiting finds a path's open entry in the plan's queue.
	waiting map[string]int
	// fresh and touched are the entries that this replay opened, and gave newer work.
	fresh, touched map[string]bool
	// postponed are the entries that someone has resolved in a commit that is not here yet.
	postponed map[string]bool
	// gathered are the paths of which every outgoing change waits.
	gathered map[string]bool
	// heldPaths are all that the commits which wait for a guard change.
	heldPaths map[string]bool
}

func (q *entries) isWaiting(change gitobj.Change) bool { return isAmong(q.waiting)(change) }

func (q *entries) isGathered(change gitobj.Change) bool { return q.gathered[change.Path] }

// newEntry starts an entry for changes that must wait together.
func (q *entries) newEntry(commit outgoing.Commit, changes []gitobj.Change) queue.Entry {
	entry := queue.Entry{ID: queue.NewID(), Agent: cmp.Or(commit.Trailer(timeline.AgentTrailer), q.Roster.Agent), CreatedAt: q.Roster.Now.UTC(),
		Workspace: q.Roster.Workspace, Branch: text.Raw(q.Setup.Branch)}
	for _, change := range changes {
		entry.Files = append(entry.Files, fileOf(change))
	}
	if !commit.Automatic() {
		addCommit(&entry, commit)
	}
	return entry
}

func fileOf(change gitobj.Change) queue.File {
	return queue.File{Path: text.Raw(change.Path), Base: change.From, Mine: change.To}
}

// open queues changes of commit.
func (q *entries) open(commit outgoing.Commit, changes []gitobj.Change, clashes []treemerge.Clash) error {
	entry := q.newEntry(commit, changes)
	for _, change := range changes {
		q.waiting[change.Path] = len(q.plan.Queue)
	}
	// Someone may have been told the ID that this clash had while the edit was uncommitted.
	for i := range q.plan.Queue {
		if old := &q.plan.Queue[i]; old.Resolution == decide.ByCommit && old.ResolvedAt.Equal(q.Roster.Now) && entry.File(old.Paths()[0]) != nil {
			entry.ID, old.ID = old.ID, entry.ID
			break
		}
	}
	err := q.noteClashes(&entry, clashes)
	q.plan.Queue, q.fresh[entry.ID] = append(q.plan.Queue, entry), true
	return err
}

// gather opens an entry for changes that merge, so that the later ones that clash can join it.
func (q *entries) gather(commit outgoing.Commit, changes []gitobj.Change) error {
	err := q.open(commit, changes, nil)
	q.touched[q.plan.Queue[len(q.plan.Queue)-1].ID] = true
	return err
}

// addCommit makes an entry go out under commit's message, after any that it has already.
func addCommit(entry *queue.Entry, commit outgoing.Commit) {
	merged := slices.DeleteFunc(slices.Clone(commit.Parents), func(parent gitobj.Hash) bool { return parent == commit.Mainline })
	joinCommits(entry, &queue.Commit{Message: text.Raw(commit.Message), Encoding: commit.Encoding,
		Name: text.Raw(commit.Author.Name), Email: text.Raw(commit.Author.Email), When: commit.Author.When, Merged: merged})
}

func joinCommits(entry *queue.Entry, later *queue.Commit) {
	switch {
	case later == nil:
	case entry.Commit == nil:
		entry.Commit = later
	default:
		entry.Commit.Message = text.Raw(strings.TrimRight(string(entry.Commit.Message), "\n")) + "\n\n" + later.Message
		entry.Commit.Merged = append(entry.Commit.Merged, later.Merged...)
	}
}

// noteClashes records what an entry ran into this time.
func (q *entries) noteClashes(entry *queue.Entry, clashes []treemerge.Clash) (err error) {
	elsewhere := map[string]string{}
	for _, clash := range clashes {
		for _, change := range clash.Changes {
			if clash.TheirsPath != change.Path && change.From.Exists() {
				elsewhere[change.Path] = clash.TheirsPath
			}
		}
	}
	for i := range entry.Files {
		file := &entry.Files[i]
		file.TheirsPath = text.Raw(elsewhere[string(file.Path)])
		if file.Theirs, err = q.theirs(*file); err != nil {
			return err
		}
	}
	if len(clashes) > 0 {
		first := clashes[0]
		entry.Kind, entry.Cause = first.Kind, first.Cause
		entry.TheirsAgent = decide.LastToChange(q.Objects, q.line.tip(), cmp.Or(first.TheirsPath, first.Changes[0].Path))
	}
	return nil
}

func (q *entries) theirs(file queue.File) (gitobj.Version, error) {
	return q.Objects.File(q.line.tip().Tree, string(cmp.Or(file.TheirsPath, file.Path)))
}

// divert gives the queue those changes of an automatic commit whose paths wait or are gathered, and returns the others.
func (q *entries) divert(ctx context.Context, commit outgoing.Commit) (others []gitobj.Change, err error) {
	for _, change := range commit.Changes {
		switch {
		case q.isWaiting(change):
			err = q.advance(ctx, &q.plan.Queue[q.waiting[change.Path]], commit, change)
		case q.isGathered(change):
			err = q.gather(commit, []gitobj.Change{change})
		default:
			others = append(others, change)
		}
		if err != nil {
			return nil, err
		}
	}
	return others, nil
}

// advance applies a later change to a waiting file.
func (q *entries) advance(ctx context.Context, entry *queue.Entry, commit outgoing.Commit, change gitobj.Change) error {
	file := entry.File(change.Path)
	q.touched[entry.ID] = true
	q.plan.Superseded = append(q.plan.Superseded, gitobj.Change{Path: change.Path, To: file.Mine})
	if takesTheirs(file, change) {
		// The user took the other side, which may move on meanwhile. Mine stays, for `conflicts undo`.
		file.Decided = &queue.Decided{From: change.To, To: change.To}
		return nil
	}
	if err := q.lowerBase(ctx, file, commit, change); err != nil {
		return err
	}
	decided := file.Decided
	file.Mine, file.Decided = change.To, nil
	if decided == nil {
		return nil
	}
	// A decision stands for as long as later saves merge into it.
	merged, _, clash, err := q.Merger.Impartial().Versions(ctx, change.Path, change.From, change.To, decided.To)
	if clash == nil {
		file.Decided = &queue.Decided{From: decided.From, To: merged}
	}
	return err
}

func takesTheirs(file *queue.File, change gitobj.Change) bool {
	return file != nil && change.To == file.Theirs && file.TheirsPath == "" && file.Base != file.Theirs
}

// lowerBase takes out of a waiting file's base what a lagging or stale change never had, which would count as removed by it.
// If that cannot be done, the file is left with no base, and all that differs clashes.
func (q *entries) lowerBase(ctx context.Context, file *queue.File, commit outgoing.Commit, change gitobj.Change) error {
	if change.From == file.Mine || change.From == file.Theirs || file.Decided != nil && change.From == file.Decided.To {
		return nil
	}
	committed, err := q.Objects.FileAt(cmp.Or(commit.Mainline, q.Head.Hash), change.Path)
	if err != nil || change.From == committed {
		return err
	}
	missed := []state.Update{{Replaced: change.From, Written: file.Mine}}
	file.Base, err = stale.Judge{Objects: q.Objects, Settings: q.Setup.Settings}.Without(ctx, change.Path, file.Base, missed)
	return err
}

// join makes a deliberate commit wait, whole, with the entries whose paths it touches.
func (q *entries) join(ctx context.Context, commit outgoing.Commit) error {
	place := q.waiting[commit.Changes[slices.IndexFunc(commit.Changes, q.isWaiting)].Path]
	entry := &q.plan.Queue[place]
	for _, change := range commit.Changes {
		other, waiting := q.waiting[change.Path]
		if !waiting {
			entry.Files, q.waiting[change.Path] = append(entry.Files, fileOf(change)), place
			continue
		}
		if other != place {
			joined := &q.plan.Queue[other]
			entry.Files = append(entry.Files, joined.Files...)
			joinCommits(entry, joined.Commit)
			for _, path := range joined.Paths() {
				q.waiting[path] = place
			}
			joined.Close(decide.ByJoining+entry.ID, q.Roster.Agent, q.Roster.Now)
		}
		theirs, err := q.mergedByHand(commit, change, *entry.File(change.Path))
		if err != nil {
			return err
		}
		if err := q.advance(ctx, entry, commit, change); err != nil {
			return err
		}
		if theirs != nil {
			entry.File(change.Path).Decided = &queue.Decided{From: *theirs, To: change.To}
		}
	}
	addCommit(entry, commit)
	if entry.Kind == queue.KindStaleSave { // Committing the revert says that it was meant.
		if err := q.confirmReverts(entry); err != nil {
			return err
		}
	}
	if q.postponed[entry.ID] || slices.ContainsFunc(entry.Changes(), q.isGathered) {
		return nil
	}
	return q.retry(ctx, entry, "", decide.ByMerge)
}

// confirmReverts makes each bare revert a plain change to what the shared branch holds.
func (q *entries) confirmReverts(entry *queue.Entry) error {
	for i, file := range entry.Files {
		theirs, err := q.theirs(file)
		if err != nil {
			return err
		}
		if file.Base == file.Mine && file.Decided == nil {
			entry.Files[i].Decided = &queue.Decided{From: theirs, To: file.Mine}
		}
	}
	return nil
}

// closeUncommitted closes the entries of edits that are now committed. If they still clash, they are queued as outgoing work.
func (q *entries) closeUncommitted(changes []gitobj.Change) {
	uncommitted := q.plan.Waiting(queue.Uncommitted)
	for _, change := range changes {
		if place, ok := uncommitted[change.Path]; ok {
			q.plan.Queue[place].Close(decide.ByCommit, q.Roster.Agent, q.Roster.Now)
		}
	}
}

// announce logs the new entries, forgets those that opened and closed within this replay, and bounds the closed ones.
func (q *entries) announce() {
	q.plan.Queue = slices.DeleteFunc(q.plan.Queue, func(entry queue.Entry) bool { return q.fresh[entry.ID] && !entry.Open() })
	var closedAt []time.Time
	for _, entry := range q.plan.Queue {
		if q.fresh[entry.ID] {
			q.plan.log(decide.QueuedEvent(entry))
		} else if !entry.Open() {
			closedAt = append(closedAt, entry.ResolvedAt)
		}
	}
	if excess := len(closedAt) - maxClosedEntries; excess > 0 {
		slices.SortFunc(closedAt, time.Time.Compare)
		q.plan.Queue = slices.DeleteFunc(q.plan.Queue, func(entry queue.Entry) bool {
			return !entry.Open() && entry.ResolvedAt.Before(closedAt[excess])
		})
	}
}
