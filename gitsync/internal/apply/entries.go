package apply

import (
	"context"
	"slices"

	"syncline/gitsync/internal/decide"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitwork"
	"syncline/internal/ledger/queue"
	"syncline/internal/merge/treemerge"
)

// queueLocally opens, or brings up to date, the entry for work that may not leave this machine.
func (w *Writer) queueLocally(scope queue.Scope, file queue.File, clash treemerge.Clash) {
	path, entries := string(file.Path), w.Store.Queue
	entry := queue.Entry{ID: queue.NewID(), Scope: scope, Kind: clash.Kind, Cause: clash.Cause, Agent: w.Notes.Agent,
		TheirsAgent: decide.LastToChange(w.Objects, w.Branch.Head, path), Files: []queue.File{file}, CreatedAt: w.Now.UTC(), Workspace: w.Workspace}
	// Two displaced files are two pieces of work, unless one continues the other.
	if place, queued := w.Store.Waiting(scope)[path]; queued && (scope != queue.Displaced || entries[place].Files[0].Base == file.Base) {
		entry.ID, entry.CreatedAt = entries[place].ID, entries[place].CreatedAt
		entries[place] = entry
		return
	}
	w.Store.Queue = append(w.Store.Queue, entry)
	w.Notes.Log(decide.QueuedEvent(entry))
}

func (w *Writer) closeEntry(place int, resolution string) {
	if place < 0 {
		return
	}
	entry := &w.Store.Queue[place]
	entry.Close(resolution, w.Notes.Agent, w.Now)
	w.Notes.Log(decide.ClosedEvent(*entry))
}

// Decides reports whether a decision is about work that is not outgoing, and so is for Decide and not for a replay.
func (w *Writer) Decides(decided *decide.Decision) bool {
	return decided != nil && slices.ContainsFunc(w.Store.Queue, func(entry queue.Entry) bool {
		return entry.ID == decided.ID && entry.Open() && entry.Scope != queue.Outgoing
	})
}

// Decide carries out such a decision. The result goes to the working file.
func (w *Writer) Decide(ctx context.Context, decided *decide.Decision) error {
	place := w.Store.Place(decided.ID)
	entry := w.Store.Queue[place]
	file, path := entry.Files[0], string(entry.Files[0].Path)
	readings, err := w.read(ctx, nil, gitobj.Change{Path: path, From: file.Base})
	if err != nil {
		return err
	}
	if !readings[path].Known() {
		return failure.New(failure.Other, "%s cannot be read right now", text.Line(path)).WithHint("try again when nothing is writing to it")
	}
	wish := rewrite{gitwork.Write{Path: path, Current: readings[path]},
		state.Swap{Base: file.Base, Resolves: &state.Resolved{ID: entry.ID, Resolution: decided.Name()}}}
	if entry.Scope == queue.Displaced {
		file.Theirs = wish.Current.Version
	} else {
		file.Mine, wish.effects.NextBase = wish.Current.Version, &file.Theirs
	}
	if wish.To, err = w.decidedVersion(ctx, entry, file, decided); err != nil {
		return err
	}
	if wish.To == wish.Current.Version {
		w.closeEntry(place, decided.Name())
		if wish.effects.NextBase != nil {
			w.Store.Lags[path] = *wish.effects.NextBase
		}
	} else if err := w.rewrite(ctx, wish); err != nil {
		return err
	}
	return w.Store.Save(state.Settled)
}

func (w *Writer) decidedVersion(ctx context.Context, entry queue.Entry, file queue.File, decided *decide.Decision) (gitobj.Version, error) {
	if decided.Way == decide.Discard {
		return file.Theirs, nil
	}
	merger := w.Merger
	merger.Favor = decided.Side
	if decided.Way == decide.UseEdits {
		// What is left to merge is the result with any save since its maker looked.
		result, mine, theirs, err := decided.Edits[0].Versions(file)
		if err != nil {
			return result, err
		}
		merger = merger.Impartial()
		if entry.Scope == queue.Displaced {
			file.Base, file.Mine = theirs, result
		} else {
			file.Base, file.Theirs = mine, result
		}
	}
	merged, _, clash, err := merger.Versions(ctx, string(file.Path), file.Base, file.Mine, file.Theirs)
	if clash != nil {
		return merged, decide.StillClashes(entry, clash.Cause)
	}
	return merged, err
}
