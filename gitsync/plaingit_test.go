package gitsync

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/snapshot"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/testing/testrepo"
)

func TestManualModePublishesOnlyCommits(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil)})
	b.set(`commit = "manual"`)
	b.Write("first.go", "1\n")
	b.Git("add", "first.go")
	b.Git("commit", "-q", "-m", "First", "--author", "Writer <writer@example.invalid>")
	b.Git("commit", "-q", "--allow-empty", "-m", "Marker")
	b.Write("m.go", numbered(lines{9: "uncommitted"}))
	a.publish("m.go", numbered(lines{1: "from a"}))

	require.Empty(t, b.sync().Committed)

	require.Equal(t, "Test Marker\nWriter First", remote.Git("log", "-2", "--format=%an %s"))
	require.Equal(t, numbered(lines{1: "from a"}), remote.Show("m.go"))
	require.Equal(t, numbered(lines{1: "from a", 9: "uncommitted"}), b.Read("m.go"))
	require.Equal(t, " M m.go", b.Status())

	b.syncWith(Request{Message: "Finish"})
	require.Equal(t, "Finish", remote.Git("log", "-1", "--format=%s"))
	converge(t, remote, a, b)
}

func TestTheCommitThatClosesAnUncommittedClashNamesWhoMadeIt(t *testing.T) {
	_, a, b := pair(t, files{"m.go": numbered(nil)})
	b.set(`commit = "manual"`)
	b.Write("m.go", numbered(lines{1: "from b"}))
	a.publish("m.go", numbered(lines{1: "from a"}))
	open := b.sync().Conflicts
	require.Len(t, open, 1)

	b.Write("m.go", numbered(lines{9: "from b"}))
	require.Empty(t, b.syncWith(Request{Message: "Move it", Agent: "writer"}).Conflicts)

	require.ErrorContains(t, b.decide(Resolution{ID: open[0].ID, Side: "mine"}), "by writer (committed)")
}

func TestACommitThatNeedsNoRebaseKeepsItsName(t *testing.T) {
	remote, a, _ := pair(t, files{"a": "a\n"})
	a.Write("a", "2\n")
	a.Commit("Deliberate")
	head := a.Head()
	a.sync()
	require.Equal(t, head, remote.Head())
}

func TestPartlyStagedWorkAndStashAreLeftAlone(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil), "other": "1\n"})
	b.Write("other", "stashed\n")
	b.Git("stash", "-q")
	b.Write("m.go", numbered(lines{1: "staged"}))
	b.Git("add", "m.go")
	b.Write("m.go", numbered(lines{1: "staged", 9: "unstaged"}))
	look := func() []string { return []string{b.Git("diff", "--cached"), b.Git("diff"), b.Git("stash", "list")} }
	before := look()

	a.publish("theirs", "t\n")
	require.Equal(t, []string{"other"}, b.publish("other", "2\n").Committed)
	require.Equal(t, before, look())

	a.publish("m.go", numbered(lines{5: "from a"}))
	b.sync()
	require.Equal(t, numbered(lines{1: "staged", 5: "from a"}), b.Git("show", ":m.go")+"\n")
	require.Equal(t, numbered(lines{1: "staged", 5: "from a", 9: "unstaged"}), b.Read("m.go"))

	b.Git("restore", "--staged", "m.go")
	b.syncWith(Request{Watched: true})
	require.Equal(t, numbered(lines{1: "staged", 5: "from a", 9: "unstaged"}), remote.Show("m.go"))
}

func TestFullyStagedWorkIsTakenAtOnceOnlyWhenAsked(t *testing.T) {
	remote, a, _ := pair(t, files{"old": "o\n", "gone": "g\n", "local.cfg": "c\n"})
	a.Git("mv", "old", "new")
	a.Git("rm", "-q", "gone")
	a.Git("rm", "-q", "--cached", "local.cfg")
	a.Write(".git/info/exclude", "local.cfg\n")
	waiting := a.syncWith(Request{Unattended: true})
	require.Empty(t, waiting.Committed)
	require.WithinDuration(t, time.Now().Add(snapshot.StagedPatience), waiting.Again, 10*time.Second)

	a.sync()
	require.Equal(t, []string{"new"}, remote.Tracked())
	require.Empty(t, a.Status())
	require.Equal(t, "c\n", a.Read("local.cfg"))
}

func TestTheDaemonTakesStagedWorkOnceTheIndexIsStill(t *testing.T) {
	remote, a, _ := pair(t, files{"old": "o\n"})
	a.Git("mv", "old", "new")
	past := time.Now().Add(-2 * snapshot.StagedPatience)
	require.NoError(t, os.Chtimes(a.Path(".git/index"), past, past))
	a.syncWith(Request{Unattended: true})
	require.Equal(t, []string{"new"}, remote.Tracked())
}

func TestTheDaemonWaitsForACommitMessage(t *testing.T) {
	_, a, b := pair(t, files{"a": "a\n"})
	a.publish("a", "2\n")
	b.Write("b", "b\n")
	b.Git("add", "b")
	b.Write(".git/COMMIT_EDITMSG", "Being written\n")
	head := b.Head()
	b.fails(failure.Paused, Request{Unattended: true})
	require.Equal(t, head, b.Head())

	b.Git("commit", "-q", "-m", "Written")
	require.True(t, b.syncWith(Request{Unattended: true}).Pushed)
}

func TestNamedPathsAloneAreCommitted(t *testing.T) {
	remote, a, _ := pair(t, files{"other.txt": "1\n"})
	a.WriteAll(files{"other.txt": "2\n", "draft": "d\n", "mine.md": "m\n"})
	a.Git("add", "other.txt")
	a.syncWith(Request{Paths: []string{"mine.md"}})
	require.Equal(t, "mine.md", remote.Git("diff-tree", "--name-only", "--no-commit-id", "HEAD"))
	require.Equal(t, "M  other.txt\n?? draft", a.Status())
}

func TestGitsIndexLockIsRespected(t *testing.T) {
	remote, a, _ := pair(t, files{"a": "a\n"})
	tip := remote.Head()
	a.WriteAll(files{"a": "2\n", ".git/index.lock": "DIRC"})
	require.Contains(t, a.fails(failure.Paused, Request{}).Hint, "index.lock")
	require.Equal(t, "DIRC", a.Read(".git/index.lock"))
	require.Equal(t, tip, remote.Head())
}

func TestAnOpenGitOperationPauses(t *testing.T) {
	for _, operation := range []string{"merge", "cherry-pick", "rebase"} {
		for _, place := range []string{"clone", "worktree"} {
			t.Run(operation+" in a "+place, func(t *testing.T) {
				remote, a, b := pair(t, files{"m.go": "base\n"})
				if place == "worktree" {
					b = relativeWorktree(t, b)
				}
				branch := b.Git("branch", "--show-current")
				b.Git("switch", "-q", "-c", "topic")
				b.Write("m.go", "topic\n")
				b.Commit("Topic")
				b.Git("switch", "-q", branch)
				b.Write("m.go", "mine\n")
				b.Commit("Mine")
				_, err := b.TryGit(operation, "topic")
				require.Error(t, err)
				a.publish("a.md", "a\n")
				marked, tip := b.Read("m.go"), remote.Head()

				b.fails(failure.Paused, Request{})
				require.Contains(t, b.status().Reason, operation)
				require.Equal(t, []string{marked, tip, ""}, []string{b.Read("m.go"), remote.Head(), b.Read("a.md")})

				b.Write("m.go", "settled\n")
				b.Git("add", "m.go")
				b.Git("-c", "core.editor=true", operation, "--continue")
				require.Equal(t, StateOK, b.status().State)
				b.sync()
				require.Equal(t, "settled\na\n", remote.Show("m.go")+b.Read("a.md"))
				require.Contains(t, remote.Git("log", "--format=%s"), "Topic")
			})
		}
	}
}

// relativeWorktree adds a worktree that follows the shared branch, and whose .git file holds a relative path.
func relativeWorktree(t *testing.T, c *clone) *clone {
	t.Helper()
	linked := &testrepo.Repo{T: t, Dir: t.TempDir()}
	c.Git("worktree", "add", "-q", "--track", "-b", "work", linked.Dir, "origin/main")
	relative, err := filepath.Rel(linked.Dir, linked.Git("rev-parse", "--absolute-git-dir"))
	require.NoError(t, err)
	linked.Write(".git", "gitdir: "+relative+"\n")
	return open(t, linked)
}

func TestAnotherBranchIsNotPublished(t *testing.T) {
	remote, a, _ := pair(t, files{"a": "a\n"})
	for _, args := range [][]string{{"switch", "-q", "--detach"}, {"switch", "-q", "-c", "topic"}} {
		a.Git(args...)
		a.Append("private", "p\n")
		a.fails(failure.Paused, Request{})
		a.Commit("Private")
		a.Git("switch", "-q", "main")
		a.sync()
		require.Equal(t, []string{"a"}, remote.Tracked())
	}
}

func TestAFailedSwitchBackPausesOnlyUntilOneSucceeds(t *testing.T) {
	remote, a, _ := pair(t, files{"a": "a\n"})
	a.Git("switch", "-q", "-c", "topic")
	a.Write("private", "p\n")
	a.Commit("Private")
	a.WriteAll(files{"a": "2\n", ".git/index.lock": "DIRC"})
	_, err := a.TryGit("switch", "-")
	require.Error(t, err)
	require.NoError(t, os.Remove(a.Path(".git/index.lock")))
	require.Contains(t, a.fails(failure.Paused, Request{Unattended: true}).Hint, "git switch main")
	require.Equal(t, StatePaused, a.status().State)

	a.Git("switch", "-q", "-")
	require.Equal(t, StateOK, a.status().State)
	a.sync()
	require.Equal(t, []string{"a"}, remote.Tracked())
	require.Equal(t, "2\n", remote.Show("a"))
}

func TestPauseAndResume(t *testing.T) {
	remote, a, _ := pair(t, files{"a": "a\n"})
	require.NoError(t, a.w.Pause(t.Context()))
	a.Write("a", "2\n")
	a.fails(failure.Paused, Request{})
	require.NoError(t, a.w.Resume(t.Context(), false))
	require.Equal(t, StateOK, a.status().State)
	a.sync()
	require.Equal(t, "2\n", remote.Show("a"))
}

func TestAWorkspaceWithoutItsGitLeavesTheParentAlone(t *testing.T) {
	remote, parent, _ := pair(t, files{"a": "a\n"})
	parent.Git("clone", "-q", remote.Dir, "inner")
	inner := open(t, &testrepo.Repo{T: t, Dir: parent.Path("inner")})
	parent.Write("a", "dirty\n")
	inner.Remove(".git")
	head := parent.Head()
	inner.fails(failure.Repository, Request{})
	require.Equal(t, []string{head, head}, []string{parent.Head(), remote.Head()})
}

func TestAmendingAPublishedCommitMakesAFollowUp(t *testing.T) {
	remote, a, b := pair(t, files{"seed": "s\n"})
	a.WriteAll(files{"m.go": "typo\n", "stray": "x\n"})
	a.Commit("Add m")
	a.sync()
	published := remote.Head()
	b.publish("b", "b\n")
	a.Remove("stray")
	for _, content := range []string{"closer\n", "fixed\n"} {
		a.Write("m.go", content)
		a.Git("commit", "-q", "-a", "--amend", "-m", "Add m, fixed")
	}
	converge(t, remote, a, b)
	require.Equal(t, []string{"b", "m.go", "seed"}, remote.Tracked())
	require.Equal(t, "fixed\n", remote.Show("m.go"))
	require.Equal(t, published, remote.Git("rev-parse", "HEAD~2"))
}

func TestResettingTheBranchRevertsNothing(t *testing.T) {
	remote, a, _ := pair(t, files{"seed": "s\n"})
	a.publish("kept", "k\n")
	tip := remote.Head()
	for _, how := range []string{"--hard", "--mixed", "--soft"} {
		a.Git("reset", "-q", how, "HEAD~")
		converge(t, remote, a)
		require.Equal(t, tip, remote.Head(), how)
	}
}

func TestAPullsMergeKeepsItsResolution(t *testing.T) {
	remote, a, b := pair(t, files{"m.go": numbered(nil)})
	a.publish("m.go", numbered(lines{1: "from a"}))
	b.Write("m.go", numbered(lines{1: "from b"}))
	b.Commit("Mine")
	mine := b.Head()
	_, err := b.TryGit("pull", "--no-rebase")
	require.Error(t, err)
	b.Write("m.go", numbered(lines{1: "from both"}))
	b.Commit("Merge")
	a.publish("m.go", numbered(lines{1: "from a", 9: "later"}))

	require.Empty(t, b.sync().Conflicts)
	require.Equal(t, numbered(lines{1: "from both", 9: "later"}), remote.Show("m.go"))
	require.Equal(t, mine+" "+a.Head(), remote.Git("log", "-1", "--format=%P"))
}

func TestARewrittenRemotePauses(t *testing.T) {
	rewrites := map[string]func(remote *testrepo.Repo){
		"rewound": func(remote *testrepo.Repo) { remote.Git("update-ref", "refs/heads/main", "main~") },
		"emptied": func(remote *testrepo.Repo) { remote.Git("update-ref", "-d", "refs/heads/main") },
		"replaced": func(remote *testrepo.Repo) {
			remote.Git("fetch", "-q", testrepo.NewRemote(remote.T, files{"other": "o\n"}).Dir, "+main:main")
		},
	}
	for name, rewrite := range rewrites {
		t.Run(name, func(t *testing.T) {
			remote, a, _ := pair(t, files{"seed": "s\n"})
			a.publish("dropped", "d\n")
			rewrite(remote)
			tip := remote.Head()
			a.Write("unpublished", "u\n")
			a.fails(failure.Paused, Request{NoFetch: true})
			a.fails(failure.Paused, Request{})
			require.Equal(t, StatePaused, a.status().State)
			require.Equal(t, []string{tip, "d\n"}, []string{remote.Head(), a.Read("dropped")})

			err := a.w.Resume(t.Context(), true)
			if name == "emptied" {
				require.Contains(t, failure.Describe(err).Hint, "git push")
				return
			}
			require.NoError(t, err)
			converge(t, remote, a)
			require.Contains(t, remote.Tracked(), "unpublished")
			require.NotContains(t, remote.Tracked(), "dropped")
			require.Equal(t, "d", a.Git("show", a.Git("for-each-ref", "--format=%(refname)", "refs/syncline-local/*/dropped/*")+":dropped"))
		})
	}
}

func TestAnUnrelatedHistoryIsNotPublishedUnasked(t *testing.T) {
	t.Parallel()
	remote, local := testrepo.NewRemote(t, files{"theirs": "t\n"}), testrepo.Init(t)
	local.Write("mine", "m\n")
	local.Commit("Mine")
	local.Git("remote", "add", "origin", remote.Dir)
	a := open(t, local)
	a.fails(failure.Paused, Request{})
	require.NoError(t, a.w.Resume(t.Context(), true))
	require.Equal(t, []string{"mine", "theirs"}, remote.Tracked())
}

func TestACommitDuringThePassIsNotPublishedTwice(t *testing.T) {
	remote, a, b := pair(t, files{"log.md": "start\n"})
	a.publish("log.md", "start\nfrom a\n")
	b.Append("log.md", "committed\n")
	b.Commit("Deliberate")
	b.Append("log.md", "saved\n")
	b.once(state.Pushed, func() {
		b.Append("log.md", "raced\n")
		b.Commit("Raced")
	})
	converge(t, remote, b, a)
	require.Equal(t, "start\nfrom a\ncommitted\nsaved\nraced\n", remote.Show("log.md"))
	require.Equal(t, "5", remote.Git("rev-list", "--count", "HEAD"))
}

func TestPathsThatGitIsToldToOverlookAreNotTaken(t *testing.T) {
	remote, a, b := pair(t, files{"local.cfg": numbered(nil), "absent": "1\n"})
	b.sync()
	b.Git("update-index", "--skip-worktree", "local.cfg", "absent")
	b.Write("local.cfg", numbered(lines{9: "private"}))
	b.Remove("absent")
	a.Write("absent", "2\n")
	a.publish("local.cfg", numbered(lines{1: "from a"}))
	tip := remote.Head()
	b.syncWith(Request{Watched: true, Changed: []string{"local.cfg", "absent"}})
	require.Equal(t, tip, remote.Head())
	require.Equal(t, numbered(lines{1: "from a", 9: "private"}), b.Read("local.cfg"))
	require.Equal(t, "S absent\nS local.cfg", b.Git("ls-files", "-v"))
	require.False(t, b.Exists("absent"))
}

func TestPushingACommitAsItIsLeavesTheIndexToGit(t *testing.T) {
	remote, a, _ := pair(t, files{"a.md": "a\n"})
	a.Write("a.md", "committed\n")
	a.Commit("Deliberate")
	a.w.reached = func(at state.Checkpoint) { require.NoFileExists(t, a.Path(".git/index.lock"), at) }
	require.True(t, a.sync().Pushed)
	require.Equal(t, remote.Head(), a.Git("rev-parse", "@{upstream}"))
	require.Zero(t, a.status().Unpushed)
}
