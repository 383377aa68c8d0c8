package gitsync

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"syncline/conflicts"
	"syncline/internal/events"
	"syncline/internal/gitrepo"
	"syncline/internal/queue"
	"syncline/internal/text"
	"syncline/internal/treemerge"
)

const (
	maxClosedEntries = 100
	// blameDepth bounds the search for the agent whose change a clash ran into.
	blameDepth = 200

	resolvedByMerge = "merged"
)

func (r *replay) isWaiting(change gitrepo.Change) bool {
	_, waiting := r.waiting[change.Path]
	return waiting
}

// enqueue opens an entry for changes of commit that must wait together.
func (r *replay) enqueue(commit outgoing, changes []gitrepo.Change, clashes []treemerge.Clash) error {
	entry := queue.Entry{ID: queue.NewID(), Agent: cmp.Or(commit.Trailer(agentTrailer), r.agent), CreatedAt: r.now.UTC()}
	for _, change := range changes {
		entry.Files = append(entry.Files, queue.File{Path: text.Raw(change.Path), Base: change.From, Mine: change.To})
		r.waiting[change.Path] = len(r.move.Queue)
	}
	if !isAutomatic(commit.Commit) {
		addCommit(&entry, commit)
	}
	err := r.noteClashes(&entry, clashes)
	r.move.Queue, r.fresh[entry.ID] = append(r.move.Queue, entry), true
	return err
}

// queueReverts queues the saves that only undid an update: each is a slip or a decision, and nothing tells which.
func (r *replay) queueReverts() error {
	for _, revert := range r.snap.reverts {
		if r.isWaiting(revert) {
			continue
		}
		clash := treemerge.Clash{Changes: []gitrepo.Change{revert}, Kind: queue.KindStaleSave,
			Cause: "a save undid an update that had just arrived, and changed nothing else"}
		if err := r.enqueue(r.newCommit(r.agent), clash.Changes, []treemerge.Clash{clash}); err != nil {
			return err
		}
	}
	return nil
}

// addCommit makes an entry go out under commit's message, after any that it has already.
func addCommit(entry *queue.Entry, commit outgoing) {
	merged := slices.DeleteFunc(slices.Clone(commit.Parents), func(parent gitrepo.Hash) bool { return parent == commit.mainline })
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
func (r *replay) noteClashes(entry *queue.Entry, clashes []treemerge.Clash) (err error) {
	first := clashes[0]
	entry.Kind, entry.Cause = first.Kind, first.Cause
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
		if file.Theirs, err = r.theirs(*file); err != nil {
			return err
		}
	}
	entry.TheirsAgent = r.lastToChange(r.tip(), cmp.Or(first.TheirsPath, first.Changes[0].Path))
	return nil
}

func (r *replay) theirs(file queue.File) (gitrepo.Version, error) {
	return r.objects.File(r.tip().Tree, string(cmp.Or(file.TheirsPath, file.Path)))
}

// lastToChange names the agent that last changed path, or returns "" if that was long ago.
func (p *pass) lastToChange(commit gitrepo.Commit, path string) string {
	now, err := p.objects.Lookup(commit.Tree, path)
	for depth := 0; err == nil && depth < blameDepth && !commit.Hash.IsZero(); depth++ {
		var parent gitrepo.Commit
		if parent, err = p.objects.ReadCommit(commit.Parent()); err != nil {
			break
		}
		if before, err := p.objects.Lookup(parent.Tree, path); err == nil && before != now {
			return agentOf(commit)
		}
		commit = parent
	}
	return ""
}

// divertToQueue gives waiting paths their newer versions, and returns the other changes.
func (r *replay) divertToQueue(ctx context.Context, changes []gitrepo.Change) (others []gitrepo.Change, err error) {
	for _, change := range changes {
		place, waiting := r.waiting[change.Path]
		if !waiting {
			others = append(others, change)
		} else if err := r.advance(ctx, &r.move.Queue[place], change); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// advance applies a later change to a waiting file.
func (r *replay) advance(ctx context.Context, entry *queue.Entry, change gitrepo.Change) error {
	file := entry.File(change.Path)
	r.touched[entry.ID] = true
	r.move.superseded = append(r.move.superseded, gitrepo.Change{Path: change.Path, To: file.Mine})
	if change.To == file.Theirs && file.TheirsPath == "" {
		file.Base, file.Mine = change.To, change.To // The user took the other side, which may move on meanwhile.
		return nil
	}
	merged, _, clash, err := r.ownMerger().Versions(ctx, change.Path, change.From, change.To, file.Mine)
	if file.Mine = merged; clash != nil {
		file.Mine = change.To
	}
	return err
}

// joinQueue makes a deliberate commit wait, whole, with the entries whose paths it touches.
func (r *replay) joinQueue(ctx context.Context, commit outgoing) error {
	place := r.waiting[commit.changes[slices.IndexFunc(commit.changes, r.isWaiting)].Path]
	entry := &r.move.Queue[place]
	for _, change := range commit.changes {
		other, waiting := r.waiting[change.Path]
		if !waiting {
			entry.Files = append(entry.Files, queue.File{Path: text.Raw(change.Path), Base: change.From, Mine: change.To})
			r.waiting[change.Path] = place
			continue
		}
		if other != place {
			joined := &r.move.Queue[other]
			entry.Files = append(entry.Files, joined.Files...)
			joinCommits(entry, joined.Commit)
			for _, path := range joined.Paths() {
				r.waiting[path] = place
			}
			joined.ResolvedAt, joined.Resolution = r.now.UTC(), "joined "+entry.ID
		}
		if err := r.advance(ctx, entry, change); err != nil {
			return err
		}
	}
	addCommit(entry, commit)
	if entry.Kind == queue.KindStaleSave {
		entry.Kind = "" // Committing the revert says that it was meant.
		if err := r.restate(entry); err != nil {
			return err
		}
	}
	return r.retry(ctx, entry, "")
}

// restate makes each waiting version a plain change to what the shared branch holds.
func (r *replay) restate(entry *queue.Entry) (err error) {
	for i := range entry.Files {
		if file := &entry.Files[i]; file.Base == file.Mine {
			if file.Base, err = r.theirs(*file); err != nil {
				return err
			}
		}
	}
	return nil
}

// retryQueue merges again each entry that was decided, or of which either side has changed.
func (r *replay) retryQueue(ctx context.Context) error {
	for i := range r.move.Queue {
		entry := &r.move.Queue[i]
		if !entry.Open() || entry.Scope != queue.Outgoing {
			continue
		}
		var favor conflicts.Side
		if decided := r.orders.decision; decided != nil && decided.id == entry.ID {
			favor = decided.side
		}
		undecidedRevert := entry.Kind == queue.KindStaleSave && !r.touched[entry.ID]
		var err error
		switch {
		case undecidedRevert && favor == conflicts.Mine:
			err = r.restate(entry)
		case favor == "" && (undecidedRevert || !r.mayHaveChanged(*entry)):
			continue
		}
		if err := cmp.Or(err, r.retry(ctx, entry, favor)); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) mayHaveChanged(entry queue.Entry) bool {
	return r.touched[entry.ID] || (entry.Kind == "file-directory" && r.onto != r.state.Upstream) ||
		slices.ContainsFunc(entry.Files, func(file queue.File) bool {
			theirs, err := r.theirs(file)
			return err != nil || theirs != file.Theirs
		})
}

// retry commits an entry's work and closes it, if it now merges.
func (r *replay) retry(ctx context.Context, entry *queue.Entry, favor conflicts.Side) error {
	merger := r.merger()
	merger.Favor = favor
	outcome, err := merger.Apply(ctx, r.target(), entry.Changes())
	if err != nil {
		return err
	}
	if delete(r.touched, entry.ID); len(outcome.Clashes) > 0 {
		return r.noteClashes(entry, outcome.Clashes)
	}
	commit := r.newCommit(entry.Agent)
	if waited := entry.Commit; waited != nil {
		commit.Commit = gitrepo.Commit{Message: string(waited.Message), Encoding: waited.Encoding,
			Author: gitrepo.Signature{Name: string(waited.Name), Email: string(waited.Email), When: waited.When}}
		if len(waited.Merged) > 0 {
			commit.Parents = append([]gitrepo.Hash{{}}, waited.Merged...)
		}
	}
	entry.ResolvedAt, entry.Resolution = r.now.UTC(), cmp.Or(string(favor), resolvedByMerge)
	for _, path := range entry.Paths() {
		delete(r.waiting, path)
	}
	for _, edit := range outcome.Edits {
		r.move.committed = append(r.move.committed, edit.Path)
	}
	if !r.fresh[entry.ID] {
		r.move.events = append(r.move.events, closedEvent(*entry))
	}
	return r.commit(commit, outcome)
}

// dropUncommittedEntries closes the entries of edits that are now committed. If they still clash, they are queued as outgoing work.
func (r *replay) dropUncommittedEntries(changes []gitrepo.Change) {
	uncommitted := r.move.waiting(queue.Uncommitted)
	for _, change := range changes {
		if place, ok := uncommitted[change.Path]; ok {
			r.move.Queue[place].ResolvedAt, r.move.Queue[place].Resolution = r.now.UTC(), "committed"
		}
	}
}

// announceEntries logs the new entries, forgets those that opened and closed within this replay, and bounds the closed ones.
func (r *replay) announceEntries() {
	r.move.Queue = slices.DeleteFunc(r.move.Queue, func(entry queue.Entry) bool { return r.fresh[entry.ID] && !entry.Open() })
	var closedAt []time.Time
	for _, entry := range r.move.Queue {
		if r.fresh[entry.ID] {
			r.move.events = append(r.move.events, queuedEvent(entry))
		} else if !entry.Open() {
			closedAt = append(closedAt, entry.ResolvedAt)
		}
	}
	if excess := len(closedAt) - maxClosedEntries; excess > 0 {
		slices.SortFunc(closedAt, time.Time.Compare)
		r.move.Queue = slices.DeleteFunc(r.move.Queue, func(entry queue.Entry) bool {
			return !entry.Open() && entry.ResolvedAt.Before(closedAt[excess])
		})
	}
}

func queuedEvent(entry queue.Entry) events.Event {
	return events.Event{Name: "conflict_queued", ID: entry.ID, Paths: entry.Paths(), Reason: entry.Kind, Message: entry.Cause}
}

func closedEvent(entry queue.Entry) events.Event {
	return events.Event{Name: "conflict_resolved", ID: entry.ID, Paths: entry.Paths(), Rule: entry.Resolution}
}
