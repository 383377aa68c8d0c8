package gitsync

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
)

// The steps here are habits with which people undo others' work unawares. Git may refuse each, as after a killed pass.

// stash puts edits away over a pull. A pop that clashes is settled by keeping both sides, as resolve does.
func (s *simulation) stash(c *clone) {
	out, err := c.TryGit("stash")
	if err != nil || !strings.HasPrefix(out, "Saved") {
		return
	}
	s.tell(c, "git stash")
	base := c.Head()
	s.noteWithdrawn(c)
	s.sync(c)
	if _, err := c.TryGit("diff", "--quiet", base, "HEAD", "--"); err == nil || s.appliesCleanly(c) {
		c.Git("stash", "pop", "-q")
		s.tell(c, "git stash pop")
		return
	}
	// The user gives the stash up, with what only it has.
	s.mayLose(c.Git("diff", base, "stash"))
	c.Git("stash", "drop", "-q")
	s.tell(c, "git stash drop")
}

func (s *simulation) appliesCleanly(c *clone) bool {
	_, clash := c.TryGit("merge-tree", "--write-tree", "HEAD", "stash")
	_, rewritten := c.TryGit("merge-base", "--is-ancestor", "stash^", "HEAD")
	return clash == nil && rewritten == nil && c.Status() == ""
}

// noteWithdrawn finds the user's own lines that a killed pass has taken, and that the user has now stashed.
// They go out, and leave the branch again like any line that its writer takes out of the file.
func (s *simulation) noteWithdrawn(c *clone) {
	store, err := state.Open(c.w.ws)
	require.NoError(s.t, err)
	if store.Intent == nil {
		return
	}
	taken := addedLines(c.Git("diff", store.Intent.Onto.String(), store.Intent.To.String()))
	for line := range addedLines(c.Git("diff", "HEAD", "stash")) {
		s.withdrawn[line] = s.withdrawn[line] || taken[line]
	}
}

// mayLose excuses the lines that a diff adds, unless they are on the branch to stay.
func (s *simulation) mayLose(diff string) {
	for line := range addedLines(diff) {
		if !s.published[line] || s.withdrawn[line] {
			s.removed[line] = true
		}
	}
}

func addedLines(diff string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(diff) {
		if added, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
			lines[added] = true
		}
	}
	return lines
}

// reset squashes onto a shared tip that the files have never had, or takes the last commit apart.
func (s *simulation) reset(c *clone) {
	how, onto := []string{"--soft", "--mixed"}[s.random.IntN(2)], []string{"origin/main", "origin/main", "HEAD~"}[s.random.IntN(3)]
	_, _ = c.TryGit("fetch", "-q")
	_, err := c.TryGit("reset", "-q", how, onto, "--")
	s.tell(c, "git reset %s %s: %v", how, onto, err == nil)
	if s.random.IntN(2) == 0 {
		s.append(c)
	}
	if s.random.IntN(2) == 0 {
		s.commit(c)
	}
	s.sync(c)
}

func (s *simulation) amend(c *clone) {
	s.append(c)
	_, _ = c.TryGit("add", "-A")
	_, err := c.TryGit("commit", "-q", "--amend", "-m", fmt.Sprint("Amended ", len(s.story)))
	s.tell(c, "git commit --amend: %v", err == nil)
}

// slowCommit runs a daemon's pass while a commit waits in its pre-commit hook.
func (s *simulation) slowCommit(c *clone) {
	if repo := c.w.ws.Repo; repo.GitDir != repo.CommonDir {
		return // The hook below needs a .git directory.
	}
	s.append(c)
	c.Hook("pre-commit", `: >.git/hook-began; n=0; while [ -e .git/hook-began ] && [ $((n += 1)) -lt 6000 ]; do sleep 0.01; done`)
	defer c.Remove(".git/hooks/pre-commit")
	_, _ = c.TryGit("add", "-A")
	done := make(chan error, 1)
	go func() {
		_, err := c.TryGit("commit", "-q", "-m", fmt.Sprint("Slow ", len(s.story)))
		done <- err
	}()
	require.Eventually(s.t, func() bool { return len(done) > 0 || c.Exists(".git/hook-began") }, time.Minute, time.Millisecond)
	_, err := c.w.Sync(s.t.Context(), Request{Unattended: true})
	require.NoError(s.t, os.RemoveAll(c.Path(".git/hook-began")))
	committed := <-done
	s.tell(c, "a pass during a slow commit: %v; committed: %v", err, committed == nil)
	if !failure.Is(err, failure.Paused) && !failure.Is(err, failure.Unreachable) {
		require.NoError(s.t, err)
	}
}

// oldRead is a file as a writer read it.
type oldRead struct {
	path, content string
	step          int // the story's length then
}

// oldRead reads a file, and at the clone's next such step writes it back with one line more, whatever has arrived meanwhile.
func (s *simulation) oldRead(c *clone) {
	read, has := s.reads[c]
	delete(s.reads, c)
	s.sync(c)
	if !has {
		if path := s.pick(c, ".md"); path != "" {
			s.reads[c] = oldRead{path, c.Read(path), len(s.story)}
			s.tell(c, "read %s", path)
		}
		return
	}
	// Content alone cannot tell a stale write once its own workspace has rewritten the file, or moved the branch under it.
	for _, step := range s.story[read.step:] {
		if rest, own := strings.CutPrefix(step, s.label(c)); own && !strings.HasPrefix(rest, "sync: ") &&
			(strings.Contains(rest, read.path) && !strings.HasPrefix(rest, "read ") || strings.HasPrefix(rest, "git reset")) {
			return
		}
	}
	if c.Exists(read.path) {
		c.Write(read.path, read.content+s.fresh(1))
		s.tell(c, "save %s as it was read, with line %d", read.path, s.lines)
		s.sync(c)
	}
}

// checkNothingUndone requires each new commit of the shared branch to have all that was published, but for what a step took out.
func (s *simulation) checkNothingUndone() {
	if s.online != nil {
		return
	}
	span := "HEAD"
	if s.checked != "" {
		span = s.checked + "..HEAD"
	}
	for commit := range strings.FieldsSeq(s.remote.Git("rev-list", "--reverse", span)) {
		out, _ := s.remote.TryGit("grep", "-h", "^line-", commit) // It fails if there is none.
		present := map[string]bool{}
		for line := range strings.FieldsSeq(out) {
			present[line], s.published[line] = true, true
		}
		for line := range s.published {
			if !present[line] && s.withdrawn[line] {
				delete(s.withdrawn, line)
				delete(s.published, line)
				continue
			}
			require.True(s.t, present[line] || s.removed[line], "%s left the branch in %s", line, commit)
		}
		s.checked = commit
	}
}
