package gitsync

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/claims"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/ledger"
	"syncline/internal/ledger/lease"
	"syncline/internal/testing/testrepo"
	"syncline/internal/workspace"
)

// sibling adds a work tree to c's clone. Both have synced once.
func (c *clone) sibling(name string) *clone {
	c.t.Helper()
	repo := &testrepo.Repo{T: c.t, Dir: filepath.Join(c.t.TempDir(), name)}
	c.Git("worktree", "add", "-q", "--track", "-b", name, repo.Dir, "origin/"+testrepo.Branch)
	ws, err := workspace.Init(c.t.Context(), repo.Dir, workspace.InitOptions{Branch: testrepo.Branch, Agent: name})
	require.NoError(c.t, err)
	require.NoError(c.t, ws.Close())
	added := open(c.t, repo)
	if _, err := os.Stat(state.Path(c.w.ws)); err != nil {
		c.sync()
	}
	added.sync()
	return added
}

// siblings starts a parallel test with two work trees of one clone, and a peer in a clone of its own.
func siblings(t *testing.T, seed files) (remote *testrepo.Repo, a, b, peer *clone) {
	t.Helper()
	remote, a, peer = pair(t, seed)
	remote.Git("config", "core.logAllRefUpdates", "true")
	return remote, a, a.sibling("b"), peer
}

func pushesTo(remote *testrepo.Repo) int {
	return len(strings.Fields(remote.Git("log", "--walk-reflogs", "--format=%H", testrepo.Branch)))
}

// pass is a daemon's, which leaves its work to a carrier.
func (c *clone) pass() Result {
	c.t.Helper()
	result, err := c.w.Pass(c.t.Context(), Request{Unattended: true})
	require.NoError(c.t, err)
	return result
}

func (c *clone) offer(path, content string) {
	c.t.Helper()
	c.Write(path, content)
	require.Positive(c.t, c.pass().Offered)
}

func (c *clone) carry() {
	c.t.Helper()
	require.NoError(c.t, c.tryCarry())
}

func (c *clone) tryCarry() error {
	_, err := c.w.Carry(c.t.Context(), nil)
	return err
}

func TestOnePushLandsEverySiblingsWork(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"log.md": "start\n", ".syncline.toml": simulatedIndex})
	c := a.sibling("c")
	a.offer("log.md", "start\nfrom a\n")
	b.Write("log.md", "start\nfrom b\n")
	b.Git("commit", "-qam", "By hand", "--author=Someone <someone@example.com>")
	b.Git("notes", "add", "-m", "reviewed")
	b.Git("config", "notes.rewriteRef", "refs/notes/commits")
	b.offer("b.md", "b\n")
	require.Equal(t, 2, b.status().Offered)

	result := c.publish("c.md", "c\n")
	require.True(t, result.Pushed)
	require.Subset(t, result.Committed, []string{"c.md"})
	require.Zero(t, result.Unpushed)
	require.Equal(t, 1, pushesTo(remote))
	require.Equal(t, "start\nfrom a\nfrom b\n", remote.Show("log.md"))
	require.Contains(t, remote.Show(simulatedOutput), "b.md")
	require.Contains(t, remote.Show(simulatedOutput), "c.md")
	require.Equal(t, "Someone", remote.Git("log", "--format=%an", "--grep=By hand"))
	require.Contains(t, remote.Git("log", "-1", "--format=%B", "--", "b.md"), "Syncline-Agent: b\n")
	require.Zero(t, b.status().Unpushed)

	require.True(t, b.pass().Pushed)
	require.Equal(t, "reviewed", b.Git("notes", "show", remote.Git("log", "--format=%H", "--grep=By hand")))
	converge(t, remote, a, b, c)
	require.Equal(t, 1, pushesTo(remote))
}

func TestSavesJoinAnOfferThatNobodyHasTaken(t *testing.T) {
	remote, a, _, _ := siblings(t, files{"n": "0\n"})
	a.offer("n", "1\n")
	a.offer("n", "2\n")
	a.carry()
	require.Equal(t, "2\n", remote.Show("n"))
	require.Equal(t, "2", remote.Git("rev-list", "--count", "HEAD"))
}

func TestAnOfferStaysOnTheBoardWhenARarePushIsNear(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"n": "0\n"})
	a.set("push_interval = '1h'")
	b.publish("b", "b\n")
	a.offer("n", "1\n")
	budgets, _ := filepath.Glob(a.Path(".git/syncline/remotes/*/budget.json"))
	require.Len(t, budgets, 1)
	a.w.reached = func(at state.Checkpoint) { require.NotEqual(t, state.Retracted, at) }
	a.Write("n", "2\n")
	sent := time.Now().Add(2*time.Second - time.Hour).Format(time.RFC3339Nano)
	require.NoError(t, os.WriteFile(budgets[0], fmt.Appendf(nil, `{"format":1,"value":{"sent":[%q],"files":%[1]q}}`, sent), 0o600))
	a.pass()
	a.w.reached = nil
	b.publish("b", "again\n")
	require.Equal(t, "1\n", remote.Show("n"))
	a.sync()
	require.Equal(t, "2\n", remote.Show("n"))
}

func TestWorkThatLandedIsNotPublishedAgainAfterOthersHaveChangedIt(t *testing.T) {
	remote, a, b, peer := siblings(t, files{"log.md": "start\n"})
	b.offer("b", "b\n")
	a.offer("log.md", "start\nfrom a\n")
	peer.publish("first", "1\n")
	a.pass() // The offered commit gets another name, and a third from its carrier.
	b.sync()
	peer.sync()
	peer.publish("log.md", "start\nFROM A, mended\n")
	a.Write("later", "l\n")
	converge(t, remote, a, b, peer)
	require.Equal(t, "start\nFROM A, mended\n", remote.Show("log.md"))
}

func TestAnOwnerGoesOnWhileItsOfferIsBeingPushed(t *testing.T) {
	remote, a, b, peer := siblings(t, files{"log.md": "start\n"})
	b.offer("b", "b\n")
	a.offer("log.md", "start\none\n")
	peer.publish("pulled", "p\n")
	b.once(state.Sealed, func() {
		a.offer("log.md", "start\none\ntwo\n")
		require.True(t, a.Exists("pulled"))
	})
	b.carry()
	require.Equal(t, "start\none\n", remote.Show("log.md"))
	peer.sync()
	peer.publish("log.md", "start\nONE\n")
	converge(t, remote, a, b)
	require.Equal(t, "start\nONE\ntwo\n", remote.Show("log.md"))
}

func TestAnOfferThatClashesIsQueuedByItsOwnerAndTheRestLand(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"code.go": "base\n"})
	a.offer("code.go", "from a\n")
	b.Write("other", "o\n")
	result := b.publish("code.go", "from b\n")
	require.Len(t, result.Conflicts, 1)
	require.True(t, result.Pushed)
	require.Equal(t, "from a\no\n", remote.Show("code.go")+remote.Show("other"))
	require.Len(t, a.queued(false), 1, "the entry is shared")
}

func TestAnOfferGoesBackForANewClaimOrALostLease(t *testing.T) {
	t.Run("claim", func(t *testing.T) {
		remote, a, b, peer := siblings(t, files{"code.go": "base\n"})
		a.offer("code.go", "from a\n")
		b.once(state.Sealed, func() {
			_, err := board(peer).Claim(t.Context(), "key", claims.ClaimOptions{Paths: []string{"code.go"}, TTL: time.Hour})
			require.NoError(t, err)
		})
		require.True(t, b.publish("b", "b\n").Pushed)
		require.Equal(t, "base\n", remote.Show("code.go"))
		require.Equal(t, []string{"claimed code.go"}, heldPaths(a.pass()))
	})
	t.Run("lease", func(t *testing.T) {
		remote, a, b, peer := siblings(t, files{"n": "n\n"})
		_, err := board(a).AddTask(t.Context(), "t", claims.TaskOptions{})
		require.NoError(t, err)
		_, err = board(a).Claim(t.Context(), "t", claims.ClaimOptions{})
		require.NoError(t, err)
		a.offer("work", "abandoned\n")
		peer.changeClaims(func(tx *ledger.Tx) error {
			record, _, _ := lease.Find(tx, "t")
			task, _, _ := lease.FindTask(tx, "t")
			task.Reclaim("owner", 3)
			_, err := lease.End(tx, record, lease.Reclaimed, "second", time.Now())
			return errors.Join(err, lease.PutTask(tx, task))
		})
		_, err = claims.New(peer.w.ws, "second").Claim(t.Context(), "t", claims.ClaimOptions{})
		require.NoError(t, err)
		require.True(t, b.publish("b", "b\n").Pushed)
		require.Equal(t, []string{"b", "n"}, remote.Tracked())
		require.Equal(t, []string{"lost-lease work"}, heldPaths(a.pass()))
	})
}

func TestWhatTheRemoteRefusesIsHeldByItsOwnerAlone(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"n": "n\n"})
	remote.Hook("pre-receive", `while read old new ref; do git cat-file -e $new:bad 2>/dev/null && { echo "file bad is not allowed"; exit 1; }; done; exit 0`)
	a.offer("bad", "b\n")
	require.True(t, b.publish("good", "g\n").Pushed)
	require.Equal(t, []string{"refused bad"}, heldPaths(a.pass()))
	require.Equal(t, []string{"good", "n"}, remote.Tracked())
}

func TestNobodyCarriesWhatItsOwnerHasTakenBack(t *testing.T) {
	for name, takeBack := range map[string]func(*clone){
		"reset":     func(c *clone) { c.Git("reset", "-q", "--hard", "HEAD^") },
		"pause":     func(c *clone) { require.NoError(c.t, c.w.Pause(c.t.Context())) },
		"removal":   func(c *clone) { c.Git("worktree", "remove", "--force", c.Dir) },
		"new guard": func(c *clone) { c.set("max_file_mb = 1"); c.pass() },
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, b, _ := siblings(t, files{"n": "n\n"})
			b.offer("unwanted", strings.Repeat("u", 2*megabyte))
			takeBack(b)
			require.True(t, a.publish("a", "a\n").Pushed)
			require.Equal(t, []string{"a", "n"}, remote.Tracked())
		})
	}
}

func TestAnAmendOfWorkThatHasLandedFollowsIt(t *testing.T) {
	remote, a, b, peer := siblings(t, files{"code.go": "base\n"})
	a.Write("code.go", "first\n")
	a.Commit("By hand")
	a.pass()
	peer.publish("p", "p\n")
	b.publish("b", "b\n")
	a.Write("code.go", "second\n")
	a.Git("commit", "-qa", "--amend", "--no-edit")
	converge(t, remote, a, b)
	require.Equal(t, "second\n", remote.Show("code.go"))
}

func TestTheOwnersPrePushHookPassesAnOffer(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"n": "n\n"})
	a.Git("config", "core.hooksPath", "hooks")
	b.Write(".gitignore", "/hooks\n")
	b.Write("hooks/pre-push", "#!/bin/sh\nread local new remote old; test $1 = origin -a $remote = refs/heads/main && ! git cat-file -e $new:bad\n")
	require.NoError(t, os.Chmod(b.Path("hooks/pre-push"), 0o700))
	b.offer("good", "g\n")
	a.publish("a", "a\n")
	require.Contains(t, remote.Tracked(), "good")

	b.Write("bad", "b\n")
	_, err := b.w.Pass(t.Context(), Request{Unattended: true})
	require.True(t, failure.Is(err, failure.Refused), err)
	a.publish("a", "again\n")
	require.NotContains(t, remote.Tracked(), "bad")
}

func TestABatchIsCheckedOnceAndTheOfferAtFaultGoesBack(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"n": "n\n"})
	c := a.sibling("c")
	runs := a.checkWith("! grep -r bad .", "")
	for _, other := range []*clone{b, c} {
		settings, err := os.ReadFile(a.w.ws.LocalPath())
		require.NoError(t, err)
		other.set(string(settings))
	}
	a.offer("a", "a\n")
	b.offer("b", "b\n")
	require.True(t, c.publish("c", "c\n").Pushed)
	require.Equal(t, []int{1, 1}, []int{runs(), pushesTo(remote)})

	a.offer("a", "bad line\n")
	b.offer("b", "good\n")
	require.True(t, c.publish("c", "good\n").Pushed)
	require.Equal(t, "a\ngood\ngood\n", remote.Show("a")+remote.Show("b")+remote.Show("c"))
	before, result := runs(), a.pass()
	require.Equal(t, []string{"check a"}, heldPaths(result))
	require.Contains(t, strings.Join(a.status().Warnings, ""), "bad line")
	require.Zero(t, a.pass().Offered)
	require.Equal(t, before, runs(), "the owner does not check it again")

	// On a new tip it is offered again, and costs the others nothing.
	b.publish("b", "better\n")
	require.Equal(t, []string{"check a"}, heldPaths(a.pass()))
	before = runs()
	c.publish("c", "better\n")
	require.Equal(t, before+1, runs())
	require.Empty(t, a.publish("a", "mended\n").Held)
	converge(t, remote, a, b, c)
	requireNowhere(t, remote, "bad line")
}

func TestOffersWithAnotherCheckAreLeftToTheirOwner(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"n": "n\n"})
	a.checkWith("false", "")
	a.offer("a", "a\n")
	require.True(t, b.publish("b", "b\n").Pushed)
	require.Equal(t, []string{"b", "n"}, remote.Tracked())
}

func TestALoneWorkspaceSavesAndPullsDuringItsCheck(t *testing.T) {
	remote, a, peer := pair(t, files{"n": "n\n"})
	gate := filepath.Join(t.TempDir(), "gate")
	a.checkWith(fmt.Sprintf("until test -e %s; do sleep 0.02; done", gate), "")
	a.offer("first", "1\n")
	carried := make(chan error)
	go func() { carried <- a.tryCarry() }()
	require.Eventually(t, func() bool { return a.status().Checking == 1 }, time.Minute, 10*time.Millisecond)

	peer.publish("pulled", "p\n")
	a.offer("second", "2\n")
	require.True(t, a.Exists("pulled"))
	require.Equal(t, []int{2, 1}, []int{a.status().Unpushed, a.status().Offered})
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	require.NoError(t, <-carried)
	require.Equal(t, []string{"first", "n", "pulled"}, remote.Tracked())
	converge(t, remote, a, peer)
	require.Equal(t, "4", remote.Git("rev-list", "--count", "HEAD"))
}

func TestACarrierThatIsStuckHoldsUpNobodyAndLandsNothingTwice(t *testing.T) {
	remote, a, b, _ := siblings(t, files{"log.md": "start\n"})
	a.offer("log.md", "start\nfrom a\n")
	b.once(state.Sealed, func() {
		// A process that is suspended keeps its lock, and shows no sign of life.
		turns, err := filepath.Glob(filepath.Join(a.w.ws.Repo.CommonDir, "syncline/offers/*/turn"))
		require.NoError(t, err)
		done := make(chan struct{})
		defer close(done)
		stuck, err := os.Stat(turns[0])
		require.NoError(t, err)
		go func() {
			for now, _ := os.Stat(turns[0]); now != nil && os.SameFile(stuck, now); now, _ = os.Stat(turns[0]) {
				_ = os.Chtimes(turns[0], time.Unix(1, 0), time.Unix(1, 0))
				select {
				case <-done:
					return
				case <-time.After(5 * time.Millisecond):
				}
			}
		}()
		require.True(t, a.sync().Pushed)
		a.publish("log.md", "start\nFROM A\n")
	})
	require.True(t, b.publish("b", "b\n").Pushed)
	converge(t, remote, a, b)
	require.Equal(t, "start\nFROM A\n", remote.Show("log.md"))
	require.Equal(t, "4", remote.Git("rev-list", "--count", "HEAD"))
}

func TestEachOfferLandsOnceWhereverItsCarrierOrOwnerIsKilled(t *testing.T) {
	for steps := 1; steps <= 22; steps++ {
		t.Run(strconv.Itoa(steps), func(t *testing.T) {
			remote, a, b, peer := siblings(t, files{"a.md": "start\n", "b.md": "start\n"})
			a.offer("a.md", "start\nfrom a\n")
			b.offer("b.md", "start\nfrom b\n")
			peer.publish("p", "p\n")
			b.Append("b.md", "more\n")
			at := b.crashAfter(steps)
			require.True(t, steps < 22 || at == "", "the sync has more steps: %s", at)
			b.Git("gc", "-q", "--prune=now")

			// Whatever has landed is changed, so that a second landing would show.
			a.sync()
			peer.sync()
			peer.Write("a.md", strings.ToUpper(peer.Read("a.md")))
			landed := peer.Read("b.md")
			peer.publish("b.md", strings.Replace(landed, "from b", "FROM B", 1))
			converge(t, remote, b, a, peer)
			require.Equal(t, "START\nFROM A\n", remote.Show("a.md"), at)
			require.Equal(t, "start\nfrom b\nmore\n", strings.ToLower(remote.Show("b.md")), at)
			require.Equal(t, strings.Contains(landed, "from b"), strings.Contains(remote.Show("b.md"), "FROM B"), at)
			a.requireNoLocks()
		})
	}
}

func TestABatchWhoseReplyIsDroppedLandsOnce(t *testing.T) {
	t.Parallel()
	for _, fault := range []testrepo.Fault{testrepo.DropReply, testrepo.DropRequest} {
		remote, a, peer := servedPair(t, files{"log.md": "start\n"})
		b := a.sibling("b")
		b.offer("b", "b\n")
		a.offer("log.md", "start\none\n")
		remote.server.Break(testrepo.Upload, fault)
		remote.server.Before(testrepo.Upload, func() { remote.server.Break(testrepo.Advertise, testrepo.Unavailable) })
		b.fails(failure.Unreachable, Request{})
		require.Equal(t, StateOffline, b.status().State)
		a.Append("log.md", "two\n")
		a.syncWith(Request{NoFetch: true, NoPush: true})

		remote.server.Mend()
		require.Equal(t, fault == testrepo.DropReply, remote.Show("b") != "")
		b.sync()
		peer.sync()
		peer.publish("log.md", "start\nONE\n")
		converge(t, remote.Repo, a, b, peer)
		require.Equal(t, "start\nONE\ntwo\n", remote.Show("log.md"))
	}
}
