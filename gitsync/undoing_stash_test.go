package gitsync

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/internal/testing/testrepo"
)

func TestAPoppedEditThatIsReworkedUndoesNothing(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil)})
	b.set(`commit = "manual"`)
	b.Write("m.go", numbered(lines{2: "mine"}))
	a.publish("m.go", numbered(lines{1: "theirs"}))
	require.Len(t, b.sync().Conflicts, 1)
	b.Git("stash", "-q")
	b.sync()
	b.Git("stash", "pop", "-q")
	b.Write("m.go", numbered(lines{2: "reworked"}))
	require.Len(t, b.syncWith(Request{Message: "Popped"}).Conflicts, 1)
	require.Equal(t, numbered(lines{1: "theirs"}), remote.Show("m.go"))
}

func TestAPoppedSideWhoseClashingLineIsReworkedUndoesNothing(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil)})
	b.Write("m.go", numbered(lines{1: "mine", 2: "also mine"}))
	a.publish("m.go", numbered(lines{2: "theirs"}))
	require.Len(t, b.sync().Conflicts, 1)
	b.Git("stash", "-q")
	b.sync()
	b.Git("stash", "pop", "-q")
	b.Write("m.go", numbered(lines{1: "mine", 2: "reworked"}))
	require.Len(t, b.sync().Conflicts, 1)
	require.Equal(t, numbered(lines{2: "theirs"}), remote.Show("m.go"))
}

func TestAStashUndoesNoResolutionFromElsewhere(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil)})
	entry := clash(a, b)
	require.NoError(t, a.decide(Resolution{ID: entry.ID, Side: "both"}))
	resolved := remote.Show("m.go")
	b.Git("stash", "-q")
	converge(t, remote, b, a)
	require.Equal(t, resolved, remote.Show("m.go"))
}

func TestAPopBringsOurSideBackToAnEntryThatStayedOpen(t *testing.T) {
	remote, a, b := pair(t, files{"x": "x = 1\n"})
	a.publish("x", "x = 2\n")
	b.WriteAll(files{"x": "x = 3\n", ".env": "KEY=1\n"})
	b.Commit("Work")
	b.sync()
	b.Git("stash", "-q")
	b.sync()
	b.Git("stash", "pop", "-q")
	b.Remove(".env")
	require.Len(t, b.sync().Conflicts, 1)
	require.Equal(t, "x = 3\nx = 2\n", b.Read("x")+remote.Show("x"))
}

func TestAStashDecidesNoConflict(t *testing.T) {
	for _, mode := range []string{"auto", "manual"} {
		t.Run(mode, func(t *testing.T) {
			remote, a, b := pair(t, files{"m.go": numbered(nil)})
			b.set(`commit = "` + mode + `"`)
			clash(a, b)
			b.Git("stash", "-q")
			b.sync()
			later := numbered(lines{1: "from a", 3: "later", 5: "also a"})
			a.publish("m.go", later)
			b.age(time.Hour)
			b.sync()
			b.Write("m.go", numbered(lines{1: "from b", 3: "later", 9: "also b"})) // What a pop would merge.
			require.Len(t, b.syncWith(Request{Message: "Popped"}).Conflicts, 1)
			require.Equal(t, later, remote.Show("m.go"))
		})
	}
}

func TestAStashDecidesNoConflictOverADeletion(t *testing.T) {
	remote, a, b := pair(t, files{"n.md": "n\n"})
	a.publish("n.md", "n\ntheirs\n")
	b.Remove("n.md")
	require.Len(t, b.sync().Conflicts, 1)
	b.Git("stash", "-q")
	b.sync()
	b.Git("stash", "pop", "-q")
	require.Len(t, b.sync().Conflicts, 1)
	require.Equal(t, "n\ntheirs\n", remote.Show("n.md"))
}

func TestAStashOfFilesThatAResetLeftBehindUndoesNothing(t *testing.T) {
	for _, first := range []string{"stash", "sync"} {
		t.Run(first, func(t *testing.T) {
			remote, a, b := pair(t, files{"n.md": "n\n", "m.go": numbered(nil)})
			b.sync()
			b.Remove("n.md")
			a.WriteAll(files{"n.md": "n\ntheirs\n", "m.go": numbered(lines{1: "theirs"}), "new": "new\n"})
			a.sync()
			b.Git("fetch", "-q")
			b.Git("reset", "-q", "--soft", "origin/main")
			if first == "sync" {
				b.sync()
			}
			b.Git("stash", "-q")
			b.sync()
			b.age(time.Hour)
			b.Git("stash", "pop", "-q")
			require.Len(t, b.sync().Conflicts, 1)
			require.Equal(t, []string{"m.go", "n.md", "new"}, remote.Tracked())
			require.Equal(t, numbered(lines{1: "theirs"})+"n\ntheirs\n", remote.Show("m.go")+remote.Show("n.md"))
		})
	}
}

// Nothing in such a file shows that it came from the stash.
func TestAPoppedSideOfWhichNothingIsLeftUndoesNothing(t *testing.T) {
	theirs := numbered(lines{2: "theirs"})
	stashed := func(t *testing.T) (*testrepo.Repo, *clone) {
		remote, a, b := pair(t, files{"m.go": numbered(nil)})
		b.Write("m.go", numbered(lines{2: "mine"}))
		a.publish("m.go", theirs)
		require.Len(t, b.sync().Conflicts, 1)
		b.Git("stash", "-q")
		require.Empty(t, b.sync().Conflicts)
		return remote, b
	}
	for name, change := range map[string]func(*clone){
		"reworked":  func(b *clone) { b.Write("m.go", numbered(lines{2: "reworked"})) },
		"committed": func(b *clone) { b.Write("m.go", numbered(lines{2: "reworked"})); b.Commit("Rework") },
		"deleted":   func(b *clone) { b.Remove("m.go") },
	} {
		t.Run(name+" after a pop", func(t *testing.T) {
			remote, b := stashed(t)
			b.Git("stash", "pop", "-q")
			change(b)
			require.Len(t, b.sync().Conflicts, 1)
			require.Equal(t, theirs, remote.Show("m.go"))
		})
		t.Run(name+" beside the stash", func(t *testing.T) {
			_, b := stashed(t)
			change(b)
			require.Empty(t, b.sync().Conflicts)
		})
		t.Run(name+" long after a drop", func(t *testing.T) {
			remote, b := stashed(t)
			b.Git("stash", "drop", "-q")
			b.publish("m.go", numbered(lines{2: "theirs", 9: "more"}))
			require.Contains(t, remote.Show("m.go"), "more")
			change(b)
			require.Empty(t, b.sync().Conflicts)
		})
	}
}

func TestACommitOfAPoppedSideUndoesNoResolutionFromElsewhere(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil), "n.md": "n\n"})
	a.publish("m.go", numbered(lines{2: "theirs"}))
	b.WriteAll(files{"m.go": numbered(lines{2: "mine"}), "n.md": "n\nmine\n"})
	b.Commit("Both")
	require.NoError(t, a.decide(Resolution{ID: b.sync().Conflicts[0].ID, Side: "mine"}))
	a.publish("m.go", numbered(lines{2: "mine", 9: "theirs"}))

	b.queued(false) // The entry is now seen to be resolved, and stays open until the branch shows how.
	online := offline(t, remote)
	b.Git("stash", "-q")
	result, _ := b.w.Sync(t.Context(), Request{})
	require.Len(t, result.Conflicts, 1)
	b.Git("stash", "pop", "-q")
	b.Write("m.go", numbered(lines{2: "mine", 9: "clash"}))
	b.Commit("Popped")
	online()

	require.Len(t, b.sync().Conflicts, 1)
	require.Equal(t, numbered(lines{2: "mine", 9: "theirs"})+"n\nmine\n", remote.Show("m.go")+remote.Show("n.md"))
}
