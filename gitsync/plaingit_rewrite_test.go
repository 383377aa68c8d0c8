package gitsync

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (c *clone) hook(name, script string) {
	c.t.Helper()
	c.Write(".git/hooks/"+name, "#!/bin/sh\n"+script+"\n")
	require.NoError(c.t, os.Chmod(c.Path(".git/hooks/"+name), 0o755))
}

func said(result Result) string { return strings.Join(result.Warnings, "\n") }

func TestWhatPointsAtARebasedCommitFollowsAsUnderGit(t *testing.T) {
	_, a, b := pair(t, files{"seed": "s\n"})
	b.Git("config", "notes.rewriteRef", "refs/notes/*")
	b.Git("config", "rebase.updateRefs", "true")
	b.hook("post-rewrite", `{ echo "$1"; cat; } >>.git/rewritten`)
	var old []string
	for _, name := range []string{"first", "second"} {
		b.Write(name, name)
		b.Commit(name)
		b.Git("notes", "--ref=ai", "add", "-m", "on "+name)
		b.Git("branch", name)
		old = append(old, b.Head())
	}
	a.publish("theirs", "t\n")

	require.Empty(t, b.sync().Warnings)

	first, second := b.Git("rev-parse", "HEAD~"), b.Head()
	require.Equal(t, "on first", b.Git("notes", "--ref=ai", "show", first))
	require.Equal(t, first+"\n"+second, b.Git("rev-parse", "refs/heads/first", "refs/heads/second"))
	b.sync()
	require.Equal(t, "rebase\n"+old[0]+" "+first+"\n"+old[1]+" "+second+"\n", b.Read(".git/rewritten"))
}

func TestWhatStaysBehindARebasedCommitIsNamed(t *testing.T) {
	_, a, b := pair(t, files{"seed": "s\n"})
	b.Git("tag", "untouched")
	b.Write("mine", "m\n")
	b.Commit("Mine")
	b.Git("tag", "light")
	b.Git("tag", "-m", "Release", "annotated")
	b.Git("branch", "side")
	b.Git("notes", "add", "-m", "A note")
	a.publish("theirs", "t\n")

	warnings := b.sync().Warnings

	require.Len(t, warnings, 4)
	for _, name := range []string{"tag light", "tag annotated", "branch side", "refs/notes/commits"} {
		require.Contains(t, strings.Join(warnings, "\n"), name)
	}
	require.Empty(t, b.sync().Warnings)
	require.ElementsMatch(t, warnings, b.status().Warnings, "a daemon's next pass must not wipe them out")
}

func TestATagOnASaveThatIsFoldedIsNamed(t *testing.T) {
	_, a, _ := pair(t, files{"n.md": "1\n"})
	a.Write("n.md", "2\n")
	a.syncWith(Request{NoPush: true})
	a.Git("tag", "draft")
	require.Contains(t, said(a.publish("n.md", "3\n")), "tag draft")
}

func TestARebaseKeepsUnknownHeadersAndNamesALostSignature(t *testing.T) {
	remote, a, b := pair(t, files{"seed": "s\n"})
	b.Write("mine", "m\n")
	b.Commit("Mine")
	const kept = "\nchange-id kpqvuntsm\nreviewed-by one\n two"
	const signature = "\ngpgsig -----BEGIN SSH SIGNATURE-----\n AAAA\n -----END SSH SIGNATURE-----"
	b.Write(".git/commit", strings.Replace(b.Git("cat-file", "commit", "HEAD"), "\n\n", kept+signature+"\n\n", 1)+"\n")
	b.Git("update-ref", "HEAD", b.Git("hash-object", "-w", "-t", "commit", ".git/commit"))
	a.publish("theirs", "t\n")

	require.Contains(t, said(b.sync()), "lost its signature")
	require.Contains(t, remote.Git("cat-file", "commit", "HEAD"), kept+"\n\nMine")
}

func TestAnAmendedMessageThatIsDroppedIsNamed(t *testing.T) {
	_, a, _ := pair(t, files{"n.md": "1\n"})
	a.Write("n.md", "2\n")
	a.Commit("Frist wording")
	a.sync()
	a.Git("commit", "-q", "--amend", "-m", "Better wording")
	require.Contains(t, said(a.sync()), "Better wording")
}

func TestAnAmendOfAnothersCommitGoesOutAsTheAmenders(t *testing.T) {
	for name, c := range map[string]struct{ theirs, option, subject string }{
		"deliberate": {"Restyle", "--no-edit", "Follow up on"},
		"automatic":  {"", "--no-edit", "Follow up on"},
		"reworded":   {"Restyle", "--message=Add a test", "Add a test"},
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, b := pair(t, files{"seed": "s\n"})
			b.Write("style.css", "a {}\n")
			b.syncWith(Request{Agent: "peer", Message: c.theirs})
			a.sync()
			a.Write("forgotten", "f\n")
			a.Git("add", "forgotten")
			a.Git("-c", "committer.name=Writer", "commit", "-q", "--amend", c.option)
			a.syncWith(Request{Agent: "writer"})
			require.Equal(t, "forgotten", remote.Git("diff", "--name-only", "HEAD~", "HEAD"))
			message := remote.Git("log", "-1", "--format=%B")
			require.True(t, strings.HasPrefix(message, c.subject), message)
			require.Contains(t, message, "Syncline-Agent: writer")
			require.NotContains(t, message, "peer")
		})
	}
}

func TestAcceptingARewrittenRemoteNamesWhatIsDropped(t *testing.T) {
	remote, a, _ := pair(t, files{"seed": "s\n"})
	a.Write("result", "r\n")
	a.Commit("Finish it\n\nSyncline-Task: task-42")
	a.sync()
	remote.Git("update-ref", "refs/heads/main", "main~")
	require.NoError(t, a.w.Resume(t.Context(), true))
	warnings := strings.Join(a.status().Warnings, "\n")
	require.Contains(t, warnings, "Finish it")
	require.Contains(t, warnings, "task-42")
}

func TestAQueuedCommitThatIsMergedByHandGoesOut(t *testing.T) {
	for name, c := range map[string]struct{ command, result string }{
		"a merge of both":       {"merge", "start()\ntheirs()\nmine()\n"},
		"a merge that rewrites": {"merge", "start()\nboth()\n"},
		"a cherry-pick":         {"cherry-pick", "start()\nmine()\ntheirs()\n"},
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, b := pair(t, files{"m.py": "start()\n"})
			a.publish("m.py", "start()\ntheirs()\n")
			b.Append("m.py", "mine()\n")
			b.Commit("Mine")
			mine := b.Head()
			require.Len(t, b.sync().Conflicts, 1)
			b.Git("restore", "m.py")
			_, err := b.TryGit(c.command, mine)
			require.Error(t, err)
			b.Write("m.py", c.result)
			b.Commit("By hand")
			require.Empty(t, b.sync().Conflicts)
			require.Equal(t, c.result, remote.Show("m.py"))
			require.Empty(t, b.Status())
		})
	}
}

func TestAnAmendWithAStaleFileKeepsTheWorkThatItReplaces(t *testing.T) {
	remote, a, b := pair(t, files{"log.md": "start\n"})
	b.Append("log.md", "saved\n")
	b.syncWith(Request{NoPush: true})
	read := b.Read("log.md")
	a.publish("log.md", "start\nfrom a\n")
	b.syncWith(Request{NoPush: true})
	b.Write("log.md", read+"stale\n")
	b.Git("commit", "-qa", "--amend", "-m", "Amended")
	converge(t, remote, b, a)
	require.Equal(t, "start\nfrom a\nsaved\nstale\n", remote.Show("log.md"))
}

func TestALaggingFileThatIsSavedAfterAResetUndoesNothing(t *testing.T) {
	for _, commit := range []string{"auto", "manual"} {
		for _, reset := range []string{"--soft HEAD~", "--mixed HEAD~", "--mixed origin/main", "--hard HEAD~", "--hard origin/main"} {
			t.Run(commit+reset, func(t *testing.T) {
				remote, a, b := pair(t, files{"m.go": numbered(nil)})
				b.set(`commit = "` + commit + `"`)
				b.Write("m.go", numbered(lines{1: "mine"}))
				a.publish("m.go", numbered(lines{1: "theirs"}))
				a.publish("m.go", numbered(lines{1: "theirs", 5: "five"}))
				require.Len(t, b.sync().Conflicts, 1)
				theirs := numbered(lines{1: "theirs", 3: "three", 5: "five"})
				a.publish("m.go", theirs)

				b.Git("fetch", "-q")
				b.Git(strings.Fields("reset -q " + reset)...)
				b.Append("m.go", "later\n")
				b.set("")
				b.sync()
				b.Git("reset", "-q") // A soft reset may have left the file partly staged, which no pass takes.

				if strings.HasPrefix(reset, "--hard") {
					require.Empty(t, b.sync().Conflicts)
					require.Equal(t, theirs+"later\n", remote.Show("m.go"))
					return
				}
				require.Len(t, b.sync().Conflicts, 1)
				require.Equal(t, theirs, remote.Show("m.go"))
				require.Equal(t, numbered(lines{1: "mine"})+"later\n", b.Read("m.go"))
			})
		}
	}
}
