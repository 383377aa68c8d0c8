package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"syncline/conflicts"
	"syncline/internal/app"
	"syncline/internal/text"
)

type showReport struct {
	app.Conflict
	Files []versionsReport `json:"files"`
}

// versionsReport has null for a side that lacks the file.
type versionsReport struct {
	Path   text.Raw  `json:"path"`
	Base   *text.Raw `json:"base"`
	Mine   *text.Raw `json:"mine"`
	Theirs *text.Raw `json:"theirs"`
}

func newConflictsShow(inv *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show what each side changed",
		Long: `Show what each side changed, as two diffs from their common base. With --json,
print all three versions. An ID may be a unique prefix, or the path.`,
		Example: `  syncline conflicts show plan.md
  syncline conflicts show 3fa9 --json`,
		Args: oneEntry,
		RunE: inv.inWorkspace(func(ctx context.Context, a *app.App, args []string) error {
			return runConflictsShow(ctx, inv, a, args[0])
		}),
	}
}

func runConflictsShow(ctx context.Context, inv *invocation, a *app.App, name string) error {
	entry, files, err := a.Conflict(ctx, name)
	if err != nil {
		return err
	}
	report := showReport{Conflict: entry, Files: make([]versionsReport, len(files))}
	for i, file := range files {
		report.Files[i] = versionsReport{text.Raw(file.Path), orNull(file.Base), orNull(file.Mine), orNull(file.Theirs)}
	}
	inv.result(report, func() { inv.printConflict(entry, files) })
	return nil
}

func orNull(content []byte) *text.Raw {
	if content == nil {
		return nil
	}
	return new(text.Raw(content))
}

func (p *printer) printConflict(entry app.Conflict, files []conflicts.File) {
	p.line("conflict %s, queued %s: %s", text.Line(entry.ID), ago(entry.CreatedAt), text.Line(cmp.Or(entry.Cause, entry.Kind)))
	if entry.Message != "" {
		p.line("message: %s", text.Block(strings.TrimSpace(entry.Message)))
	}
	for _, file := range files {
		p.printChange(file.Path, conflicts.Mine, entry.Agent, file.Base, file.Mine)
		p.printChange(file.Path, conflicts.Theirs, entry.TheirsAgent, file.Base, file.Theirs)
	}
	if entry.ResolvedAt.IsZero() {
		p.line("\nTo settle it, run: syncline conflicts resolve %s --mine (or --theirs)", text.Arg(entry.ID))
	} else {
		p.line("\nResolved %s: %s", ago(entry.ResolvedAt), text.Line(entry.Resolution))
	}
}

func (p *printer) printChange(path string, side conflicts.Side, agent string, base, changed []byte) {
	who := string(side)
	if agent != "" {
		who += " (" + text.Line(agent) + ")"
	}
	verb, detailed := describeChange(base, changed)
	p.line("\n%s %s %s", p.paint(cyan, who), verb, text.Line(path))
	if !detailed {
		return
	}
	_, hunks, _ := strings.Cut(udiff.Unified("base", "side", string(base), string(changed)), "+++ side\n")
	for line := range strings.Lines(text.Block(hunks)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "+"):
			line = p.paint(green, line)
		case strings.HasPrefix(line, "-"):
			line = p.paint(red, line)
		}
		p.line("%s", line)
	}
}

func describeChange(base, changed []byte) (verb string, hasDiff bool) {
	switch {
	case base == nil && changed == nil:
		return "does not have", false
	case changed == nil:
		return "deleted", false
	case base == nil:
		verb = "added"
	case bytes.Equal(base, changed):
		return "kept the content of", false
	default:
		verb = "changed"
	}
	if bytes.IndexByte(base, 0) >= 0 || bytes.IndexByte(changed, 0) >= 0 {
		return fmt.Sprintf("%s the binary file (%s)", verb, text.Count(len(changed), "byte")), false
	}
	return verb, true
}
