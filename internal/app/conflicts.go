package app

import (
	"context"
	"slices"
	"time"

	"syncline/conflicts"
	"syncline/gitsync"
	"syncline/internal/control"
	"syncline/internal/failure"
	"syncline/internal/text"
)

// Conflict is an entry of the queue.
type Conflict struct {
	ID          string     `json:"id"`
	Paths       []text.Raw `json:"paths"`
	Kind        string     `json:"kind"`
	Cause       string     `json:"cause"`
	Agent       string     `json:"agent"`
	TheirsAgent string     `json:"theirs_agent"`
	Message     string     `json:"message"`
	CreatedAt   time.Time  `json:"created_at"`
	ResolvedAt  time.Time  `json:"resolved_at,omitzero"`
	Resolution  string     `json:"resolution,omitempty"`
	Local       bool       `json:"local"`
}

func newConflict(e conflicts.Entry) Conflict {
	return Conflict{
		ID: e.ID, Paths: rawPaths(e.Paths), Kind: e.Kind, Cause: e.Cause, Agent: e.Agent, TheirsAgent: e.TheirsAgent,
		Message: e.Message, CreatedAt: e.CreatedAt.UTC(), ResolvedAt: e.ResolvedAt.UTC(), Resolution: e.Resolution, Local: e.Local,
	}
}

// Conflicts lists the open entries, or all.
func (a *App) Conflicts(ctx context.Context, all bool) ([]Conflict, error) {
	entries, err := a.engine.Conflicts(ctx, all)
	return convert(entries, newConflict), err
}

// Conflict finds an entry by its ID, a unique prefix of it, or a path from the caller's directory or from the top.
func (a *App) Conflict(ctx context.Context, name string) (Conflict, []conflicts.File, error) {
	if name == "" {
		// It is a prefix of every ID, and most likely a script's unset variable.
		return Conflict{}, nil, failure.New(failure.Usage, "the ID is empty").WithHint("list the entries with: syncline conflicts")
	}
	if path, err := a.treePath(name); err == nil && path != name {
		if entry, files, err := a.engine.Conflict(ctx, path); !failure.Is(err, failure.NotFound) {
			return newConflict(entry), files, err
		}
	}
	entry, files, err := a.engine.Conflict(ctx, name)
	return newConflict(entry), files, err
}

// Resolved is the outcome of a resolution, and of the pass that published it.
type Resolved struct {
	ID    string         `json:"id"`
	Paths []text.Raw     `json:"paths"`
	Side  conflicts.Side `json:"resolution"`
	SyncReport
}

// Settled reports whether the entry's own paths got through, whatever else is held or queued.
func (r Resolved) Settled() bool {
	own := func(path text.Raw) bool { return slices.Contains(r.Paths, path) }
	return !slices.ContainsFunc(r.Held, func(held Held) bool { return own(held.Path) }) &&
		!slices.ContainsFunc(r.Conflicts, func(open Conflict) bool { return slices.ContainsFunc(open.Paths, own) })
}

// Resolve picks a side in the clashing parts of an entry, and publishes the result.
func (a *App) Resolve(ctx context.Context, name string, side conflicts.Side) (Resolved, error) {
	entry, _, err := a.Conflict(ctx, name)
	if err != nil {
		return Resolved{}, err
	}
	defer control.Wake(a.Workspace)
	result, err := a.engine.Resolve(ctx, gitsync.Resolution{ID: entry.ID, Agent: a.Agent, Side: side})
	return Resolved{ID: entry.ID, Paths: entry.Paths, Side: side, SyncReport: NewSyncReport(result)}, err
}
