package daemon

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"syncline/daemon/internal/watch"
	"syncline/internal/base/failure"
	"syncline/internal/base/retry"
)

const firstCarryBackoff, longestCarryBackoff = 250 * time.Millisecond, time.Minute

type carryFunc func(ctx context.Context, posted func(bool)) (more bool, err error)

// carrier sees the workspace's offers through. It runs beside the loop, so that saving and pulling go on during a check.
type carrier struct {
	carry carryFunc
	log   *slog.Logger
	// offers says that a pass has left one; wakes, that a backoff should end; settled, that a pass has an outcome to take in.
	offers, wakes, settled chan struct{}
	// posted means that the offer waits on the remote for another clone.
	posted atomic.Bool
	// failure is the last round's.
	failure atomic.Pointer[failure.Error]
}

func newCarrier(carry carryFunc, log *slog.Logger) *carrier {
	return &carrier{carry: carry, log: log, offers: make(chan struct{}, 1), wakes: make(chan struct{}, 1), settled: make(chan struct{}, 1)}
}

func (c *carrier) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.offers:
			c.seeThrough(ctx)
			c.failure.Store(nil)
			watch.Nudge(c.settled)
		}
	}
}

func (c *carrier) seeThrough(ctx context.Context) {
	for failures := 0; ; failures++ {
		more, err := c.carry(ctx, c.posted.Store)
		if c.posted.Store(false); more {
			watch.Nudge(c.offers)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		described := failure.Describe(err)
		if last := c.failure.Swap(described); last == nil || last.Message != described.Message {
			c.log.Warn(described.Message, "code", described.Code(), "hint", described.Hint)
		}
		backoff := retry.Backoff(firstCarryBackoff, longestCarryBackoff, failures)
		select {
		case <-ctx.Done():
		case <-c.wakes:
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		}
	}
}
