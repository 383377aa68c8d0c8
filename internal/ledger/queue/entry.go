// Package queue holds the stored form of queued conflicts, in a workspace's state and on the shared ledger.
// It reads and stages records through a ledger that the caller supplies.
package queue

import (
	"slices"
	"time"

	"syncline/conflicts"
	"syncline/internal/base/failure"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
)

// Scope says where an entry's work is headed.
type Scope string

// The scopes. Only Outgoing work may leave the machine.
const (
	// Outgoing work is committed, and clashes with the shared branch.
	Outgoing Scope = ""
	// Uncommitted work is an edit that no pass may take, and clashes with what was pulled.
	Uncommitted Scope = "uncommitted"
	// Displaced work was written to a file that a pull had just replaced, and clashes with the working file.
	Displaced Scope = "displaced"
)

// KindStaleSave is a save that undid an update and did nothing else. It would merge cleanly, so it never closes by itself.
const KindStaleSave = "stale-save"

// Entry is work that waits for a decision.
type Entry struct {
	ID          string    `json:"id"`
	Scope       Scope     `json:"scope,omitempty"`
	Kind        string    `json:"kind"`
	Cause       string    `json:"cause"`
	Agent       string    `json:"agent"`
	TheirsAgent string    `json:"theirs_agent,omitempty"`
	Files       []File    `json:"files"`
	Commit      *Commit   `json:"commit,omitempty"` // set if the work is deliberate
	CreatedAt   time.Time `json:"created_at"`
	ResolvedAt  time.Time `json:"resolved_at,omitzero"`
	Resolution  string    `json:"resolution,omitempty"`
	ResolvedBy  string    `json:"resolved_by,omitempty"`
	// ResolvedIn is a shared commit that has the resolution, and Applied what that changed, from Base to Mine.
	ResolvedIn gitobj.Hash `json:"resolved_in,omitzero"`
	Applied    []File      `json:"applied,omitempty"`
	// Reopened means that a resolution was undone. Only another decision closes the entry.
	Reopened bool `json:"reopened,omitempty"`
	// Withheld means that the work merges now, and only a guard keeps it from going out.
	Withheld bool `json:"withheld,omitempty"`

	Workspace string   `json:"workspace"`
	Branch    text.Raw `json:"branch"`
	// Detached means that no working file of this workspace follows the entry.
	Detached bool `json:"detached,omitempty"`
	// Revision counts the writes to the ledger's record, and Writer is the workspace that made the last.
	// In a workspace's own copy, Revision is the last one that it took in.
	Revision int    `json:"revision,omitempty"`
	Writer   string `json:"writer,omitempty"`
}

// File is one path of an entry, in its three versions.
type File struct {
	Path   text.Raw       `json:"path"`
	Base   gitobj.Version `json:"base"`
	Mine   gitobj.Version `json:"mine"`
	Theirs gitobj.Version `json:"theirs"`
	// TheirsPath is set when the other side renamed the file.
	TheirsPath text.Raw `json:"theirs_path,omitempty"`
	// Decided, once someone has settled this file, goes out in place of Mine.
	Decided *Decided `json:"decided,omitempty"`
}

// Decided is a settled file, as a change to what the shared branch held then.
type Decided struct {
	From gitobj.Version `json:"from"`
	To   gitobj.Version `json:"to"`
}

// Change returns the file's waiting work.
func (f File) Change() gitobj.Change {
	if f.Decided != nil {
		return gitobj.Change{Path: string(f.Path), From: f.Decided.From, To: f.Decided.To}
	}
	return gitobj.Change{Path: string(f.Path), From: f.Base, To: f.Mine}
}

// Commit is what a deliberate commit keeps while it waits.
type Commit struct {
	Message  text.Raw  `json:"message"`
	Encoding string    `json:"encoding,omitempty"`
	Name     text.Raw  `json:"name"`
	Email    text.Raw  `json:"email"`
	When     time.Time `json:"when"`
	// Merged are a merge commit's other parents.
	Merged []gitobj.Hash `json:"merged,omitempty"`
}

// NewID returns an ID that is short enough to type.
func NewID() string { return text.RandomHex(5) }

// Open reports whether the entry still waits.
func (e Entry) Open() bool { return e.ResolvedAt.IsZero() }

// Close records how the entry ended, who ended it, and when.
func (e *Entry) Close(resolution, by string, at time.Time) {
	e.Resolution, e.ResolvedBy, e.ResolvedAt = resolution, by, at.UTC()
}

// AlreadyResolved says who came first, if the entry names anyone.
func AlreadyResolved(id, by, resolution string) error {
	if by != "" {
		by = " by " + text.Line(by)
	}
	return failure.New(failure.NotFound, "conflict %s was already resolved%s (%s)", text.Line(id), by, text.Line(resolution)).
		WithHint("to reopen it, run: syncline conflicts undo %s", text.Arg(id))
}

// File returns the entry's record of path, or nil.
func (e Entry) File(path string) *File {
	if i := slices.IndexFunc(e.Files, func(f File) bool { return string(f.Path) == path }); i >= 0 {
		return &e.Files[i]
	}
	return nil
}

// Paths lists the paths that wait together.
func (e Entry) Paths() []string {
	paths := make([]string, len(e.Files))
	for i, file := range e.Files {
		paths[i] = string(file.Path)
	}
	return paths
}

// Changes returns the waiting work, each path from its base.
func (e Entry) Changes() []gitobj.Change {
	changes := make([]gitobj.Change, len(e.Files))
	for i, file := range e.Files {
		changes[i] = file.Change()
	}
	return changes
}

// Versions lists every version that the entry names.
func (e Entry) Versions() (versions []gitobj.Version) {
	for _, file := range slices.Concat(e.Files, e.Applied) {
		work := file.Change()
		versions = append(versions, file.Base, file.Mine, file.Theirs, work.From, work.To)
	}
	return versions
}

// Clone returns a copy that can be changed without changing e. A Decided is replaced, never changed.
func (e Entry) Clone() Entry {
	e.Files = slices.Clone(e.Files)
	if e.Commit != nil {
		e.Commit = new(*e.Commit)
		e.Commit.Merged = slices.Clone(e.Commit.Merged)
	}
	return e
}

// Describe returns the entry as callers of syncline see it.
func (e Entry) Describe() conflicts.Entry {
	described := conflicts.Entry{ID: e.ID, Paths: e.Paths(), Kind: e.Kind, Cause: e.Cause, Agent: e.Agent, TheirsAgent: e.TheirsAgent,
		CreatedAt: e.CreatedAt, ResolvedAt: e.ResolvedAt, Resolution: e.Resolution, ResolvedBy: e.ResolvedBy}
	if e.Commit != nil {
		described.Message = string(e.Commit.Message)
	}
	return described
}
