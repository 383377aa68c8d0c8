package gitsync

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/claims"
	"syncline/conflicts"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
)

func (s *simulation) step() {
	type action struct {
		weight int
		do     func(*clone)
	}
	actions := []action{
		{8, s.append}, {4, s.editCode}, {2, s.create}, {1, s.delete}, {2, s.rename}, {1, s.writePrivate}, {3, s.commit},
		{8, s.sync}, {3, s.pacedSync}, {2, s.staleSave}, {3, s.racedSync}, {3, s.crash}, {2, s.resolve}, {1, s.toggleOutage}, {1, s.collectGarbage},
		{2, s.claim}, {1, s.release}, {1, s.draw}, {1, s.writeSecret},
		{2, s.stash}, {2, s.reset}, {2, s.amend}, {1, s.slowCommit}, {4, s.oldRead},
	}
	var pool []func(*clone)
	for _, a := range actions {
		pool = append(pool, slices.Repeat([]func(*clone){a.do}, a.weight)...)
	}
	pool[s.random.IntN(len(pool))](s.clones[s.random.IntN(len(s.clones))])
}

func (s *simulation) append(c *clone) {
	if path := s.pick(c, ".md"); path != "" {
		c.Append(path, s.fresh(1))
		s.tell(c, "append line %d to %s", s.lines, path)
	}
}

func (s *simulation) editCode(c *clone) {
	content := slices.Collect(strings.Lines(c.Read("code.go")))
	at := s.random.IntN(len(content))
	s.tell(c, "replace %s with line %d", strings.TrimSpace(content[at]), s.lines+1)
	s.removed[strings.TrimSpace(content[at])], content[at] = true, s.fresh(1)
	c.Write("code.go", strings.Join(content, ""))
}

func (s *simulation) create(c *clone) {
	if path := fmt.Sprintf("new/%d.md", s.random.IntN(4)); !c.Exists(path) {
		c.Write(path, s.fresh(6))
		s.tell(c, "create %s up to line %d", path, s.lines)
	}
}

func (s *simulation) delete(c *clone) {
	if path := s.pick(c, ".md"); path != "" {
		for line := range strings.FieldsSeq(c.Read(path)) {
			s.removed[line] = true
		}
		c.Remove(path)
		s.tell(c, "delete %s", path)
	}
}

func (s *simulation) rename(c *clone) {
	if from, to := s.pick(c, ".md"), fmt.Sprintf("moved/%d.md", len(s.story)); from != "" {
		c.Rename(from, to)
		s.tell(c, "rename %s to %s", from, to)
	}
}

func (s *simulation) writePrivate(c *clone) {
	c.Write("settings.local", privateMark)
	s.tell(c, "write an ignored file")
}

// commit may fail: there may be nothing to commit, or a killed pass may hold the index.
func (s *simulation) commit(c *clone) {
	_, err := c.TryGit("add", "-A")
	if err == nil {
		_, err = c.TryGit("commit", "-q", "-m", fmt.Sprint("Deliberate ", len(s.story)))
	}
	s.tell(c, "git commit: %v", err == nil)
}

func (s *simulation) sync(c *clone) { s.syncWith(c, Request{}) }

func (s *simulation) syncWith(c *clone, request Request) {
	result, err := c.w.Sync(s.t.Context(), request)
	s.tell(c, "sync: committed %v, pulled %v, %d queued, %v", result.Committed, result.Pulled, len(result.Conflicts), err)
	if s.online == nil || !failure.Is(err, failure.Unreachable) {
		require.NoError(s.t, err)
	}
}

// pacedSync is a daemon's pass between two pushes.
func (s *simulation) pacedSync(c *clone) {
	s.tell(c, "the next sync does not push")
	s.syncWith(c, Request{NoPush: true})
}

// staleSave writes back what it read before a pass, and one line more.
func (s *simulation) staleSave(c *clone) {
	const path = "log.md"
	if !c.Exists(path) {
		return
	}
	read := c.Read(path)
	if s.syncWith(c, Request{NoPush: s.random.IntN(2) == 0}); c.Exists(path) {
		c.Write(path, read+s.fresh(1))
		s.tell(c, "save %s as it was before that sync, with line %d", path, s.lines)
		if s.random.IntN(2) == 0 {
			[]func(*clone){s.commit, s.amend}[s.random.IntN(2)](c)
		}
		s.syncWith(c, Request{NoPush: s.random.IntN(2) == 0}) // A rename would hide that the save was stale.
	}
}

func (s *simulation) racedSync(c *clone) {
	left, racer := 1+s.random.IntN(9), []func(*clone){s.append, s.append, s.editCode, s.commit}[s.random.IntN(4)]
	c.w.reached = func(at state.Checkpoint) {
		if left--; left == 0 {
			s.tell(c, "racing after %q", at)
			racer(c)
		}
	}
	s.sync(c)
	c.w.reached = nil
}

func (s *simulation) crash(c *clone) {
	if s.online == nil {
		s.tell(c, "crash after %q", c.crashAfter(1+s.random.IntN(10)))
	}
}

// resolve keeps both sides, so that no line may go missing.
func (s *simulation) resolve(c *clone) {
	if s.online != nil {
		return
	}
	if entries := c.queued(false); len(entries) > 0 {
		entry := entries[s.random.IntN(len(entries))]
		err := c.decide(Resolution{ID: entry.ID, Side: conflicts.Both})
		s.tell(c, "resolve %s %v: %v", entry.Kind, entry.Paths, err)
		// The pass may find that it has closed by itself, or a guard may hold the result.
		guarded := failure.Is(err, failure.Unsettled) && (s.holder != nil || slices.Contains(entry.Paths, ".env"))
		if !failure.Is(err, failure.NotFound) && !guarded {
			require.NoError(s.t, err)
		}
	}
}

func (s *simulation) toggleOutage(c *clone) {
	if s.online == nil {
		s.online = offline(s.t, s.remote)
	} else {
		s.online()
		s.online = nil
	}
	s.tell(c, "remote away: %v", s.online != nil)
}

// writeSecret leaves a file that git does not ignore, so a later commit takes it.
func (s *simulation) writeSecret(c *clone) {
	c.Write(".env", privateMark)
	s.tell(c, "write a secret")
}

func board(c *clone) *claims.Board { return claims.New(c.w.ws, "owner") }

func (s *simulation) claim(c *clone) {
	glob := []string{"log.md", "notes", "code.go", "new/**", "moved", "**"}[s.random.IntN(6)]
	_, err := board(c).Claim(s.t.Context(), "key", claims.ClaimOptions{Paths: []string{glob}, TTL: time.Hour})
	s.tell(c, "claim %s: %v", glob, err)
	require.Equal(s.t, s.online == nil && s.holder == nil, err == nil, "a free key is granted, and no other: %v", err)
	if err == nil {
		s.holder = c
	}
}

func (s *simulation) release(*clone) {
	if s.holder != nil && s.online == nil {
		_, err := board(s.holder).Release(s.t.Context(), "key", 0)
		require.NoError(s.t, err)
		s.tell(s.holder, "release")
		s.holder = nil
	}
}

func (s *simulation) draw(c *clone) {
	ids, err := board(c).Draw(s.t.Context(), "space", 5)
	s.tell(c, "draw %v: %v", ids, err)
	require.True(s.t, err == nil || s.online != nil, err)
	for _, id := range ids {
		require.False(s.t, s.drawn[id], "%s was issued twice", id)
		s.drawn[id] = true
	}
}

func (s *simulation) collectGarbage(c *clone) {
	c.Git("gc", "-q", "--prune=now")
	s.tell(c, "gc")
}
