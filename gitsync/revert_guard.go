package gitsync

import (
	"fmt"

	"syncline/internal/gitrepo"
)

// guardRevert returns what the guards hold of a revert's edits.
func (r *replay) guardRevert(edits []gitrepo.Change) (map[string]Held, error) {
	found, err := r.objections(edits)
	if err != nil {
		return nil, err
	}
	for _, edit := range edits {
		if neighbour := r.firstNotAllowed([]*Held{r.claimedNextDoor(edit.Path)}); neighbour != nil {
			found[edit.Path] = *neighbour
		}
	}
	for path, held := range found {
		// No work waits in a file or a commit, so the usual ways out do not apply.
		if held.Hint = "to let it through, run: " + allowCommand(path); held.Reason == guardClaimed {
			held.Hint = "revert again when the claim has ended; see: syncline claims"
		}
		found[path] = held
	}
	deleted := r.revertDeletions(edits)
	mass, err := r.isMassDeletion(len(deleted), 0)
	if mass && !r.orders.revert.AllowDeletes {
		for _, path := range deleted {
			found[path] = Held{Path: path, Reason: guardMassDelete, Message: fmt.Sprintf("is one of %d deletions", len(deleted)),
				Hint: "to delete them for everyone, add --allow-deletes"}
		}
	}
	return found, err
}

// revertDeletions returns the paths that edits remove, but for files that only move.
func (r *replay) revertDeletions(edits []gitrepo.Change) (deleted []string) {
	added := map[gitrepo.Hash]int{}
	for _, edit := range edits {
		if !edit.From.Exists() {
			added[edit.To.Hash]++
		}
	}
	for _, edit := range edits {
		switch {
		case edit.To.Exists(), r.allowed.lets(edit.Path, guardMassDelete):
		case added[edit.From.Hash] > 0:
			added[edit.From.Hash]--
		default:
			deleted = append(deleted, edit.Path)
		}
	}
	return deleted
}
