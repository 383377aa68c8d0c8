package gitsync

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"syncline/conflicts"
	"syncline/gitsync/internal/draft"
	"syncline/internal/base/failure"
	"syncline/internal/ledger/lease"
	"syncline/internal/testing/testrepo"
	"syncline/internal/workspace"
)

const draftSteps = 45

var (
	draftTasks = []string{"t1", "t2"}
	draftFiles = []string{"a.go", "b.go", "new.go"}
)

// draftWorld is three workspaces in task mode and one in auto mode. Steps only add lines, each of which names its task, or "auto".
type draftWorld struct {
	t       *testing.T
	random  *rand.Rand
	remote  *testrepo.Repo
	workers []*clone
	auto    *clone
	written int
	// safe are the lines that have been in a draft or on the branch.
	safe map[string]bool
}

func TestSimulationOfDrafts(t *testing.T) {
	for seed := *simulationFirst; seed < *simulationFirst+max(*simulationSeeds/3, 1); seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			w := &draftWorld{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), safe: map[string]bool{},
				remote: testrepo.NewRemote(t, files{"a.go": numbered(nil), "b.go": numbered(nil)})}
			w.auto, w.workers = open(t, w.remote.Clone()), []*clone{w.newWorker(), w.newWorker(), w.newWorker()}
			for range draftSteps {
				w.step(w.random.IntN(len(w.workers)))
				w.check()
			}
			for _, id := range draftTasks {
				last := w.newWorker()
				last.endLease(id)
				if !w.isDone(id) {
					last.take(id)
					if landed := w.finish(last, id); !landed { // The first try may only have found a conflict.
						require.True(t, w.finish(last, id))
					}
				}
			}
			w.check()
			require.NotContains(t, w.remote.Git("for-each-ref"), "drafts")
		})
	}
}

func (w *draftWorld) newWorker() *clone {
	c := open(w.t, w.remote.Clone())
	c.set(inTaskMode)
	return c
}

func (w *draftWorld) isDone(id string) bool {
	task, _, _ := lease.FindTask(w.auto.ledgerNow(), id)
	return task.Status == lease.Done
}

func (w *draftWorld) save(c *clone, owner string) {
	path := draftFiles[w.random.IntN(len(draftFiles))]
	var content []string
	if c.Exists(path) {
		content = slices.Collect(strings.Lines(c.Read(path)))
	}
	w.written++
	line := fmt.Sprintf("saved %s %d\n", owner, w.written)
	c.Write(path, strings.Join(slices.Insert(content, w.random.IntN(len(content)+1), line), ""))
	w.t.Logf("  %s in %s", strings.TrimSpace(line), path)
}

func (w *draftWorld) step(i int) {
	c, roll := w.workers[i], w.random.IntN(100)
	task, err := c.w.ws.Task()
	require.NoError(w.t, err)
	do := func(what string) { w.t.Logf("worker %d %s", i, what) }
	switch {
	case roll < 12:
		w.t.Log("the auto workspace publishes")
		w.auto.sync()
		w.save(w.auto, "auto")
		w.auto.sync()
	case task == nil || task.Stage != workspace.Working || roll < 20:
		id := draftTasks[w.random.IntN(len(draftTasks))]
		if w.isDone(id) {
			return
		}
		do("takes " + id)
		active, _, _ := lease.Active(c.ledgerNow())
		for _, record := range active {
			if record.Key == id || record.Workspace == c.w.ws.ID {
				c.endLease(record.Key)
			}
		}
		w.maybeKilled(c, fmt.Sprintf("%s=%s %d", crashSwitchVariable, id, c.claimTask(id).Token))
	case roll < 55:
		do("saves and syncs")
		w.save(c, task.Key)
		w.maybeKilled(c)
	case roll < 70:
		do("saves and commits")
		w.save(c, task.Key)
		c.sync()
		c.Git("add", "-A")
		c.Git("commit", "-q", "--allow-empty", "-m", "Deliberate")
		w.maybeKilled(c)
	case roll < 77:
		do("saves during an outage")
		w.save(c, task.Key)
		back := offline(w.t, w.remote)
		c.fails(failure.Unreachable, Request{})
		back()
	case roll < 84:
		do("releases")
		c.sync()
		c.endLease(task.Key)
		w.maybeKilled(c, crashSwitchVariable+"="+task.Key+" 0")
	case roll < 90:
		do("loses its machine")
		w.workers[i] = w.newWorker()
	case roll < 97:
		do("settles its conflicts")
		w.settle(c)
	default:
		do("finishes")
		w.finish(c, task.Key)
	}
}

func (w *draftWorld) maybeKilled(c *clone, env ...string) {
	steps := 0 // never
	if w.random.IntN(3) == 0 {
		steps = 1 + w.random.IntN(12)
	}
	if at := c.crashAfter(steps, env...); at != "" {
		w.t.Logf("  killed after %d steps, at %q", steps, at)
	}
}

func (w *draftWorld) settle(c *clone) {
	for i, entry := range c.sync().Conflicts {
		if i > 0 && !slices.ContainsFunc(c.queued(false), func(open conflicts.Entry) bool { return open.ID == entry.ID }) {
			continue // The pass that settled an earlier entry has closed this one.
		}
		_, err := c.w.Resolve(w.t.Context(), Resolution{ID: entry.ID, Side: "both"})
		if task, _ := c.w.ws.Task(); task != nil && !completionOf(task).Stands(c.ledgerNow()) {
			continue // Work under a lost lease is held.
		}
		require.NoError(w.t, err)
	}
}

func (w *draftWorld) finish(c *clone, id string) bool {
	w.settle(c)
	_, err := c.w.FinishTask(w.t.Context(), FinishRequest{Task: id})
	if failure.Is(err, failure.Conflict) || failure.Is(err, failure.Unsettled) || failure.Is(err, failure.NotFound) {
		w.t.Logf("  %v", err)
		return false
	}
	require.NoError(w.t, err)
	return true
}

func (w *draftWorld) savedIn(ref string) []string {
	found, _ := w.remote.TryGit("grep", "-h", "^saved ", ref) // It fails if there is none.
	return slices.DeleteFunc(strings.Split(found, "\n"), func(line string) bool { return !strings.HasPrefix(line, "saved ") })
}

// check requires that no line has left its draft but for the branch, that none has left the branch, and that none got there early.
func (w *draftWorld) check() {
	onBranch := w.savedIn("HEAD")
	present := slices.Clone(onBranch)
	for _, id := range draftTasks {
		isOwn := func(line string) bool { return strings.HasPrefix(line, "saved "+id) }
		if slices.ContainsFunc(onBranch, isOwn) {
			require.True(w.t, w.isDone(id), "%s is on the branch, and not done", id)
		}
		for _, line := range w.savedIn(draft.Ref("refs/syncline/", id)) {
			if isOwn(line) {
				present = append(present, line)
			} else {
				require.Contains(w.t, onBranch, line, "it has strayed into the draft of %s", id)
			}
		}
	}
	for line := range w.safe {
		require.Contains(w.t, present, line, "it is lost")
	}
	for _, line := range present {
		w.safe[line] = true
	}
}
