package gitsync

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/state"
	"syncline/internal/testing/testrepo"
	"syncline/internal/workspace/life"
)

// age makes all that has arrived older.
func (c *clone) age(by time.Duration) {
	s, err := state.Open(c.w.ws)
	require.NoError(c.t, err)
	for _, run := range s.Updates {
		for i := range run {
			run[i].At = run[i].At.Add(-by)
		}
	}
	for i, sweep := range s.Sweeps {
		s.Sweeps[i].At, s.Sweeps[i].Until = sweep.At.Add(-by), sweep.Until.Add(-by)
	}
	require.NoError(c.t, s.Save(state.Settled))
}

func requireTold(t *testing.T, warnings []string, want bool, words string) {
	t.Helper()
	require.Equal(t, want, strings.Contains(strings.Join(warnings, "\n"), words), "%q", warnings)
}

func TestWhatASaveAMinuteAfterAnUpdateComesTo(t *testing.T) {
	const code = "func a() {\n\treturn nil\n}\n\n// 1\n// 2\n// 3\n"
	for name, c := range map[string]struct {
		path, settings   string
		versions         []string // the first is read, and the others arrive
		saved, published string   // "" is as saved
	}{
		"an edit of its own": {"m.go", "", []string{numbered(nil), numbered(lines{1: "theirs"})}, numbered(lines{9: "mine"}), numbered(lines{1: "theirs", 9: "mine"})},
		"two updates of one line": {"m.go", "", []string{numbered(nil), numbered(lines{1: "one"}), numbered(lines{1: "two"})},
			numbered(lines{9: "mine"}), numbered(lines{1: "two", 9: "mine"})},
		"lines that both add": {"m.go", "", []string{code, "func b() {\n\treturn nil\n}\n" + code},
			code + "func c() {\n\treturn nil\n}\n", "func b() {\n\treturn nil\n}\n" + code + "func c() {\n\treturn nil\n}\n"},
		"one more entry": {"log.md", "", []string{"- note from x\n", "- note from x\n- note from a\n"},
			"- note from x\n- note from b\n", "- note from x\n- note from a\n- note from b\n"},
		"an export on one line": {"t.json", "", []string{`{"a":1,"b":1}`, `{"a":2,"b":1}`}, `{"a":1,"b":2}`, `{"a":2,"b":2}`},
		"another field of the record": {"t.jsonl", "", []string{`{"id":1,"s":"open","p":1}` + "\n", `{"id":1,"s":"done","p":1}` + "\n"},
			`{"id":1,"s":"open","p":2}` + "\n", `{"id":1,"s":"done","p":2}` + "\n"},
		"the same lines in other records": {"t.yaml", "", []string{"a:\n  s: open\nb:\n  s: open\n", "a:\n  s: done\nb:\n  s: open\n"},
			"a:\n  s: open\nb:\n  s: done\n", "a:\n  s: done\nb:\n  s: done\n"},
		"a corrected line":              {"n.md", "", []string{"Plan\n", "Plan\nWe ship on Mondya\n"}, "Plan\nWe ship on Tuesday\n", ""},
		"a corrected value":             {"t.json", "", []string{`{"a":1}`, `{"a":1,"b":2}`}, `{"a":1,"b":3}`, ""},
		"a part of an update":           {"m.go", "", []string{numbered(nil), numbered(lines{1: "x", 2: "y"})}, numbered(lines{1: "x", 9: "mine"}), ""},
		"only a removal":                {"n.md", "", []string{"Plan\n", "Plan\ntheirs\n"}, "Plan\n\n", ""},
		"past a stale_save that is set": {"m.go", `stale_save = "10s"`, []string{numbered(nil), numbered(lines{1: "theirs"})}, numbered(lines{9: "mine"}), ""},
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, b := pair(t, files{c.path: c.versions[0]})
			b.set(c.settings)
			for _, version := range c.versions[1:] {
				a.publish(c.path, version)
				b.sync()
			}
			b.age(time.Minute)
			b.sync()
			result := b.publish(c.path, c.saved)
			requireTold(t, result.Warnings, c.published != "", "stale")
			if c.published == "" {
				c.published = c.saved
			}
			require.Equal(t, []string{c.published, c.published}, []string{remote.Show(c.path), b.Read(c.path)})
		})
	}
}

func TestAStaleFileKeepsTheUpdateHoweverItIsHandedIn(t *testing.T) {
	for name, handIn := range map[string]func(b *clone){
		"saved":   func(*clone) {},
		"staged":  func(b *clone) { b.Git("add", "log.md") },
		"amended": func(b *clone) { b.Git("commit", "-qa", "--amend", "-m", "Amended") },
		"committed twice": func(b *clone) {
			b.Commit("Stale")
			b.Write("other", "o\n")
			b.Commit("More")
		},
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, b := pair(t, files{"log.md": "start\n"})
			a.publish("log.md", "start\ntheirs\n")
			b.sync()
			b.publish("log.md", "start\ntheirs\nsmall\n")
			b.Write("log.md", "start\nsmall\nown\n")
			handIn(b)
			requireTold(t, b.sync().Warnings, true, "stale")
			require.Equal(t, "start\ntheirs\nsmall\nown\n", remote.Show("log.md"))
			converge(t, remote, b, a)
		})
	}
}

func TestUndoingAgainAfterBeingToldGoesOutAndItsAuthorHears(t *testing.T) {
	for name, saved := range map[string]string{"merged": numbered(lines{9: "mine"}), "bare": numbered(nil), "clashing": numbered(lines{2: "mine"})} {
		t.Run(name, func(t *testing.T) {
			remote, a, b := pair(t, files{"m.go": numbered(nil)})
			a.publish("m.go", numbered(lines{1: "theirs"}))
			b.sync()
			requireTold(t, b.publish("m.go", saved).Warnings, true, "stale")
			require.Empty(t, b.sync().Warnings)
			requireTold(t, b.status().Warnings, true, "stale")
			requireTold(t, a.sync().Warnings, false, "took back")
			require.Contains(t, remote.Show("m.go"), "theirs")

			require.Empty(t, b.publish("m.go", saved).Conflicts)
			require.Equal(t, saved, remote.Show("m.go"))
			require.Empty(t, b.status().Warnings)
			requireTold(t, a.sync().Warnings, true, "took back your change to m.go")
		})
	}
}

func TestAnEditorThatNobodyToldKeepsUndoingNothing(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil)})
	a.publish("m.go", numbered(lines{1: "theirs"}))
	b.sync()
	for _, own := range []string{"first", "second"} {
		b.Write("m.go", numbered(lines{9: own}))
		b.syncWith(Request{Unattended: true})
		require.Equal(t, numbered(lines{1: "theirs", 9: own}), remote.Show("m.go"))
	}
}

func TestAReadThatAHookSawDecides(t *testing.T) {
	for _, readAgain := range []bool{false, true} {
		t.Run(fmt.Sprint("read again: ", readAgain), func(t *testing.T) {
			remote, a, b := pair(t, files{"m.go": numbered(nil)})
			read := func() { require.NoError(t, life.NoteReads(t.Context(), b.w.ws, "agent", []string{"m.go"})) }
			read()
			a.publish("m.go", numbered(lines{1: "theirs"}))
			b.sync()
			saved := numbered(lines{1: "mine"}) // By content, a deliberate edit.
			if readAgain {
				read()
				saved = numbered(lines{9: "mine"}) // By content, stale.
			}
			b.Write("m.go", saved)
			later := time.Now().Add(time.Second)
			require.NoError(t, os.Chtimes(b.Path("m.go"), later, later))
			require.NoError(t, life.FinishEdit(t.Context(), b.w.ws, "agent", []string{"m.go"}))
			read()
			require.Equal(t, readAgain, len(b.sync().Conflicts) == 0)
			require.Equal(t, readAgain, remote.Show("m.go") == saved)
		})
	}
}

func TestAResetOverOthersWorkUndoesNone(t *testing.T) {
	for _, then := range []string{"--soft", "--mixed", "--soft, commit", "--mixed, commit", "--soft, pull, commit"} {
		t.Run(then, func(t *testing.T) {
			remote, a, b := pair(t, files{"m.go": numbered(nil), "n.md": "n\n", "gone": "g\n"})
			b.Write("m.go", numbered(lines{9: "mine"}))
			b.Commit("Work")
			a.Remove("gone")
			a.WriteAll(files{"m.go": numbered(lines{1: "theirs"}), "n.md": "n\ntheirs\n", "new": "new\n"})
			a.sync()
			b.Git("fetch", "-q")
			b.Git("reset", "-q", strings.Split(then, ",")[0], "origin/main")
			if strings.Contains(then, "pull") {
				_, err := b.w.Pull(t.Context(), "")
				require.NoError(t, err)
			}
			if strings.Contains(then, "commit") {
				b.Commit("Squashed")
			}
			requireTold(t, b.sync().Warnings, true, "stale")
			converge(t, remote, b, a)
			require.Equal(t, []string{"m.go", "n.md", "new"}, remote.Tracked())
			require.Equal(t, numbered(lines{1: "theirs", 9: "mine"})+"n\ntheirs\n", remote.Show("m.go")+remote.Show("n.md"))
		})
	}
}

func TestEditsMadeBeforeAResetUndoNothing(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil), "x": "x = 1\n"})
	b.Rename("m.go", "moved.go")
	b.Write("x", "x = 3\n")
	a.Write("x", "x = 2\n")
	a.publish("m.go", numbered(lines{1: "theirs"}))
	b.Git("fetch", "-q")
	b.Git("reset", "-q", "origin/main")
	require.Len(t, b.sync().Conflicts, 1)
	require.Equal(t, numbered(lines{1: "theirs"})+"x = 2\n", remote.Show("moved.go")+remote.Show("x"))
}

func TestAResetAfterAKilledPassUndoesNothing(t *testing.T) {
	remote, a, b := pair(t, files{"n.md": "n\n"})
	b.Write("own", "o\n")
	require.Equal(t, state.Pushed, b.crashAfter(3))
	a.publish("n.md", "n\ntheirs\n")
	b.Git("fetch", "-q")
	b.Git("reset", "-q", "--soft", "origin/main")
	b.Commit("Squashed")
	converge(t, remote, b, a)
	require.Equal(t, "n\ntheirs\no\n", remote.Show("n.md")+remote.Show("own"))
}

func TestAQueuedFileIsStillFollowedAfterAKilledPassAndAReset(t *testing.T) {
	remote, a, b := pair(t, files{"x": "x = 1\n"})
	a.publish("x", "x = 2\n")
	b.WriteAll(files{"x": "x = 3\n", ".env": "KEY=1\n"})
	b.Commit("Work")
	require.Equal(t, state.IndexWritten, b.crashAfter(4))
	b.Git("reset", "-q", "--soft", "HEAD~")
	require.Len(t, b.sync().Conflicts, 1)
	b.Remove(".env")
	require.NoError(t, b.decide(Resolution{ID: b.sync().Conflicts[0].ID, Side: "mine"}))
	require.Equal(t, []string{"x"}, remote.Tracked())
}

func TestAFileStillLagsAfterAReset(t *testing.T) {
	for _, how := range []string{"--soft origin/main", "--soft HEAD~", "--mixed HEAD~"} {
		t.Run(how, func(t *testing.T) {
			remote, a, b := pair(t, files{"m.go": numbered(nil)})
			b.set(`commit = "manual"`)
			b.Write("m.go", numbered(lines{1: "mine"}))
			for _, line := range []int{5, 7} {
				a.publish("m.go", numbered(lines{1: "theirs", 3: "also", line: "later"}))
				require.Len(t, b.sync().Conflicts, 1)
			}
			a.publish("m.go", numbered(lines{1: "theirs", 3: "also", 9: "last"}))
			b.Git("fetch", "-q")
			b.Git(strings.Fields("reset -q " + how)...)
			b.sync()
			b.Git("reset", "-q")
			b.age(time.Hour)
			queued := b.syncWith(Request{Message: "Mine"}).Conflicts
			require.Len(t, queued, 1)
			require.NoError(t, b.decide(Resolution{ID: queued[0].ID, Side: "mine"}))
			require.Equal(t, numbered(lines{1: "mine", 3: "also", 9: "last"}), remote.Show("m.go"))
		})
	}
}

func TestASaveThatLagsBehindAQueuedCommitUndoesNothing(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil)})
	b.WriteAll(files{"m.go": numbered(lines{9: "mine"}), ".env": "KEY=1\n"})
	b.Commit("Held")
	a.publish("m.go", numbered(lines{1: "theirs"}))
	b.once(state.IndexWritten, func() { b.Write("m.go", numbered(lines{2: "raced", 9: "mine"})) })
	b.sync()
	a.publish("m.go", numbered(lines{1: "theirs", 9: "clash"}))
	b.Remove(".env")
	require.NoError(t, b.decide(Resolution{ID: b.sync().Conflicts[0].ID, Side: "both"}))
	for _, line := range []string{"theirs", "raced", "mine", "clash"} {
		require.Contains(t, remote.Show("m.go"), line)
	}
}

func TestAQueuedDeletionDoesNotConfirmItself(t *testing.T) {
	remote, a, b := pair(t, files{"n.md": "n\n"})
	b.sync()
	b.Remove("n.md")
	a.publish("n.md", "n\ntheirs\n")
	b.Git("fetch", "-q")
	b.Git("reset", "-q", "origin/main")
	for range 2 {
		require.Len(t, b.sync().Conflicts, 1)
	}
	require.Equal(t, "n\ntheirs\n", remote.Show("n.md"))
}

func TestAFileCreatedBeforeAResetReplacesNoOther(t *testing.T) {
	for _, how := range []string{"--soft", "--mixed"} {
		t.Run(how, func(t *testing.T) {
			remote, a, b := pair(t, files{"seed": "s\n"})
			b.Write("x", "x = 3\n")
			a.publish("x", "x = 2\n")
			b.Git("fetch", "-q")
			b.Git("reset", "-q", how, "origin/main")
			b.Commit("Squashed")
			require.Len(t, b.sync().Conflicts, 1)
			require.Equal(t, "x = 2\n", remote.Show("x"))
		})
	}
}

func TestWhatPlainGitPulledIsRememberedAndMayBeEdited(t *testing.T) {
	for _, command := range []string{"pull -q --ff-only", "reset -q --hard origin/main"} {
		t.Run(command, func(t *testing.T) {
			remote, a, b := pair(t, files{"m.go": numbered(nil), "x": "x = 1\n"})
			b.sync()
			a.Write("x", "x = 2\n")
			a.publish("m.go", numbered(lines{1: "theirs"}))
			b.Git("fetch", "-q")
			b.Git(strings.Fields(command)...)
			b.Write("x", "x = 3\n")
			b.publish("m.go", numbered(lines{9: "mine"}))
			require.Equal(t, numbered(lines{1: "theirs", 9: "mine"})+"x = 3\n", remote.Show("m.go")+remote.Show("x"))
		})
	}
}

func TestAmendingTheFirstCommitMakesAFollowUp(t *testing.T) {
	remote, a, b := pair(t, files{"n.md": "n\n"})
	a.publish("theirs", "t\n")
	b.Write("n.md", "fixed\n")
	b.Git("commit", "-qa", "--amend", "-m", "Fixed")
	converge(t, remote, b, a)
	require.Equal(t, "fixed\nt\n", remote.Show("n.md")+remote.Show("theirs"))
}

func TestALargePullIsRememberedByItsCommits(t *testing.T) {
	before, after := files{}, files{}
	for i := range 120 {
		before[fmt.Sprint(i)], after[fmt.Sprint(i)] = numbered(nil), numbered(lines{1: "theirs"})
	}
	remote, a, b := pair(t, before)
	a.WriteAll(after)
	a.sync()
	b.sync()
	b.age(time.Minute)
	b.sync()
	s, err := state.Open(b.w.ws)
	require.NoError(t, err)
	require.Empty(t, s.Updates)
	b.publish("7", numbered(lines{9: "mine"}))
	require.Equal(t, numbered(lines{1: "theirs", 9: "mine"}), remote.Show("7"))
}

func TestASubmodulesOldCheckoutUndoesNoPull(t *testing.T) {
	remote, a, b := pair(t, files{"n.md": "n\n"})
	library := testrepo.NewRemote(t, files{"v": "1\n"})
	a.Git("submodule", "add", "-q", library.Dir, "lib")
	a.sync()
	b.sync()
	b.Git("submodule", "update", "-q", "--init")
	old := a.Git("rev-parse", "HEAD:lib")
	a.Git("-C", "lib", "commit", "-q", "--allow-empty", "-m", "Newer")
	a.Git("-C", "lib", "push", "-q", "origin", "HEAD:main")
	a.Git("add", "lib")
	a.sync()
	b.sync()
	b.age(time.Hour)
	b.Write("n.md", "edited\n")
	b.Commit("Edit")
	requireTold(t, b.sync().Warnings, true, "git submodule update")
	require.Equal(t, a.Git("rev-parse", "HEAD:lib")+"edited\n", remote.Git("rev-parse", "HEAD:lib")+remote.Show("n.md"))

	b.Git("submodule", "update", "-q")
	b.Git("-C", "lib", "checkout", "-q", old)
	b.Commit("Go back")
	b.sync()
	require.Equal(t, old, remote.Git("rev-parse", "HEAD:lib"))
}

func TestALargeUpdateMayBeLaidOutAnew(t *testing.T) {
	block := func(prefix string) (text string) {
		for i := range 30 {
			text += fmt.Sprintf("%sstep(%d)\n", prefix, i)
		}
		return text
	}
	for name, saved := range map[string]string{"indented": "start()\nwith lock:\n" + block("    "), "commented out": "start()\n" + block("# ")} {
		t.Run(name, func(t *testing.T) {
			remote, a, b := pair(t, files{"m.py": "start()\n"})
			a.publish("m.py", "start()\n"+block(""))
			b.sync()
			require.Empty(t, b.publish("m.py", saved).Warnings)
			require.Equal(t, saved, remote.Show("m.py"))
		})
	}
}

func TestSavingAgainGoesOutWhenTheMergeKeptNothingOfTheFirstSave(t *testing.T) {
	const head, body = "package p\n\n", "\nfunc A() { fmt.Println() }\n"
	remote, a, b := pair(t, files{"p.go": head + "import (\n\t\"fmt\"\n)\n" + body})
	theirs := head + "import (\n\t\"fmt\"\n\t\"os\"\n)\n" + body + "\nfunc B() { os.Exit(1) }\n"
	a.publish("p.go", theirs)
	b.sync()
	mine := head + "import \"fmt\"\n" + body
	b.publish("p.go", mine)
	require.Equal(t, theirs, remote.Show("p.go"))
	require.Empty(t, b.publish("p.go", mine).Conflicts)
	require.Equal(t, mine, remote.Show("p.go"))
}
