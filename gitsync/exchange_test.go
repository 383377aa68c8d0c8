package gitsync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/offer"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/git/remote"
	"syncline/internal/testing/testrepo"
)

// carriers starts a parallel test with two clones that carry, and a peer that does not.
func carriers(t *testing.T, seed files) (remote *testrepo.Repo, a, b, peer *clone) {
	t.Helper()
	remote, a, b = pair(t, seed)
	remote.Git("config", "core.logAllRefUpdates", "true")
	a.set("carry = true")
	b.set("carry = true")
	return remote, a, b, open(t, remote.Clone())
}

func offerRefs(remote *testrepo.Repo) []string {
	return strings.Fields(remote.Git("for-each-ref", "--format=%(refname)", "refs/syncline/carry/*/offers/*"))
}

// carryUntil stops a carrier at a point, as if it had died there.
func (c *clone) carryUntil(point state.Checkpoint, before func(state.Checkpoint)) {
	c.t.Helper()
	require.True(c.t, c.carryAtMostUntil(point, before), "no carrier reached %q", point)
}

func (c *clone) carryAtMostUntil(point state.Checkpoint, before func(state.Checkpoint)) (reached bool) {
	ctx, stop := context.WithCancel(c.t.Context())
	defer stop()
	c.w.reached = func(at state.Checkpoint) {
		if before(at); at == point {
			stop()
		}
	}
	_ = c.w.carry(ctx, caller{urgency: remote.Explicit})
	c.w.reached = nil
	return ctx.Err() != nil
}

// step has a carrier wait a little, or look and act once.
func (c *clone) step() {
	c.t.Helper()
	errand, err := c.w.newErrand(c.t.Context(), caller{urgency: remote.Explicit})
	require.NoError(c.t, err)
	_, err = errand.step(c.t.Context())
	require.NoError(c.t, err)
}

// post leaves an offer on the remote, since a peer's push comes before c's own.
func (c *clone) post(peer *clone, path, content string) {
	c.t.Helper()
	c.offer(path, content)
	c.carryUntil(state.Posted, c.loseRaceTo(peer))
}

func (c *clone) loseRaceTo(peer *clone) func(state.Checkpoint) {
	raced := false
	return func(at state.Checkpoint) {
		if at == state.Sealed && !raced {
			raced = true
			peer.publish("race", time.Now().String())
		}
	}
}

func TestOnePushLandsSeveralClonesOffersAndRemovesTheirRefs(t *testing.T) {
	remote, a, b, peer := carriers(t, files{"log.md": "start\n"})
	c := open(t, remote.Clone())
	c.set("carry = true\ntransport = 'git'")
	a.Git("config", "user.name", "Owner")
	a.Write("code", "a\n")
	a.Commit("By hand")
	a.post(peer, "log.md", "start\nfrom a\n")
	b.post(peer, "log.md", "start\nfrom b\n")
	require.Len(t, offerRefs(remote), 2)
	before := pushesTo(remote)

	// Both owners are gone, which holds up nobody for long.
	require.True(t, c.publish("c", "c\n").Pushed)
	require.Equal(t, before+1, pushesTo(remote))
	require.Empty(t, offerRefs(remote))
	require.Equal(t, "start\nfrom a\nfrom b\n", remote.Show("log.md"))
	require.Equal(t, a.Git("log", "-1", "--format=%an %cn %B", "--grep=By hand"), remote.Git("log", "--format=%an %cn %B", "--grep=By hand"))

	peer.sync()
	peer.publish("log.md", "start\nFROM A\nFROM B\n")
	require.True(t, a.sync().Pushed)
	converge(t, remote, a, b, c, peer)
	require.Equal(t, "start\nFROM A\nFROM B\n", remote.Show("log.md"))
	remote.Fsck()
}

func TestACloneThatMeetsNobodyPushesOnce(t *testing.T) {
	remote, a, _, _ := carriers(t, files{"n": "n\n"})
	require.True(t, a.publish("a", "a\n").Pushed)
	require.Empty(t, remote.Git("for-each-ref", "refs/syncline"))
}

func TestACloneThatPostsWithoutLookingDoesNotCarryAheadOfItsRank(t *testing.T) {
	origin, a, b, peer := carriers(t, files{"n": "n\n"})
	b.post(peer, "first", "b\n")
	require.True(t, b.sync().Pushed)
	a.post(peer, "a", "a\n")
	b.offer("second", "b\n")
	b.step()
	require.Len(t, offerRefs(origin), 2)
}

func TestOnlyClonesThatOptInCarry(t *testing.T) {
	remote, a, _, peer := carriers(t, files{"n": "n\n", ".syncline.toml": "carry = true\n"})
	a.post(peer, "a", "a\n")
	require.True(t, peer.publish("p", "p\n").Pushed)
	require.NotContains(t, remote.Tracked(), "a")
}

func TestAPostedOfferIsWithdrawnBeforeItsOwnerActsOtherwise(t *testing.T) {
	for name, takeBack := range map[string]func(*clone){
		"reset": func(c *clone) { c.Git("reset", "-q", "--hard", "HEAD^"); c.sync() },
		"pause": func(c *clone) { require.NoError(c.t, c.w.Pause(c.t.Context())) },
		"alone": func(c *clone) { c.set(""); require.True(c.t, c.sync().Pushed); c.Remove("unwanted"); c.sync() },
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, b, peer := carriers(t, files{"n": "n\n"})
			a.post(peer, "unwanted", "u\n")
			ref := offerRefs(remote)[0]
			posted := remote.Git("rev-parse", ref)
			takeBack(a)
			require.Empty(t, offerRefs(remote))

			remote.Git("update-ref", ref, posted) // as a push that comes late would
			require.True(t, b.publish("b", "b\n").Pushed)
			require.NotContains(t, remote.Tracked(), "unwanted")
			require.Empty(t, offerRefs(remote))
		})
	}
}

func TestARefThatComesBackAfterItsReceiptIsGoneLandsNothing(t *testing.T) {
	remote, a, b, peer := carriers(t, files{"n": "n\n"})
	a.post(peer, "unwanted", "u\n")
	ref := offerRefs(remote)[0]
	posted := remote.Git("rev-parse", ref)
	a.Git("reset", "-q", "--hard", "HEAD^")
	for n := range 4 {
		a.postNext(fmt.Sprint("later", n))
		a.sync()
	}
	remote.Git("update-ref", ref, posted) // as a mirror would
	remote.Git("update-ref", filepath.Dir(ref)+"/1000000000000.long-gone.id", posted)
	require.True(t, b.publish("b", "b\n").Pushed)
	require.NotContains(t, remote.Tracked(), "unwanted")
	require.Empty(t, offerRefs(remote))
}

func TestAWithdrawalBeatsABatchThatIsAboutToBePushed(t *testing.T) {
	remote, a, b, peer := carriers(t, files{"n": "n\n"})
	a.post(peer, "unwanted", "u\n")
	b.once(state.Sealed, func() { require.NoError(t, a.w.Pause(t.Context())) })
	require.True(t, b.publish("b", "b\n").Pushed)
	require.Equal(t, []string{"b", "n", "race"}, remote.Tracked())
}

func TestAnOfferWhoseRefWasPrunedIsNotTakenForLanded(t *testing.T) {
	remote, a, _, peer := carriers(t, files{"n": "n\n"})
	a.post(peer, "a", "a\n")
	remote.Git("update-ref", "-d", offerRefs(remote)[0])
	require.True(t, a.sync().Pushed)
	require.Equal(t, "a\n", remote.Show("a"))
}

func TestAnOwnerThatIsOfflineGoesOnCommitting(t *testing.T) {
	remote, a, b, peer := carriers(t, files{"log.md": "start\n"})
	a.post(peer, "log.md", "start\none\n")
	b.publish("b", "b\n")
	back := offline(t, remote)
	a.Append("log.md", "two\n")
	a.fails(failure.Unreachable, Request{})
	require.Empty(t, a.Status())
	require.ErrorContains(t, a.w.Pause(t.Context()), "may still")
	require.NoError(t, a.w.Resume(t.Context(), false))
	back()
	peer.sync()
	peer.publish("log.md", "start\nONE\n")
	converge(t, remote, a, b)
	require.Equal(t, "start\nONE\ntwo\n", remote.Show("log.md"))
}

func TestACarrierTrustsNothingInAnOffer(t *testing.T) {
	remote, a, b, peer := carriers(t, files{"n": "n\n"})
	a.post(peer, "a", "a\n")
	dir := filepath.Dir(offerRefs(remote)[0])
	peer.sync()
	base := peer.Head()
	forge := func(id, ready, record string) {
		peer.Git("read-tree", "--empty")
		peer.Write("record.json", record)
		peer.Git("add", "record.json")
		top := peer.Git("commit-tree", "-p", ready, "-m", "Offer", peer.Git("write-tree"))
		peer.Git("push", "-q", "origin", fmt.Sprintf("%s:%s/%d.%s.%[4]s", top, dir, time.Now().Add(-time.Hour).UnixMilli(), id))
		peer.Git("reset", "-q", "--hard", base)
	}
	naming := func(ready string) string {
		return fmt.Sprintf(`{"format":1,"value":{"base":%q,"ready":%q}}`, base, ready)
	}
	for id, change := range map[string]func(){
		"markers":  func() { peer.Write("m", "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n") },
		"large":    func() { peer.Write("l", strings.Repeat("l", 2*megabyte)) },
		"link":     func() { require.NoError(t, os.Symlink("../outside", peer.Path("link"))) },
		"settings": func() { peer.Write(".syncline.toml", "quiet = [") },
		"path":     func() { peer.Write(".syncline-swap/x", "x\n") },
	} {
		change()
		peer.Commit("Unguarded")
		forge(id, peer.Head(), naming(peer.Head()))
	}
	forge("garbled", base, "{")
	b.Git("pull", "-q")
	b.Git("switch", "-qc", "private")
	b.Write("private", "p\n")
	b.Commit("Private")
	forge("private", base, naming(b.Head()))
	b.Git("switch", "-q", "-")

	b.set("carry = true\nmax_file_mb = 1")
	require.True(t, b.publish("b", "b\n").Pushed)
	require.Equal(t, []string{"a", "b", "n", "race"}, remote.Tracked())
	require.Empty(t, offerRefs(remote))
}

func TestAnOfferThatClashesOrIsGuardedGoesBackToItsOwner(t *testing.T) {
	remote, a, b, peer := carriers(t, files{"code.go": "base\n"})
	c := open(t, remote.Clone())
	c.set("carry = true")
	a.post(peer, "code.go", "from a\n")
	c.post(peer, "large", strings.Repeat("l", 2*megabyte))
	peer.publish("code.go", "from the peer\n")
	b.set("carry = true\nmax_file_mb = 1")
	require.True(t, b.publish("b", "b\n").Pushed)
	require.Empty(t, offerRefs(remote))
	require.NotContains(t, remote.Tracked(), "large")
	require.Len(t, a.sync().Conflicts, 1)
	require.True(t, c.sync().Pushed)
	require.Contains(t, remote.Tracked(), "large")
}

func TestTheHolderOfTheTurnChecksForAllAndTheOutputReachesTheOwner(t *testing.T) {
	remote, a, b, _ := carriers(t, files{"n": "n\n"})
	c := open(t, remote.Clone())
	runs := a.checkWith("! grep -r bad .", "carry = true")
	settings, err := os.ReadFile(a.w.ws.LocalPath())
	require.NoError(t, err)
	b.set(string(settings))
	c.set(string(settings))
	a.once(state.Sealed, func() {
		b.offer("b", "bad line\n")
		b.carryUntil(state.Posted, func(state.Checkpoint) {})
		c.offer("c", "c\n")
		c.carryUntil(state.Posted, func(state.Checkpoint) {})
		require.Equal(t, 1, runs(), "only the holder checks")
	})
	require.True(t, a.publish("a", "a\n").Pushed)
	require.True(t, a.publish("a", "again\n").Pushed)
	require.Equal(t, []string{"a", "c", "n"}, remote.Tracked())
	require.Empty(t, remote.Git("for-each-ref", "refs/syncline/carry/*/turn", "refs/syncline/carry/*/offers/*"))

	before := runs()
	require.Equal(t, []string{"check b"}, heldPaths(b.sync()))
	require.Contains(t, b.status().FailedCheck.Output, "bad line")
	require.Equal(t, before, runs())

	// A turn whose holder has died ends by itself.
	turn := strings.Replace(remote.Git("for-each-ref", "--format=%(refname)", "refs/syncline/carry"), "receipts", "turn", 1)
	dead := testrepo.Init(t)
	dead.Write("record.json", fmt.Sprintf(`{"format":1,"value":{"holder":"dead","until":%q}}`, time.Now().Add(2*time.Second).Format(time.RFC3339)))
	dead.Commit("Turn")
	dead.Git("push", "-q", remote.Dir, "HEAD:"+turn)
	require.True(t, b.publish("b", "mended\n").Pushed)
	converge(t, remote, a, b, c)
}

func TestWithoutAtomicPushesOrCustomRefsEachPushesForItself(t *testing.T) {
	for name, limit := range map[string]func(*testrepo.Repo){
		"atomic": func(r *testrepo.Repo) { r.Git("config", "receive.advertiseAtomic", "false") },
		"refs":   func(r *testrepo.Repo) { r.Hook("update", `case $1 in refs/heads/*) ;; *) exit 1;; esac`) },
	} {
		t.Run(name, func(t *testing.T) {
			remote, a, b, peer := carriers(t, files{"n": "n\n"})
			limit(remote)
			a.w.reached = a.loseRaceTo(peer)
			require.True(t, a.publish("a", "a\n").Pushed)
			b.checkWith("true", "carry = true")
			require.True(t, b.publish("b", "b\n").Pushed)
			require.Equal(t, []string{"a", "b", "n", "race"}, remote.Tracked())
			require.Empty(t, offerRefs(remote))
		})
	}
}

// requireLandedOnce changes whatever has landed, so that a second landing would show, and then lets all catch up.
func requireLandedOnce(t *testing.T, remote *testrepo.Repo, a, b, peer *clone) {
	t.Helper()
	peer.sync()
	want := map[string]string{}
	for _, name := range []string{"a", "b"} {
		landed := peer.Read(name + ".md")
		peer.Write(name+".md", strings.Replace(landed, "from", "FROM", 1))
		want[name+".md"] = "start\nfrom " + name + "\n"
		if strings.Contains(landed, "from") {
			want[name+".md"] = "start\nFROM " + name + "\n"
		}
	}
	peer.sync()
	converge(t, remote, a, b, peer)
	for path, content := range want {
		require.Equal(t, content, remote.Show(path))
	}
	require.Empty(t, offerRefs(remote))
	for _, c := range []*clone{a, b} {
		setup, err := c.w.ws.Load()
		require.NoError(t, err)
		own, err := offer.Open(c.w.ws, setup).Own()
		require.NoError(t, err)
		require.Nil(t, own)
	}
}

func TestAPostedOfferLandsOnceWhereverAnotherCloneIsKilled(t *testing.T) {
	const last = 23
	for steps := 1; steps <= last; steps++ {
		t.Run(strconv.Itoa(steps), func(t *testing.T) {
			remote, a, b, peer := carriers(t, files{"a.md": "start\n", "b.md": "start\n"})
			a.post(peer, "a.md", "start\nfrom a\n")
			b.Write("b.md", "start\nfrom b\n")
			at := b.crashAfter(steps)
			require.True(t, steps < last || at == "", "the sync has more steps: %s", at)
			b.Git("gc", "-q", "--prune=now")
			requireLandedOnce(t, remote, a, b, peer)
		})
	}
}

func TestAPostedOfferLandsOnceWhicheverReplyIsDropped(t *testing.T) {
	for _, fault := range []testrepo.Fault{testrepo.DropReply, testrepo.DropRequest} {
		for _, point := range []state.Checkpoint{state.Posting, state.Sealed, state.Retracted} {
			t.Run(fmt.Sprint(fault, point), func(t *testing.T) {
				t.Parallel()
				remote, a, b := servedPair(t, files{"a.md": "start\n", "b.md": "start\n"})
				peer := open(t, remote.Clone())
				a.set("carry = true")
				b.set("carry = true")
				a.post(peer, "a.md", "start\nfrom a\n")
				b.Write("b.md", "start\nfrom b\n")
				victim := b
				if point == state.Retracted {
					victim = a
					a.set("")
				}
				victim.once(point, func() {
					remote.server.Break(testrepo.Upload, fault)
					remote.server.Before(testrepo.Upload, func() { remote.server.Break(testrepo.Advertise, testrepo.Unavailable) })
				})
				_, err := victim.w.Sync(t.Context(), Request{})
				require.True(t, failure.Is(err, failure.Unreachable), errors.Join(err))
				remote.server.Mend()
				requireLandedOnce(t, remote.Repo, a, b, peer)
			})
		}
	}
}

func TestAnOfferThatLandedSinceTheClonesLastLookIsNotTakenForReturned(t *testing.T) {
	remote, a, b, peer := carriers(t, files{"n": "n\n"})
	a.Git("remote", "set-url", "origin", remote.Serve().URL)
	a.post(peer, "first", "1\n")
	require.True(t, b.publish("b", "b\n").Pushed)
	a.carry()

	a.Write("second", "2\n")
	result, err := a.w.Pass(t.Context(), Request{Unattended: true, MaxAge: time.Hour})
	require.NoError(t, err)
	require.Positive(t, result.Offered, "it pushed alone, which costs a batch its race")
	require.Equal(t, "b\n", a.Read("b"))
}
