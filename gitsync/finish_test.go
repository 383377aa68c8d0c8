package gitsync

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/claims"
	"syncline/conflicts"
	"syncline/gitsync/internal/draft"
	"syncline/gitsync/internal/offer"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/ledger"
	"syncline/internal/ledger/lease"
	"syncline/internal/ledger/wish"
	"syncline/internal/testing/testrepo"
	"syncline/internal/workspace"
)

const (
	crashFinishVariable = "CRASH_TEST_FINISH" // if set, this task is finished
	refusesBad          = "check = ['sh', '-c', '! grep -r --exclude=.git BAD .']\n"
)

// workOn makes a new task c's current one, as if it had resumed it from "earlier", and gives it a draft.
func (c *clone) workOn(id, settings string) {
	c.t.Helper()
	c.set("commit = 'task'\n" + settings)
	ctx, agent := c.t.Context(), c.w.ws.DefaultAgent()
	board := claims.New(c.w.ws, agent)
	_, err := board.AddTask(ctx, id, claims.TaskOptions{Title: "Do " + id})
	require.NoError(c.t, err)
	granted, err := board.Claim(ctx, id, claims.ClaimOptions{})
	require.NoError(c.t, err)
	require.NoError(c.t, c.w.ws.SetTask(&workspace.Task{Key: id, Token: granted.Token, Agent: agent, Stage: workspace.Working,
		Agents: []string{"earlier", agent}}))
	base, err := c.w.ws.Repo.Refs.Read(ctx, "refs/remotes/origin/"+testrepo.Branch)
	require.NoError(c.t, err)
	stored := draft.Draft{Task: id, Token: granted.Token, Base: base, At: time.Now()}
	require.NoError(c.t, stored.Write(c.w.ws.Repo.Objects))
	c.Git("push", "-q", "origin", stored.Hash.String()+":"+draft.Ref("refs/syncline/", id))
	c.changeClaims(func(tx *ledger.Tx) error {
		task, _, _ := lease.FindTask(tx, id)
		task.Draft = stored.Hash
		return lease.PutTask(tx, task)
	})
}

func (c *clone) ledgerNow() *ledger.View {
	c.t.Helper()
	setup, err := c.w.ws.LoadLenient()
	require.NoError(c.t, err)
	book, err := c.w.ws.Ledger(c.t.Context(), setup, lease.Ledger, nil)
	require.NoError(c.t, err)
	view, err := book.Read(c.t.Context())
	require.NoError(c.t, err)
	return view
}

func (c *clone) finishTask(id string) Result {
	c.t.Helper()
	result, err := c.w.FinishTask(c.t.Context(), FinishRequest{Task: id})
	require.NoError(c.t, err)
	return result
}

// cannotFinish requires that nothing lands, and that the task and its draft stay.
func (c *clone) cannotFinish(remote *testrepo.Repo, id string, kind failure.Kind) failure.Error {
	c.t.Helper()
	_, err := c.w.FinishTask(c.t.Context(), FinishRequest{Task: id})
	require.Error(c.t, err)
	require.Equal(c.t, kind, failure.Describe(err).Kind, "%v", err)
	require.ErrorContains(c.t, err, "none of its work has landed")
	c.sync()
	require.Empty(c.t, remote.Git("log", "--format=%s", "--grep=^Syncline-Task: "+id+"$"))
	require.NotEmpty(c.t, remote.Git("for-each-ref", draft.Ref("refs/syncline/", id)))
	task, _, _ := lease.FindTask(c.ledgerNow(), id)
	require.NotEqual(c.t, lease.Done, task.Status)
	return *failure.Describe(err)
}

// requireDone requires a task to be over in every place, with these commits on the branch, newest first.
func (c *clone) requireDone(remote *testrepo.Repo, id string, subjects ...string) {
	c.t.Helper()
	require.Equal(c.t, strings.Join(subjects, "\n"), remote.Git("log", "--format=%s", "--grep=^Syncline-Task: "+id+"$"))
	view := c.ledgerNow()
	task, _, _ := lease.FindTask(view, id)
	_, held, _ := lease.Find(view, id)
	require.Equal(c.t, lease.Done, task.Status)
	require.False(c.t, held)
	require.Zero(c.t, task.Draft)
	require.Empty(c.t, remote.Git("for-each-ref", draft.Ref("refs/syncline/", id)))
	current, err := c.w.ws.Task()
	require.NoError(c.t, err)
	require.Nil(c.t, current)
	require.Empty(c.t, c.Status())
	require.Zero(c.t, c.sync().Unpushed)
	require.Equal(c.t, remote.Head(), c.Head())
}

// waysToLand are the settings for each way that a task's work can go out.
var waysToLand = map[string]func(remote *testrepo.Repo, c *clone) string{
	"alone":     func(*testrepo.Repo, *clone) string { return "" },
	"plain git": func(*testrepo.Repo, *clone) string { return "transport = 'git'\n" },
	"carried":   func(*testrepo.Repo, *clone) string { return refusesBad },
	"carry":     func(*testrepo.Repo, *clone) string { return refusesBad + "carry = true\n" },
	"not atomic": func(remote *testrepo.Repo, _ *clone) string {
		remote.Git("config", "receive.advertiseAtomic", "false")
		return "transport = 'git'\n"
	},
	"ledger_remote": func(_ *testrepo.Repo, c *clone) string {
		c.Git("remote", "add", "books", testrepo.NewRemote(c.t, files{"x": "x\n"}).Dir)
		return refusesBad + "ledger_remote = 'books'\n"
	},
}

func TestATaskLandsWithItsClosing(t *testing.T) {
	t.Parallel()
	for name, prepare := range waysToLand {
		t.Run(name, func(t *testing.T) {
			remote, a, peer := pair(t, files{"log.md": "start\n", "gone": "g\n"})
			a.workOn("t", prepare(remote, a))
			a.Write("own", "o\n")
			a.Commit("By hand\n\nSigned-off-by: A <a@example.com>")
			a.Append("log.md", "staged\n")
			a.Git("add", "log.md")
			a.Append("log.md", "saved\n")
			a.Remove("gone")
			peer.publish("other", "p\n")

			require.True(t, a.finishTask("t").Pushed)
			a.requireDone(remote, "t", "Do t", "By hand")
			require.Equal(t, "start\nstaged\nsaved\n", remote.Show("log.md"))
			require.Equal(t, []string{"log.md", "other", "own"}, remote.Tracked())
			agent := a.w.ws.DefaultAgent()
			require.Equal(t, "earlier,"+agent, remote.Git("log", "-1", "--format=%(trailers:key=Syncline-Agent,valueonly,separator=%x2C)"))
			require.Equal(t, "Signed-off-by: A <a@example.com>\nSyncline-Agent: "+agent+"\nSyncline-Task: t\n",
				remote.Git("log", "-1", "--format=%(trailers)", "HEAD~"))
		})
	}
}

func TestSiblingsTasksAndRenewalsShareOnePush(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"x": "x\n"})
	a.workOn("ta", "")
	b.workOn("tb", "")
	renewed := lease.Record{Key: "k", Holder: "h", Workspace: a.w.ws.ID, Token: 1, TTLSecs: 300, RenewedAt: time.Now().Add(-time.Minute).UTC()}
	a.changeClaims(func(tx *ledger.Tx) error { return lease.Put(tx, renewed) })
	require.NoError(t, wish.Post(a.ledgerNow(), a.w.ws.ID, wish.List{Renew: []wish.Wish{wish.For(renewed, time.Now().Add(time.Hour))}}))
	a.Write("a", "a\n")
	b.Write("b", "b\n")
	b.once(state.Offered, func() { panic(crashedStatus) }) // Its offer outlives a command that is killed.
	require.Panics(t, func() { b.finishTask("tb") })
	before := a.ledgerNow().Sequence

	a.finishTask("ta")
	view := a.ledgerNow()
	require.Equal(t, before+1, view.Sequence)
	require.Equal(t, 1, pushesTo(remote))
	record, _, _ := lease.Find(view, "k")
	require.True(t, record.RenewedAt.After(renewed.RenewedAt))
	b.pass()
	a.requireDone(remote, "ta", "Do ta")
	b.requireDone(remote, "tb", "Do tb")
}

func TestNoPartOfATaskLandsAlone(t *testing.T) {
	t.Parallel()
	type obstacle struct {
		settings, told string
		kind           failure.Kind
		// raise returns what mends it.
		raise func(remote *testrepo.Repo, a, peer *clone) func()
	}
	rewrite := func(a *clone, path, content string) func() { return func() { a.Write(path, content) } }
	for name, o := range map[string]obstacle{
		"a guard": {"", "new looks like a secret", failure.Unsettled, func(_ *testrepo.Repo, a, _ *clone) func() {
			a.Write("new", token+"\n")
			return rewrite(a, "new", "fine\n")
		}},
		"a claim": {"", "code.go is under rival's claim", failure.Unsettled, func(_ *testrepo.Repo, _, peer *clone) func() {
			board := claims.New(peer.w.ws, "rival")
			_, err := board.Claim(peer.t.Context(), "k", claims.ClaimOptions{Paths: []string{"code.go"}})
			require.NoError(peer.t, err)
			return func() {
				_, err := board.Release(peer.t.Context(), "k", 0)
				require.NoError(peer.t, err)
			}
		}},
		"a clash": {"", "conflicts with the shared branch", failure.Unsettled, func(_ *testrepo.Repo, a, peer *clone) func() {
			peer.publish("code.go", numbered(lines{1: "peer"}))
			return func() { require.NoError(a.t, a.decide(Resolution{ID: "code.go", Side: conflicts.Mine})) }
		}},
		"a clash during the check": {refusesBad, "conflicts with the shared branch", failure.Unsettled, func(_ *testrepo.Repo, a, peer *clone) func() {
			a.once(state.Sealed, func() { peer.publish("code.go", numbered(lines{1: "peer"})) })
			return func() { require.NoError(a.t, a.decide(Resolution{ID: "code.go", Side: conflicts.Mine})) }
		}},
		"a refusal": {"", "no big files", failure.Refused, func(remote *testrepo.Repo, a, _ *clone) func() {
			remote.Hook("pre-receive", `while read old new ref; do
				if [ $ref = refs/heads/main ] && git cat-file -e $new:big 2>/dev/null; then echo "no big files: big"; exit 1; fi; done`)
			a.Write("big", "b\n")
			return func() { a.Remove("big") }
		}},
		"a commit hook": {"", "not yet", failure.Unsettled, func(_ *testrepo.Repo, a, _ *clone) func() {
			a.Hook("pre-commit", "echo not yet; exit 1")
			return func() { a.Hook("pre-commit", "") }
		}},
		"the pre-push hook": {refusesBad, "not yet", failure.Refused, func(_ *testrepo.Repo, a, _ *clone) func() {
			a.Hook("pre-push", "if grep -q refs/heads/main; then echo not yet >&2; exit 1; fi")
			return func() { a.Hook("pre-push", "") }
		}},
		"the check": {refusesBad, "new:BAD", failure.Unsettled, func(_ *testrepo.Repo, a, _ *clone) func() {
			a.Write("new", "BAD\n")
			return rewrite(a, "new", "fine\n")
		}},
		"a required check": {"", "has none", failure.Unsettled, func(_ *testrepo.Repo, a, peer *clone) func() {
			peer.set(refusesBad)
			require.True(peer.t, peer.publish(".syncline.toml", "require_check = true\n").Pushed)
			return func() { a.set("commit = 'task'\n" + refusesBad) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, peer := pair(t, files{"code.go": numbered(nil)})
			a.workOn("t", o.settings)
			a.Write("own", "o\n")
			a.Commit("By hand")
			a.WriteAll(files{"code.go": numbered(lines{1: "mine"}), "plain": "p\n"})
			mend := o.raise(remote, a, peer)

			for range 2 {
				problem := a.cannotFinish(remote, "t", o.kind)
				require.Contains(t, problem.Message, o.told)
				require.Contains(t, problem.Hint, "syncline task done t")
				require.Subset(t, []string{"code.go", ".syncline.toml"}, remote.Tracked())
				require.Equal(t, numbered(lines{1: "mine"}), a.Read("code.go"))
			}
			mend()
			a.finishTask("t")
			a.requireDone(remote, "t", "Do t", "By hand")
			require.Equal(t, numbered(lines{1: "mine"}), remote.Show("code.go"))
			require.Equal(t, "p\n", remote.Show("plain"))
			require.Empty(t, remote.Git("log", "--format=%h", "-G", "BAD|"+token))
			require.Equal(t, 1, strings.Count(remote.Git("log", "--format=%B"), "Syncline-Done"))
		})
	}
}

func TestAHolderWhoLostTheLeaseLandsNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"alone", "plain git", "carried", "not atomic", "ledger_remote"} {
		t.Run(name, func(t *testing.T) {
			remote, a, _ := pair(t, files{"x": "x\n"})
			a.workOn("t", waysToLand[name](remote, a))
			a.Write("work", "w\n")
			lastMoment := state.Sealed
			if !strings.Contains(a.Read(".git/syncline/config.toml"), "check") {
				lastMoment = state.Intended
			}
			a.once(lastMoment, func() {
				a.changeClaims(func(tx *ledger.Tx) error {
					record, _, _ := lease.Find(tx, "t")
					record.Holder, record.Workspace, record.Token = "next", "elsewhere", tx.Sequence
					return lease.Put(tx, record)
				})
			})
			require.Equal(t, "next", a.cannotFinish(remote, "t", failure.Conflict).Holder)
			require.Equal(t, "w\n", a.Read("work"))
		})
	}
}

func TestATaskWithNoChangeJustCloses(t *testing.T) {
	remote, a, _ := pair(t, files{"x": "x\n"})
	a.workOn("t", refusesBad)
	a.Write("x", "BAD\n")
	a.cannotFinish(remote, "t", failure.Unsettled)
	a.Write("x", "x\n")
	require.False(t, a.finishTask("t").Pushed)
	a.requireDone(remote, "t")
	require.Equal(t, "1", remote.Git("rev-list", "--count", "HEAD"))
}

func TestAnInterruptedFinishLeavesNothingOnOffer(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"x": "x\n"})
	a.workOn("t", "")
	a.Write("work", "w\n")
	ctx, cancel := context.WithCancel(t.Context())
	a.once(state.Offered, cancel)
	_, err := a.w.FinishTask(ctx, FinishRequest{Task: "t"})
	require.ErrorContains(t, err, "none of its work has landed")
	b.publish("b", "b\n")
	require.Equal(t, []string{"b", "x"}, remote.Tracked())
	a.finishTask("t")
	a.requireDone(remote, "t", "Do t")
}

func TestATaskLandsOnceAfterACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"alone", "carried", "not atomic"} {
		t.Run(name, func(t *testing.T) {
			remote, a, peer := pair(t, files{"log.md": "start\n"})
			settings, want := waysToLand[name](remote, a), "start\n"
			for steps, at := 1, state.Checkpoint("none"); at != ""; steps++ {
				id := fmt.Sprint("t", steps)
				a.workOn(id, settings)
				a.Append("log.md", id+"\n")
				want += id + "\n"
				at = a.crashAfter(steps, crashFinishVariable+"="+id)
				if task, _, _ := lease.FindTask(a.ledgerNow(), id); name != "not atomic" {
					require.Equal(t, task.Status == lease.Done, remote.Show("log.md") == want, at)
				}
				peer.publish("other", id+"\n")
				if current, _ := a.w.ws.Task(); current != nil {
					a.finishTask(id)
				}
				a.requireDone(remote, id, "Do "+id)
				require.Equal(t, want, remote.Show("log.md"), at)
			}
			a.requireNoLocks()
		})
	}
}

func TestATaskWhoseReplyIsDroppedLandsOnce(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", refusesBad} {
		remote, a, _ := servedPair(t, files{"log.md": "start\n"})
		a.workOn("t", settings)
		a.Append("log.md", "work\n")
		remote.server.Break(testrepo.Upload, testrepo.DropReply)
		remote.server.Before(testrepo.Upload, func() {
			remote.server.Break(testrepo.Advertise, testrepo.Unavailable)
			remote.server.Break(testrepo.Download, testrepo.Unavailable)
		})
		for range 2 {
			_, err := a.w.FinishTask(t.Context(), FinishRequest{Task: "t"})
			require.ErrorContains(t, err, "may have landed")
		}
		remote.server.Mend()
		a.finishTask("t")
		a.requireDone(remote.Repo, "t", "Do t")
		require.Equal(t, "start\nwork\n", remote.Show("log.md"))
	}
}

func TestWhoeverSeesTheLastCommitClosesTheTask(t *testing.T) {
	t.Parallel()
	for name, see := range map[string]func(peer *clone){
		"a pass": func(peer *clone) { peer.sync() },
		"the next taker": func(peer *clone) {
			peer.changeClaims(func(tx *ledger.Tx) error {
				record, _, _ := lease.Find(tx, "t")
				record.RenewedAt, record.Holder = record.RenewedAt.Add(-time.Hour), "gone" // No commit of that name keeps it alive.
				return lease.Put(tx, record)
			})
			_, _, err := claims.New(peer.w.ws, "next").NextTask(peer.t.Context(), claims.NextOptions{})
			require.ErrorContains(peer.t, err, "no task is ready")
		},
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, peer := pair(t, files{"x": "x\n"})
			a.workOn("t", waysToLand["not atomic"](remote, a))
			a.Write("work", "w\n")
			a.once(state.WorkPushed, func() { panic(crashedStatus) })
			require.Panics(t, func() { a.finishTask("t") })
			see(peer)
			task, _, _ := lease.FindTask(peer.ledgerNow(), "t")
			require.Equal(t, lease.Done, task.Status)
			peer.sync()
			require.Empty(t, remote.Git("for-each-ref", "refs/syncline/drafts"))
		})
	}
}

func TestATaskWaitsForItsClonesTurnToCarry(t *testing.T) {
	remote, a, peer := pair(t, files{"x": "x\n"})
	gate := filepath.Join(t.TempDir(), "gate")
	settings := fmt.Sprintf("carry = true\ncheck = ['sh', '-c', 'touch %s.waits; until test -e %[1]s; do sleep 0.02; done']\n", gate)
	a.workOn("t", settings)
	peer.set(settings)
	peer.offer("p", "p\n")
	carried := make(chan error, 1)
	go func() { carried <- peer.tryCarry() }()
	require.Eventually(t, func() bool { _, err := os.Stat(gate + ".waits"); return err == nil }, time.Minute, 10*time.Millisecond)

	a.Write("work", "w\n")
	setup, err := a.w.ws.LoadLenient()
	require.NoError(t, err)
	board := offer.Open(a.w.ws, setup)
	go func() {
		for _, err := os.Stat(board.ExchangePath()); err != nil && t.Context().Err() == nil; _, err = os.Stat(board.ExchangePath()) {
			time.Sleep(10 * time.Millisecond)
		}
		_ = os.WriteFile(gate, nil, 0o600)
	}()
	a.w.reached = func(at state.Checkpoint) { require.NotEqual(t, state.Posting, at) }
	a.finishTask("t")
	require.NoError(t, <-carried)
	a.requireDone(remote, "t", "Do t")
	require.Equal(t, "Do t", remote.Git("log", "-1", "--format=%s"))
}

func TestATaskThatIsSignedAndRebuildsAnIndexLandsAsOneCommitAfterAMend(t *testing.T) {
	remote, a, _ := pair(t, files{"x.md": "x\n", ".syncline.toml": simulatedIndex})
	key := filepath.Join(t.TempDir(), "key")
	require.NoError(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	for name, value := range map[string]string{"gpg.format": "ssh", "commit.gpgsign": "true", "user.signingkey": key} {
		a.Git("config", name, value)
	}
	a.workOn("t", refusesBad)
	a.Write("work.md", "BAD\n")
	a.cannotFinish(remote, "t", failure.Unsettled)
	a.WriteAll(files{"work.md": "fine\n", "more.md": "m\n"})
	a.finishTask("t")
	a.requireDone(remote, "t", "sync: update "+simulatedOutput, "Do t")
	require.Contains(t, remote.Show(simulatedOutput), "more.md")
	require.Contains(t, remote.Git("cat-file", "commit", "HEAD~"), "gpgsig")
	require.Contains(t, remote.Git("cat-file", "commit", "HEAD~"), "Syncline-Done")
}
