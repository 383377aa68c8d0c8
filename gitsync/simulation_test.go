package gitsync

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"syncline/internal/testing/testrepo"
)

var (
	simulationSeeds = flag.Int("seeds", 3, "how many seeds TestSimulation runs; the other simulations run a part of them")
	simulationFirst = flag.Int("first-seed", 1, "the first seed of TestSimulation")
)

const (
	simulationSteps = 40
	privateMark     = "PRIVATE"
	simulatedOutput = "index.json"
	simulatedIndex  = "[[index]]\nname = 'all'\nsources = ['**/*.md']\nfields = ['path']\noutput = '" + simulatedOutput + "'\n"
)

// TestSimulation runs random work, faults and plain git on three workspaces, then checks the promises.
// A failure's subtest is named for its seed.
func TestSimulation(t *testing.T) {
	for seed := *simulationFirst; seed < *simulationFirst+*simulationSeeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed)
			s.run(seed, s.step)
		})
	}
}

func (s *simulation) run(seed int, step func()) {
	defer func() {
		if s.t.Failed() {
			s.t.Logf("repeat with -first-seed=%d -seeds=1; the steps were:\n%s", seed, strings.Join(s.story, "\n"))
		}
	}()
	for range simulationSteps {
		step()
		s.checkNothingUndone()
	}
	s.settle()
	s.checkNothingUndone()
	s.checkPromises()
}

type simulation struct {
	t      *testing.T
	random *rand.Rand
	remote *testrepo.Repo
	clones []*clone
	online func() // set while the remote is away
	holder *clone // of the one claim, if any
	story  []string

	drawn   map[string]bool
	lines   int
	removed map[string]bool // lines that a user saw and took out
	// published are the lines that the branch has had, as of checked.
	published map[string]bool
	checked   string
	// withdrawn are the stashed lines that may leave the branch once. They must be back in the end, unless the stash is dropped.
	withdrawn map[string]bool
	reads     map[*clone]oldRead
	postings  [][2]string // the refs that offers have had on the remote, with their tips
}

func newSimulation(t *testing.T, seed int) *simulation {
	s := &simulation{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), removed: map[string]bool{}, drawn: map[string]bool{},
		published: map[string]bool{}, withdrawn: map[string]bool{}, reads: map[*clone]oldRead{}}
	seeded := files{".gitignore": "*.local\n"}
	for _, path := range []string{"log.md", "notes/a.md", "notes/b.md", "code.go"} {
		seeded[path] = s.fresh(8)
	}
	if seed%2 == 0 {
		seeded[".syncline.toml"] = simulatedIndex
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
	s.story = append(s.story, s.label(c)+fmt.Sprintf(format, args...))
}

func (s *simulation) label(c *clone) string { return fmt.Sprintf("%d: ", slices.Index(s.clones, c)) }

// pick returns one of a clone's working files that has the given ending, or "".
func (s *simulation) pick(c *clone, ending string) string {
	var paths []string
	require.NoError(s.t, fs.WalkDir(os.DirFS(c.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && path != ".git" && strings.HasSuffix(path, ending) {
			paths = append(paths, path)
		}
		return err
	}))
	if len(paths) == 0 {
		return ""
	}
	return paths[s.random.IntN(len(paths))]
}

// settle syncs and resolves until nothing is left to do.
func (s *simulation) settle() {
	if s.online != nil {
		s.toggleOutage(s.clones[0])
	}
	s.release(nil)
	s.checkThatOtherFilesFlow()
	for _, c := range s.clones {
		require.NoError(s.t, os.RemoveAll(c.Path(".env")))
		c.Git("reset", "-q") // A soft reset may have left a file partly staged, which no pass takes.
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

// checkThatOtherFilesFlow runs while work is still held and queued.
func (s *simulation) checkThatOtherFilesFlow() {
	for i, c := range s.clones {
		path := fmt.Sprint("last-", i)
		c.Write(path, s.fresh(1))
		s.sync(c)
		require.Contains(s.t, s.remote.Tracked(), path, "one bad file stops only itself")
	}
}

func (s *simulation) checkIndex() {
	documents := slices.DeleteFunc(s.remote.Tracked(), func(path string) bool { return !strings.HasSuffix(path, ".md") })
	if c := s.clones[0]; c.Exists(simulatedOutput) {
		require.ElementsMatch(s.t, documents, regexp.MustCompile(`[\w/]+\.md`).FindAllString(c.Read(simulatedOutput), -1), "the index is true")
	}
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
		if path == simulatedOutput || path == ".syncline.toml" {
			continue
		}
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
	s.checkIndex()
	everything := s.remote.Git("cat-file", "--batch-all-objects", "--batch")
	require.False(t, strings.Contains(everything, privateMark), "an ignored file or a secret was published")
	require.False(t, strings.Contains(everything, "<<<<<<< "), "markers were published")
	require.Empty(t, s.remote.Git("rev-list", "--merges", "HEAD"))
	s.remote.Fsck()
}
