package gitsync

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A pass asks git about attributes only where it sees a source of them.
func TestAttributesCountWhereverGitReadsThem(t *testing.T) {
	t.Parallel()
	const rule = "*.up filter=upper\n"
	for name, place := range map[string]func(a *clone){
		"above the file": func(a *clone) { a.Write("d/.gitattributes", rule) },
		"info":           func(a *clone) { a.Write(".git/info/attributes", rule) },
		"configured": func(a *clone) {
			a.Write(".git/rules", rule)
			a.Git("config", "core.attributesFile", a.Path(".git/rules"))
		},
		"only in the index": func(a *clone) {
			a.publish("d/.gitattributes", rule)
			a.Remove("d/.gitattributes")
		},
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, _ := pair(t, files{"seed": "s\n"})
			a.Git("config", "filter.upper.clean", "tr a-z A-Z")
			place(a)
			a.Write("d/e/x.up", "quiet\n")
			a.Git("add", "d/e/x.up")
			stored := a.Git("rev-parse", ":d/e/x.up")
			a.Git("rm", "-q", "--cached", "d/e/x.up")
			a.syncWith(Request{Paths: []string{"d/e/x.up"}})
			require.Equal(t, stored, remote.Git("rev-parse", "HEAD:d/e/x.up"))
			require.Equal(t, "QUIET\n", remote.Show("d/e/x.up"))
		})
	}
}
