package gitsync

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/state"
	"syncline/internal/testing/testrepo"
)

// crowd leaves three clones' offers on the remote. The first clone is the one to carry them.
func crowd(t *testing.T) (*testrepo.Repo, []*clone) {
	t.Helper()
	remote, a, b, peer := carriers(t, files{"n": "n\n"})
	c := open(t, remote.Clone())
	c.set("carry = true")
	all := []*clone{a, b, c}
	for i, one := range all {
		one.post(peer, fmt.Sprint("f", i), "first\n")
	}
	return remote, all
}

func (c *clone) staysOn() bool {
	c.t.Helper()
	more, err := c.w.Carry(c.t.Context(), nil)
	require.NoError(c.t, err)
	return more
}

func turnRef(remote *testrepo.Repo) string {
	return remote.Git("for-each-ref", "refs/syncline/carry/*/turn")
}

func (c *clone) postNext(path string) {
	c.t.Helper()
	c.offer(path, "next\n")
	c.carryUntil(state.Posted, func(state.Checkpoint) {})
}

func TestADaemonThatHasCarriedACrowdStaysOnUntilNoMoreCome(t *testing.T) {
	remote, all := crowd(t)
	a, b := all[0], all[1]
	require.True(t, a.staysOn())
	require.Equal(t, []string{"f0", "f1", "f2", "n", "race"}, remote.Tracked())

	b.postNext("later")
	require.True(t, a.staysOn())
	require.Contains(t, remote.Tracked(), "later")

	for rounds := 0; a.staysOn(); rounds++ {
		require.Less(t, rounds, 100)
	}
	require.Empty(t, turnRef(remote))
	converge(t, remote, all...)
}

func TestACarrierThatStayedOnAndIsGoneIsPassedOver(t *testing.T) {
	remote, all := crowd(t)
	a, b := all[0], all[1]
	require.True(t, a.staysOn())
	require.NotEmpty(t, turnRef(remote))
	began := time.Now()
	b.postNext("later")
	require.True(t, b.sync().Pushed)
	require.Greater(t, time.Since(began), 2*time.Second, "even the oldest offer's owner first waits eight looks")
	require.Empty(t, turnRef(remote))

	b.postNext("last")
	require.False(t, a.staysOn())
	require.NotContains(t, remote.Tracked(), "last", "it would race the clone that now comes first")
	converge(t, remote, all...)
}

func TestAPauseEndsAStay(t *testing.T) {
	remote, all := crowd(t)
	a, b := all[0], all[1]
	require.True(t, a.staysOn())
	b.postNext("later")
	require.NoError(t, a.w.Pause(t.Context()))
	require.False(t, a.staysOn())
	require.Empty(t, turnRef(remote))
	require.NotContains(t, remote.Tracked(), "later")
}

func TestOnlyADaemonWhosePushesAreNotSpacedStaysOn(t *testing.T) {
	for name, carry := range map[string]func(*clone){
		"sync":          func(c *clone) { c.sync() },
		"push_interval": func(c *clone) { c.set("carry = true\npush_interval = '1s'"); require.False(c.t, c.staysOn()) },
	} {
		t.Run(name, func(t *testing.T) {
			remote, all := crowd(t)
			carry(all[0])
			require.Empty(t, offerRefs(remote))
			require.Empty(t, turnRef(remote))
		})
	}
}
