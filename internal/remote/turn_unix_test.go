//go:build unix

package remote

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOneAtATimeHasItsTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, GoGit, false)
	a, b := w.peer(), w.peer()
	release, taken := a.TakeTurn(t.Context())
	require.True(t, taken)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, taken = b.TakeTurn(brief)
	require.False(t, taken)

	release()
	release, taken = b.TakeTurn(t.Context())
	require.True(t, taken, "the waiter that gave up has let go too")
	release()
}
