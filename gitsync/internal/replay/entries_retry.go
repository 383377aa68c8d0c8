package replay

import (
	"context"
	"maps"
	"slices"

	"syncline/conflicts"
	"syncline/gitsync/internal/authors"
	"syncline/gitsync/internal/decide"
	"syncline/gitsync/internal/outgoing"
	"syncline/internal/base/failure"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/ledger/queue"
	"syncline/internal/merge/treemerge"
)

// retryOwn merges again each of this workspace's entries of which either side has changed, unless one of its paths must wait.
func (q *entries) retryOwn(ctx context.Context, waits func(path string) bool) error {
	for i := range q.plan.Queue {
		entry := &q.plan.Queue[i]
		if !entry.Open() || entry.Scope != queue.Outgoing || entry.Detached || q.postponed[entry.ID] || slices.ContainsFunc(entry.Paths(), waits) ||
			(entry.Kind == queue.KindStaleSave && !q.touched[entry.ID]) || !q.mayHaveChanged(*entry) {
			continue
		}
		if err := q.retry(ctx, entry, "", decide.ByMerge); err != nil {
			return err
		}
	}
	return nil
}

func (q *entries) mayHaveChanged(entry queue.Entry) bool {
	return q.touched[entry.ID] || entry.Withheld || (entry.Kind == treemerge.KindFileDirectory && q.Onto != q.State.Upstream) ||
		slices.ContainsFunc(entry.Files, func(file queue.File) bool {
			theirs, err := q.theirs(file)
			return err != nil || theirs != file.Theirs
		})
}

// retryOthers closes the entries of other workspaces, which may be long gone, that this move lets merge.
func (q *entries) retryOthers(ctx context.Context) error {
	if q.line.isEmpty() || q.Sight != Writable || q.Orders.Finish != nil {
		return nil
	}
	records, err := queue.Opened(q.Queue)
	if err != nil {
		return err
	}
	for _, record := range records {
		if record.Branch != text.Raw(q.Setup.Branch) || record.Reopened || record.Kind == queue.KindStaleSave || q.plan.Place(record.ID) >= 0 ||
			!slices.ContainsFunc(record.Paths(), q.line.changes) {
			continue
		}
		record.Detached = true
		if err := q.retry(ctx, &record, "", decide.ByMerge); err != nil {
			return err
		}
		if !record.Open() {
			q.plan.Queue = append(q.plan.Queue, record)
		}
	}
	return nil
}

// retry commits an entry's work and closes it, if it now merges.
func (q *entries) retry(ctx context.Context, entry *queue.Entry, favor conflicts.Side, resolution string) error {
	merger := q.Merger
	merger.Favor = favor
	outcome, err := merger.Apply(ctx, q.line.target(), entry.Changes())
	if err != nil {
		return err
	}
	delete(q.touched, entry.ID)
	if len(outcome.Clashes) > 0 {
		entry.Withheld = false
		return q.noteClashes(entry, outcome.Clashes)
	}
	withheld, err := q.withhold(entry, outcome.Edits)
	if err != nil || withheld {
		return err
	}
	for _, edit := range outcome.Edits {
		entry.Applied = append(entry.Applied, fileOf(edit))
		q.plan.Summary.Committed = append(q.plan.Summary.Committed, edit.Path)
	}
	q.close(entry, resolution)
	commit := q.commitOf(*entry)
	if decided := q.Orders.Decision; decided.Unasked() && decided.ID == entry.ID {
		commit.Message = authors.ResolvedBy(commit.Message, decided.Name())
	}
	return q.line.commit(commit, outcome)
}

// commitOf returns the commit that an entry's work goes out as.
func (q *entries) commitOf(entry queue.Entry) outgoing.Commit {
	commit, waited := q.newCommit(authors.Author{Agent: entry.Agent}), entry.Commit
	if waited == nil {
		return commit
	}
	commit.Commit = gitobj.Commit{Message: string(waited.Message), Encoding: waited.Encoding,
		Author: gitobj.Signature{Name: string(waited.Name), Email: string(waited.Email), When: waited.When}}
	// A merge's other parents are only where it was made.
	merged := slices.DeleteFunc(slices.Clone(waited.Merged), func(parent gitobj.Hash) bool { return !q.Objects.Has(parent) })
	if len(merged) > 0 && !entry.Detached {
		commit.Parents = append([]gitobj.Hash{{}}, merged...)
	}
	return commit
}

func (q *entries) close(entry *queue.Entry, resolution string) {
	entry.Close(resolution, q.Roster.Agent, q.Roster.Now)
	for _, path := range entry.Paths() {
		if !entry.Detached {
			delete(q.waiting, path)
		}
	}
	if !q.fresh[entry.ID] {
		q.plan.log(decide.ClosedEvent(*entry))
	}
}

// withhold keeps an entry open if a guard holds the edits that would close it. A person's decision is refused instead.
func (q *entries) withhold(entry *queue.Entry, edits []gitobj.Change) (bool, error) {
	found, err := q.Guards.Objections(edits)
	if err != nil {
		return false, err
	}
	entry.Withheld = len(found) > 0 && !entry.Detached
	if len(found) == 0 {
		return false, nil
	}
	if decided := q.Orders.Decision; decided != nil && decided.ID == entry.ID {
		held := found[slices.Min(slices.Collect(maps.Keys(found)))]
		return true, failure.New(failure.Unsettled, "conflict %s stays as it is: %s %s", entry.ID, text.Line(held.Path), held.Message).WithHint("%s", held.Hint)
	}
	if entry.Withheld {
		q.plan.hold(found)
	}
	return true, nil
}

// findPrivate finds this workspace's entries whose versions must not reach the ledger.
func (q *entries) findPrivate() error {
	q.plan.Private = map[string]bool{}
	for _, entry := range q.plan.Queue {
		if entry.Scope != queue.Outgoing || entry.Detached {
			continue
		}
		if record, shared, _ := queue.Get(q.Queue, entry.ID); shared && sameVersions(record, entry) {
			continue
		}
		changes := entry.Changes()
		for _, file := range entry.Files {
			changes = append(changes, gitobj.Change{Path: string(file.Path), From: file.Base, To: file.Mine})
		}
		found, err := q.Guards.Objections(changes)
		if err != nil {
			return err
		}
		q.plan.Private[entry.ID] = len(found) > 0
		if entry.Open() {
			q.plan.hold(found)
		}
	}
	return nil
}

// sameVersions reports whether two copies of an entry hold the same versions of ours.
func sameVersions(a, b queue.Entry) bool {
	return slices.EqualFunc(a.Files, b.Files, func(x, y queue.File) bool { return x.Mine == y.Mine && x.Change().To == y.Change().To })
}
