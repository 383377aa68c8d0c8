package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"syncline/conflicts"
	"syncline/internal/app"
	"syncline/internal/text"
)

func newConflicts(inv *invocation) *cobra.Command {
	cmd := newConflictsList(inv)
	cmd.Use, cmd.Short, cmd.Args = "conflicts", "List, show and resolve queued changes", cobra.NoArgs
	cmd.Long = `A change that clashes with the shared branch is queued while all else flows. The
shared branch keeps their version and your working file keeps yours, with no
markers. "Mine" is always the queued change, and "theirs" the shared branch's.`
	cmd.Example = `  syncline conflicts
  syncline conflicts show plan.md
  syncline conflicts resolve plan.md --mine`
	cmd.AddCommand(newConflictsList(inv), newConflictsShow(inv), newConflictsResolve(inv))
	return cmd
}

type listOptions struct{ all bool }

func newConflictsList(inv *invocation) *cobra.Command {
	var options listOptions
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the open entries",
		Example: `  syncline conflicts list --all --json`,
		Args:    noArgs,
		RunE:    inv.inWorkspace(func(ctx context.Context, a *app.App, _ []string) error { return runConflictsList(ctx, inv, a, options) }),
	}
	cmd.Flags().BoolVar(&options.all, "all", false, "list resolved entries too")
	return cmd
}

func runConflictsList(ctx context.Context, inv *invocation, a *app.App, options listOptions) error {
	entries, err := a.Conflicts(ctx, options.all)
	if err != nil {
		return err
	}
	inv.result(struct {
		Conflicts []app.Conflict `json:"conflicts"`
	}{entries}, func() { inv.printConflicts(entries) })
	return nil
}

func (p *printer) printConflicts(entries []app.Conflict) {
	if len(entries) == 0 {
		p.line("nothing is queued")
		return
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tKIND\tMINE\tTHEIRS\tSTATE\tPATHS")
	for _, c := range entries {
		state := "queued " + ago(c.CreatedAt)
		if !c.ResolvedAt.IsZero() {
			state = "resolved: " + c.Resolution
		}
		for _, cell := range []string{c.ID, c.Kind, c.Agent, c.TheirsAgent, state} {
			_, _ = fmt.Fprintf(table, "%s\t", text.Line(cell))
		}
		_, _ = fmt.Fprintln(table, somePaths(c.Paths))
	}
	_ = table.Flush()
	p.write(out.String())
	p.line("To see one, run: syncline conflicts show ID")
}

type resolveOptions struct{ mine, theirs bool }

func newConflictsResolve(inv *invocation) *cobra.Command {
	var options resolveOptions
	cmd := &cobra.Command{
		Use:   "resolve ID --mine|--theirs",
		Short: "Pick a side, and publish the result",
		Long: `Pick a side in the clashing parts of an entry, and publish the result. Both
sides' other edits are kept. An ID may be a unique prefix, or the path.`,
		Example: `  syncline conflicts resolve plan.md --mine
  syncline conflicts resolve 3fa9 --theirs`,
		Args: cobra.MatchAll(oneEntry, func(*cobra.Command, []string) error {
			if options.mine == options.theirs {
				return errors.New("give either --mine or --theirs")
			}
			return nil
		}),
		RunE: inv.inWorkspace(func(ctx context.Context, a *app.App, args []string) error {
			return runConflictsResolve(ctx, inv, a, args[0], options)
		}),
	}
	cmd.Flags().BoolVar(&options.mine, "mine", false, "the queued change wins where the two clash")
	cmd.Flags().BoolVar(&options.theirs, "theirs", false, "the shared branch wins where the two clash")
	return cmd
}

func runConflictsResolve(ctx context.Context, inv *invocation, a *app.App, name string, options resolveOptions) error {
	side := conflicts.Theirs
	if options.mine {
		side = conflicts.Mine
	}
	resolved, err := a.Resolve(ctx, name, side)
	inv.warn(resolved.Warnings)
	if err != nil {
		return err
	}
	inv.result(resolved, func() {
		inv.line("resolved %s with %s", somePaths(resolved.Paths), side)
		inv.printSteps(resolved.SyncReport, false)
		inv.printProblems(resolved.Held, resolved.Conflicts)
	})
	if !resolved.Settled() {
		return errUnsettled
	}
	return nil
}

func oneEntry(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one entry, by its ID or its path")
	}
	return nil
}
