package gitsync

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
)

// TestSimulationOfSiblings is TestSimulation for two work trees of one clone and a peer, with daemons' offers among the steps.
func TestSimulationOfSiblings(t *testing.T) {
	for seed := *simulationFirst; seed < *simulationFirst+(*simulationSeeds+1)/2; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed)
			s.clones[1] = s.clones[0].sibling("linked")
			s.run(seed, s.stepOfSiblings)
		})
	}
}

func (s *simulation) stepOfSiblings() {
	steps := []func(*clone){s.leaveOffer, s.leaveOffer, s.leaveOffer, s.carryOffers, s.killCarrier}
	if s.random.IntN(5) < 2 {
		steps[s.random.IntN(len(steps))](s.clones[s.random.IntN(2)])
	} else {
		s.step()
	}
}

func (s *simulation) leaveOffer(c *clone) {
	if s.random.IntN(4) > 0 {
		[]func(*clone){s.append, s.append, s.editCode}[s.random.IntN(3)](c)
	}
	result, err := c.w.Pass(s.t.Context(), Request{NoFetch: s.random.IntN(2) == 0})
	s.tell(c, "sync: committed %v, pulled %v, %d queued, %d offered, %v", result.Committed, result.Pulled, len(result.Conflicts), result.Offered, err)
	s.allowOutage(err)
}

func (s *simulation) allowOutage(err error) {
	if s.online == nil || !failure.Is(err, failure.Unreachable) {
		require.NoError(s.t, err)
	}
}

// carryOffers lets any workspace act while the batch is on its way. A carrier holds no workspace's lock.
func (s *simulation) carryOffers(c *clone) {
	s.leaveOffer(c)
	point := []state.Checkpoint{state.Sealed, state.Carried}[s.random.IntN(2)]
	c.w.reached = func(at state.Checkpoint) {
		if at == point {
			c.w.reached = nil
			s.tell(c, "carrying, after %q", at)
			s.leaveOffer(s.clones[s.random.IntN(len(s.clones))])
		}
	}
	err := c.tryCarry()
	c.w.reached = nil
	s.tell(c, "carry: %v", err)
	s.allowOutage(err)
}

func (s *simulation) killCarrier(c *clone) {
	if s.online == nil {
		s.append(c)
		s.tell(c, "crash after %q", c.crashAfter(7+s.random.IntN(12)))
	}
}
