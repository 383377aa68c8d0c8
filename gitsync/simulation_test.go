package gitsync

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"syncline/conflicts"
	"syncline/internal/failure"
	"syncline/internal/testrepo"
)

var (
	simulationSeeds = flag.Int("seeds", 6, "how many seeds TestSimulation runs")
	simulationFirst = flag.Int("first-seed", 1, "the first seed of TestSimulation")
)

const (
	simulationSteps = 40
	privateMark     = "PRIVATE"
)

// TestSimulation runs random work, faults and plain git on three workspaces, then checks the promises.
// A failure's subtest is named for its seed.
func TestSimulation(t *testing.T) {
	for seed := *simulationFirst; seed < *simulationFirst+*simulationSeeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed)
			defer func() {
				if t.Failed() {
					t.Logf("repeat with -first-seed=%d -seeds=1; the steps were:\n%s", seed, strings.Join(s.story, "\n"))
				}
			}()
			for range simulationSteps {
				s.step()
			}
			s.settle()
			s.checkPromises()
		})
	}
}

type simulation struct {
	t      *testing.T
	random *rand.Rand
	remote *testrepo.Repo
	clones []*clone
	online func() // set while the remote is away
	free   func() // set while a clone holds a claim
	story  []string

	lines   int
	removed map[string]bool // lines that a user saw and took out
}

func newSimulation(t *testing.T, seed int) *simulation {
	s := &simulation{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), removed: map[string]bool{}}
	seeded := files{".gitignore": "*.local\n"}
	for _, path := range []string{"log.md", "notes/a.md", "notes/b.md", "code.go"} {
		seeded[path] = s.fresh(8)
	}
	s.remote = testrepo.NewRemote(t, seeded)
	s.remote.Git("config", "receive.denyNonFastForwards", "true")
	for range 3 {
		s.clones = append(s.clones, open(t, s.remote.Clone()))
	}
	return s
}

// fresh returns lines that nobody has written before.
func (s *simulation) fresh(count int) (content string) {
	for range count {
		s.lines++
		content += simulatedLine(s.lines) + "\n"
	}
	return content
}

func simulatedLine(n int) string { return fmt.Sprintf("line-%d-%x", n, n*7919) }

func (s *simulation) tell(c *clone, format string, args ...any) {
	s.story = append(s.story, fmt.Sprintf("%d: ", slices.Index(s.clones, c))+fmt.Sprintf(format, args...))
}

// pick returns one of a clone's working files that has the given ending, or "".
func (s *simulation) pick(c *clone, ending string) string {
	var paths []string
	require.NoError(s.t, fs.WalkDir(os.DirFS(c.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, ending) {
			paths = append(paths, path)
		}
		return err
	}))
	if len(paths) == 0 {
		return ""
	}
	return paths[s.random.IntN(len(paths))]
}

func (s *simulation) step() {
	type action struct {
		weight int
		do     func(*clone)
	}
	actions := []action{
		{8, s.append}, {4, s.editCode}, {2, s.create}, {1, s.delete}, {2, s.rename}, {1, s.writePrivate}, {3, s.commit},
		{9, s.sync}, {3, s.racedSync}, {3, s.crash}, {2, s.resolve}, {1, s.toggleOutage}, {1, s.collectGarbage}, {2, s.toggleClaim},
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

func (s *simulation) sync(c *clone) {
	result, err := c.w.Sync(s.t.Context(), Request{})
	s.tell(c, "sync: committed %v, pulled %v, %d queued, %v", result.Committed, result.Pulled, len(result.Conflicts), err)
	if s.online == nil || !failure.Is(err, failure.Unreachable) {
		require.NoError(s.t, err)
	}
}

func (s *simulation) racedSync(c *clone) {
	left, racer := 1+s.random.IntN(9), []func(*clone){s.append, s.append, s.editCode, s.commit}[s.random.IntN(4)]
	c.w.reached = func(at step) {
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
		// The pass may find that it has closed by itself, or that the result is under a claim.
		if !failure.Is(err, failure.NotFound) && (s.free == nil || !failure.Is(err, failure.Unsettled)) {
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

func (s *simulation) toggleClaim(c *clone) {
	switch {
	case s.online != nil:
	case s.free == nil:
		glob := []string{"log.md", "notes", "code.go", "new/**", "moved", "**"}[s.random.IntN(6)]
		s.free = c.claim(glob)
		s.tell(c, "claim %s", glob)
	default:
		s.free()
		s.free = nil
		s.tell(c, "the claim ends")
	}
}

func (s *simulation) collectGarbage(c *clone) {
	c.Git("gc", "-q", "--prune=now")
	s.tell(c, "gc")
}

// settle syncs and resolves until nothing is left to do.
func (s *simulation) settle() {
	if s.online != nil {
		s.toggleOutage(s.clones[0])
	}
	if s.free != nil {
		s.toggleClaim(s.clones[0])
	}
	for range 40 {
		tip, waiting := s.remote.Head(), 0
		for _, c := range s.clones {
			s.sync(c)
			waiting += len(c.queued(false))
			s.resolve(c)
		}
		if waiting == 0 && tip == s.remote.Head() {
			return
		}
	}
	require.FailNow(s.t, "the workspaces never came to rest")
}

func (s *simulation) checkPromises() {
	t, tip := s.t, s.remote.Head()
	for _, c := range s.clones {
		require.False(t, c.sync().Pushed, "quiet workspaces make no commits")
		require.Equal(t, tip, c.Head(), "workspaces converge")
		require.Empty(t, c.Status())
		require.Equal(t, StateOK, c.status().State)
		require.NoDirExists(t, filepath.Join(c.Dir, ".git", "rebase-merge"))
		c.requireNoLocks()
		c.Fsck()
	}
	present := map[string]bool{}
	for _, path := range s.remote.Tracked() {
		inFile := map[string]bool{}
		for line := range strings.FieldsSeq(s.clones[0].Read(path)) {
			// Keeping both sides of a clash in code repeats the lines that they share.
			require.False(t, inFile[line] && path != "code.go", "%s has %s twice", path, line)
			inFile[line], present[line] = true, true
		}
	}
	for n := 1; n <= s.lines; n++ {
		require.True(t, present[simulatedLine(n)] || s.removed[simulatedLine(n)], "line %d is lost", n)
	}
	everything := s.remote.Git("cat-file", "--batch-all-objects", "--batch")
	require.False(t, strings.Contains(everything, privateMark), "an ignored file was published")
	require.False(t, strings.Contains(everything, "<<<<<<< "), "markers were published")
	require.Empty(t, s.remote.Git("rev-list", "--merges", "HEAD"))
	s.remote.Fsck()
}
