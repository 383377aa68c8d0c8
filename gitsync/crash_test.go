package gitsync

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/testing/testrepo"
)

const (
	crashDirVariable   = "CRASH_TEST_DIR"
	crashAfterVariable = "CRASH_TEST_AFTER"
	crashEntryVariable = "CRASH_TEST_ENTRY" // if set, the pass resolves this entry
	crashedStatus      = 9
)

// syncAndCrash is the test binary as a syncline that dies, with no cleanup, after a given number of durable steps.
func syncAndCrash(dir string) {
	w, err := Open(context.Background(), dir)
	if err == nil {
		left, _ := strconv.Atoi(os.Getenv(crashAfterVariable))
		w.reached = func(at state.Checkpoint) {
			if left--; left == 0 {
				fmt.Print(at)
				os.Exit(crashedStatus)
			}
		}
		if id := os.Getenv(crashEntryVariable); id != "" {
			_, err = w.Resolve(context.Background(), Resolution{ID: id, Side: "both"})
		} else if order := os.Getenv(crashSwitchVariable); order != "" {
			err = switchAndCrash(w, order)
		} else if name := os.Getenv(crashRevertVariable); name != "" {
			_, err = w.Revert(context.Background(), revertOf(name))
		} else if task := os.Getenv(crashFinishVariable); task != "" {
			_, err = w.FinishTask(context.Background(), FinishRequest{Task: task})
		} else {
			_, err = w.Sync(context.Background(), Request{})
		}
	}
	if err != nil {
		panic(err)
	}
}

// crashAfter returns the step at which the pass died, or "" if it had fewer.
func (c *clone) crashAfter(steps int, env ...string) state.Checkpoint {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), crashDirVariable+"="+c.Dir, fmt.Sprint(crashAfterVariable, "=", steps))
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != crashedStatus {
		require.NoError(c.t, err, "%s", out)
	}
	return state.Checkpoint(out)
}

func (c *clone) requireNoLocks() {
	c.t.Helper()
	require.NoError(c.t, filepath.WalkDir(c.Path(".git"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "syncline" && filepath.Base(filepath.Dir(path)) != "refs" {
			return filepath.SkipDir
		}
		require.False(c.t, strings.HasSuffix(path, ".lock"), path)
		return err
	}))
}

func TestAPassRecoversFromACrashAtEveryStep(t *testing.T) {
	const stepsOfThePass = 13
	for steps := 1; steps <= stepsOfThePass+1; steps++ {
		t.Run(strconv.Itoa(steps), func(t *testing.T) {
			remote, a, b := pair(t, files{"log.md": "start\n", "gone": "g\n", "clash.go": "base\n"})
			a.Remove("gone")
			a.WriteAll(files{"log.md": "start\nfrom a\n", "added": "a\n", "clash.go": "from a\n"})
			a.sync()
			b.Append("log.md", "committed\n")
			b.Commit("Deliberate")
			b.Append("log.md", "saved\n")
			b.Write("clash.go", "from b\n")

			at := b.crashAfter(steps)
			require.Equal(t, steps > stepsOfThePass, at == "", "the pass stopped at %q", at)
			b.Append("log.md", "after the crash\n")
			b.Git("gc", "-q", "--prune=now")

			require.Len(t, b.sync().Conflicts, 1, at)
			require.Equal(t, "start\nfrom a\ncommitted\nsaved\nafter the crash\n", remote.Show("log.md"), at)
			require.Equal(t, []string{"added", "clash.go", "log.md"}, remote.Tracked(), at)
			require.Equal(t, 1, strings.Count(remote.Git("log", "--format=%s"), "Deliberate"), at)
			require.Equal(t, []string{"base\n", "from b\n", "from a\n"}, b.sides("clash.go"), at)
			require.Equal(t, " M clash.go", b.Status(), at)
			b.requireNoLocks()
			b.Fsck()
		})
	}
}

func TestACommitAfterACrashIsNotPublishedTwice(t *testing.T) {
	for steps, want := range map[int]state.Checkpoint{2: state.Intended, 3: state.Pushed} {
		t.Run(string(want), func(t *testing.T) {
			remote, a, b := pair(t, files{"log.md": "start\n"})
			a.publish("log.md", "start\nfrom a\n")
			b.Append("log.md", "saved\n")
			require.Equal(t, want, b.crashAfter(steps))
			b.Append("log.md", "committed\n")
			b.Commit("After the crash")
			converge(t, remote, b, a)
			require.Equal(t, "start\nfrom a\nsaved\ncommitted\n", remote.Show("log.md"))
		})
	}
}

// A pass that leaves an offer moves the branch before anything is pushed, so the branch alone has the work.
func TestARewriteAfterACrashLosesNothing(t *testing.T) {
	const firstStep, lastStep = 4, 9 // from before the branch moves until the pass is over
	for habit, commands := range map[string][][]string{
		"amend":  {{"commit", "-qa", "--amend", "-m", "Amended"}},
		"mixed":  {{"reset", "-q", "HEAD~"}},
		"soft":   {{"reset", "-q", "--soft", "HEAD~"}},
		"squash": {{"reset", "-q", "--soft", "HEAD~"}, {"commit", "-qam", "Squashed"}},
	} {
		for steps := firstStep; steps <= lastStep; steps++ {
			t.Run(fmt.Sprint(habit, steps), func(t *testing.T) {
				remote, a, b := pair(t, files{"log.md": "start\n"})
				a.publish("log.md", "start\nfrom a\n")
				b.set("carry = true")
				b.Append("log.md", "committed\n")
				b.Commit("Deliberate")
				b.Append("log.md", "saved\n")
				at := b.crashAfter(steps)
				for _, args := range commands {
					if _, err := b.TryGit(args...); err != nil {
						b.Remove(".git/index.lock") // as git advises
						b.Git(args...)
					}
				}
				b.sync()
				b.Git("reset", "-q") // A soft reset may have left the file partly staged, which no pass takes.
				converge(t, remote, b, a)
				require.Equal(t, "start\nfrom a\ncommitted\nsaved\n", remote.Show("log.md"), at)
			})
		}
	}
}

// served is a remote behind a real HTTP server.
type served struct {
	*testrepo.Repo
	server *testrepo.Server
}

func servedPair(t *testing.T, seed files) (remote served, a, b *clone) {
	t.Helper()
	remote.Repo = testrepo.NewRemote(t, seed)
	remote.server = remote.Serve()
	overHTTP := func() *clone {
		repo := remote.Clone()
		repo.Git("remote", "set-url", "origin", remote.server.URL)
		return open(t, repo)
	}
	return remote, overHTTP(), overHTTP()
}

func TestAPushWhoseReplyIsDroppedLandsOnce(t *testing.T) {
	t.Parallel()
	remote, a, b := servedPair(t, files{"log.md": "start\n"})
	remote.server.Break(testrepo.Upload, testrepo.DropReply)
	require.True(t, a.publish("log.md", "start\none\n").Pushed)

	// Now the remote also goes away before it can be asked.
	remote.server.Before(testrepo.Upload, func() { remote.server.Break(testrepo.Advertise, testrepo.Unavailable) })
	for _, line := range []string{"two\n", "three\n"} {
		a.Append("log.md", line)
		a.fails(failure.Unreachable, Request{})
	}
	remote.server.Mend()
	b.sync()
	b.publish("log.md", "start\none\nTWO\n")
	converge(t, remote.Repo, a, b)
	require.Equal(t, "start\none\nTWO\nthree\n", remote.Show("log.md"))
}

// With no working file to replace, nothing is journalled between moving the branch and writing the index.
func TestACrashAfterTheIndexIsWrittenKeepsAQueuedFileLagging(t *testing.T) {
	_, a, b := pair(t, files{"code.go": numbered(nil)})
	a.publish("code.go", numbered(lines{1: "a", 9: "also a"}))
	b.Write("code.go", numbered(lines{1: "b"}))
	b.Commit("Deliberate")
	b.once(state.IndexWritten, func() { panic(crashedStatus) })
	require.Panics(t, func() { b.sync() })

	require.NoError(t, a.decide(Resolution{ID: a.queued(false)[0].ID, Side: "mine"}))
	b.sync()
	require.Equal(t, numbered(lines{1: "b", 9: "also a"}), b.Read("code.go"))
	require.Empty(t, b.Status())
}
