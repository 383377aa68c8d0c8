package daemon

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"syncline/daemon/internal/watch"
)

func TestTheCarriersJobGoesOnWithNoNewOfferWhileOthersWaitForIt(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	var c *carrier
	c = newCarrier(func(_ context.Context, posted func(bool)) (bool, error) {
		assert.False(t, c.posted.Load(), "saves would wait for an offer that has ended")
		posted(true)
		return calls.Add(1) < 3, nil
	}, slog.New(slog.DiscardHandler))
	go c.run(t.Context())
	watch.Nudge(c.offers)
	await(t, "it has carried three times", func() bool { return calls.Load() == 3 })
}
