package queued

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"syncline/conflicts"
	"syncline/gitsync"
	"syncline/internal/app"
	"syncline/internal/base/failure"
	"syncline/internal/base/text"
	"syncline/internal/git/gittool"
	"syncline/internal/ledger/queue"
	"syncline/internal/merge/markers"
	"syncline/internal/workspace/control"
)

// Method is a way to resolve an entry. Its value is the name of its flag.
type Method string

// The methods.
const (
	TakeMine   = Method(conflicts.Mine)
	TakeTheirs = Method(conflicts.Theirs)
	TakeBoth   = Method(conflicts.Both)

	Discard    Method = "discard"
	FromFile   Method = "file"
	InEditor   Method = "edit"
	InTool     Method = "tool"
	ByResolver Method = "resolver"

	FromContent Method = "content" // of ResolveWith, which has no flag
)

// ResolveOptions say how to resolve an entry.
type ResolveOptions struct {
	Method  Method
	Path    string          // limits the decision to one of the entry's files
	File    string          // holds the result, for FromFile
	Console gittool.Console // for InEditor and InTool
}

// Resolved is the outcome of a resolution, and of the pass that published it.
type Resolved struct {
	ID     string     `json:"id"`
	Paths  []text.Raw `json:"paths"`
	Method Method     `json:"resolution"`
	Open   bool       `json:"open"` // other files of the entry still clash
	app.SyncReport
}

// Settled reports whether the entry's own paths got through, whatever else is held or queued.
func (r Resolved) Settled() bool {
	own := func(path text.Raw) bool { return slices.Contains(r.Paths, path) }
	return !r.Open && !slices.ContainsFunc(r.Held, func(held app.Held) bool { return own(held.Path) }) &&
		!slices.ContainsFunc(r.Conflicts, func(open app.Conflict) bool { return slices.ContainsFunc(open.Paths, own) })
}

// Resolve settles an entry, or one of its files, and publishes the result.
func Resolve(ctx context.Context, a *app.Actor, name string, options ResolveOptions) (Resolved, error) {
	detail, err := Find(ctx, a, name, options.Path)
	if err != nil {
		return Resolved{}, err
	}
	switch options.Method {
	case FromFile:
		return resolveWhole(ctx, a, detail, FromFile, func() ([]byte, error) { return readResult(a.Dir, options.File) })
	case InEditor, InTool:
		return resolveByHand(ctx, a, detail, options)
	case ByResolver:
		return publish(ctx, a, detail.Conflict, ByResolver, gitsync.Resolution{Resolver: true})
	}
	if options.Path != "" {
		options.Path = detail.Files[0].Path
	}
	return pickSide(ctx, a, detail.Conflict, options)
}

// ResolveWith publishes content as the whole of an entry's only file, or of the only one that clashes.
// The detail comes from Find, and holds the versions that the content was written against.
func ResolveWith(ctx context.Context, a *app.Actor, detail Detail, content []byte) (Resolved, error) {
	return resolveWhole(ctx, a, detail, FromContent, func() ([]byte, error) { return content, nil })
}

func resolveWhole(ctx context.Context, a *app.Actor, detail Detail, method Method, read func() ([]byte, error)) (Resolved, error) {
	_, files, err := openClashes(ctx, a, detail)
	if err != nil {
		return Resolved{}, err
	}
	if len(files) != 1 {
		return Resolved{}, detail.needsPath()
	}
	content, err := read()
	edit := gitsync.Edit{Seen: files[0], Content: append([]byte{}, content...)} // Nil would delete the file.
	if err := cmp.Or(err, checkMarkers(edit)); err != nil {
		return Resolved{}, err
	}
	return publish(ctx, a, detail.Conflict, method, gitsync.Resolution{Edits: []gitsync.Edit{edit}})
}

func readResult(dir, file string) ([]byte, error) {
	if !filepath.IsAbs(file) {
		file = dir + string(filepath.Separator) + file // Join would clean a ".." that follows a symlink.
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, failure.New(failure.Usage, "cannot read the result: %s", text.Line(err.Error())).
			WithHint("give --file a file that holds the resolved content")
	}
	return content, nil
}

// openClashes returns the files that need a result, and refuses an entry that is resolved already.
func openClashes(ctx context.Context, a *app.Actor, detail Detail) (preview, []conflicts.File, error) {
	merger, err := newPreview(ctx, a)
	if err := cmp.Or(requireOpen(detail.Conflict), err); err != nil {
		return merger, nil, err
	}
	files, err := merger.clashing(ctx, detail.Files)
	return merger, files, err
}

// pickSide takes a side or Discard as its method, and a path that counts from the top.
func pickSide(ctx context.Context, a *app.Actor, entry app.Conflict, options ResolveOptions) (Resolved, error) {
	resolution := gitsync.Resolution{Path: options.Path, Discard: options.Method == Discard}
	if !resolution.Discard {
		resolution.Side = conflicts.Side(options.Method)
	}
	return publish(ctx, a, entry, options.Method, resolution)
}

func publish(ctx context.Context, a *app.Actor, entry app.Conflict, method Method, resolution gitsync.Resolution) (Resolved, error) {
	defer control.Wake(a.Workspace)
	resolution.ID, resolution.Agent = entry.ID, a.Agent
	result, err := a.Engine.Resolve(ctx, resolution)
	resolved := Resolved{ID: entry.ID, Paths: entry.Paths, Method: method, SyncReport: app.NewSyncReport(result)}
	if err != nil || len(entry.Paths) == 1 {
		return resolved, err
	}
	after, err := Find(ctx, a, entry.ID, "")
	if failure.Is(err, failure.NotFound) {
		return resolved, nil
	}
	resolved.Open = err == nil && after.ResolvedAt.IsZero()
	return resolved, err
}

func requireOpen(entry app.Conflict) error {
	if entry.ResolvedAt.IsZero() {
		return nil
	}
	return queue.AlreadyResolved(entry.ID, entry.ResolvedBy, entry.Resolution)
}

func checkMarkers(edit gitsync.Edit) error {
	if markers.Added(edit.Content, edit.Seen.Base, edit.Seen.Mine, edit.Seen.Theirs) {
		return failure.New(failure.Unsettled, "the result for %s still has conflict markers", text.Line(edit.Seen.Path)).
			WithHint("remove the lines that start with <<<<<<<, ======= and >>>>>>>, and try again")
	}
	return nil
}

// Reopened is the outcome of an undo, and of the pass that published it.
type Reopened struct {
	ID    string     `json:"id"`
	Paths []text.Raw `json:"paths"`
	app.SyncReport
}

// Undo reopens a resolved entry.
func Undo(ctx context.Context, a *app.Actor, name string) (Reopened, error) {
	detail, err := Find(ctx, a, name, "")
	if err != nil {
		return Reopened{}, err
	}
	defer control.Wake(a.Workspace)
	result, err := a.Engine.Undo(ctx, detail.ID, a.Agent)
	return Reopened{ID: detail.ID, Paths: detail.Paths, SyncReport: app.NewSyncReport(result)}, err
}
