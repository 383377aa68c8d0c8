package gitsync

import (
	"context"
	"slices"
	"strings"

	"syncline/conflicts"
	"syncline/internal/failure"
	"syncline/internal/gitrepo"
	"syncline/internal/queue"
	"syncline/internal/text"
)

// decision is a Resolution that a pass carries out.
type decision struct {
	id   string
	side conflicts.Side
}

// Conflicts lists the open entries, oldest first. With all it lists the recently resolved ones too.
func (w *Workspace) Conflicts(_ context.Context, all bool) ([]conflicts.Entry, error) {
	s, err := w.loadState()
	if err != nil {
		return nil, err
	}
	return describeEntries(s.Queue, all), nil
}

func describeEntries(entries []queue.Entry, all bool) (described []conflicts.Entry) {
	for _, entry := range entries {
		if all || entry.Open() {
			described = append(described, entry.Describe())
		}
	}
	return described
}

// Conflict returns an entry with the three versions of each of its files. It is named as in Resolution.ID.
func (w *Workspace) Conflict(_ context.Context, name string) (conflicts.Entry, []conflicts.File, error) {
	entry, err := w.findEntry(name)
	if err != nil {
		return conflicts.Entry{}, nil, err
	}
	content := func(version gitrepo.Version) (data []byte) {
		if version.Mode == gitrepo.Submodule {
			return []byte("Subproject commit " + version.Hash.String() + "\n")
		} else if version.Exists() && err == nil {
			data, err = w.ws.Repo.Objects.ReadBlob(version.Hash)
		}
		return data
	}
	var files []conflicts.File
	for _, file := range entry.Files {
		files = append(files, conflicts.File{Path: string(file.Path), Base: content(file.Base), Mine: content(file.Mine), Theirs: content(file.Theirs)})
	}
	return entry.Describe(), files, err
}

// findEntry prefers a path to the prefix of an ID, and an open entry to a resolved one.
func (w *Workspace) findEntry(name string) (queue.Entry, error) {
	s, err := w.loadState()
	if err != nil {
		return queue.Entry{}, err
	}
	var byPrefix []queue.Entry
	var closed *queue.Entry
	for _, entry := range s.Queue {
		switch {
		case entry.File(name) != nil && entry.Open():
			return entry, nil
		case entry.File(name) != nil:
			closed = &entry
		case name != "" && strings.HasPrefix(entry.ID, name):
			byPrefix = append(byPrefix, entry)
		}
	}
	switch {
	case closed != nil:
		return *closed, nil
	case len(byPrefix) == 1:
		return byPrefix[0], nil
	case len(byPrefix) > 1:
		return queue.Entry{}, failure.New(failure.Usage, "%s is the start of %d conflicts' IDs", text.Line(name), len(byPrefix)).
			WithHint("give more of the ID; see: syncline conflicts")
	}
	return queue.Entry{}, failure.New(failure.NotFound, "no conflict has the ID or path %s", text.Line(name)).WithHint("see: syncline conflicts")
}

// Resolve settles an entry against the current shared tip, in a pass that publishes the result.
func (w *Workspace) Resolve(ctx context.Context, resolution Resolution) (Result, error) {
	entry, err := w.findEntry(resolution.ID)
	if err != nil {
		return Result{}, err
	}
	if !entry.Open() {
		return Result{}, failure.New(failure.NotFound, "conflict %s is resolved already (%s)", entry.ID, entry.Resolution).WithHint("see: syncline conflicts")
	}
	return w.sync(ctx, Request{Agent: resolution.Agent}, orders{decision: &decision{entry.ID, resolution.Side}})
}

// decideLocally carries out a decision about work that is not outgoing. The result goes to the working file.
func (p *pass) decideLocally(ctx context.Context) error {
	decided := p.orders.decision
	place := slices.IndexFunc(p.state.Queue, func(entry queue.Entry) bool {
		return decided != nil && entry.ID == decided.id && entry.Open() && entry.Scope != queue.Outgoing
	})
	if place < 0 {
		return nil
	}
	entry := &p.state.Queue[place]
	file, path := entry.Files[0], string(entry.Files[0].Path)
	readings, err := p.files.Read(ctx, []gitrepo.Probe{{Path: path, Known: file.Base}}, nil)
	if err != nil {
		return err
	}
	if !readings[0].Known() {
		return failure.New(failure.Other, "%s cannot be read right now", text.Line(path)).WithHint("try again when nothing is writing to it")
	}
	wish := rewrite{Write: gitrepo.Write{Path: path, Current: readings[0]}, base: file.Base, resolves: &resolved{entry.ID, string(decided.side)}}
	if entry.Scope == queue.Displaced {
		file.Theirs = wish.Current.Version
	} else {
		file.Mine, wish.nextBase = wish.Current.Version, &file.Theirs
	}
	merger := p.merger()
	merger.Favor = decided.side
	if wish.To, _, _, err = merger.Versions(ctx, path, file.Base, file.Mine, file.Theirs); err != nil {
		return err
	}
	if wish.To != wish.Current.Version {
		if err := p.rewrite(ctx, []rewrite{wish}); err != nil {
			return err
		}
	} else if p.closeEntry(entry, string(decided.side)); wish.nextBase != nil {
		p.state.Lags[path] = *wish.nextBase
	}
	return p.save(stepSettled)
}
