package gitsync

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/gitsync/internal/offer"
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

// TestSimulationOfCarryingClones is TestSimulation for three clones with carry, which leave offers on the remote.
func TestSimulationOfCarryingClones(t *testing.T) {
	for seed := *simulationFirst; seed < *simulationFirst+(*simulationSeeds+2)/3; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed)
			for _, c := range s.clones {
				c.set("carry = true")
			}
			s.run(seed, s.stepOfCarryingClones)
			s.checkReceipts()
		})
	}
}

func (s *simulation) stepOfCarryingClones() {
	steps := []func(*clone){s.postOffer, s.postOffer, s.postOffer, s.postOffer, s.leaveOffer, s.carryOffers, s.carryOffers, s.killCarrier, s.disturbPostings}
	if s.random.IntN(5) < 3 {
		steps[s.random.IntN(len(steps))](s.clones[s.random.IntN(len(s.clones))])
	} else {
		s.step()
	}
}

// postOffer stops a carrier once its offer is on the remote, or just before. One that would push at once loses the race.
func (s *simulation) postOffer(c *clone) {
	s.leaveOffer(c)
	other := s.clones[(slices.Index(s.clones, c)+1)%len(s.clones)]
	race := sync.OnceFunc(func() {
		s.append(other)
		s.sync(other)
	})
	point := []state.Checkpoint{state.Posting, state.Posted, state.Posted, state.Posted}[s.random.IntN(4)]
	reached := c.carryAtMostUntil(point, func(at state.Checkpoint) {
		if at == state.Sealed {
			race()
		}
	})
	s.tell(c, "stop a carrier after %q: %v", point, reached)
	if s.online == nil {
		for _, ref := range offerRefs(s.remote) {
			s.postings = append(s.postings, [2]string{ref, s.remote.Git("rev-parse", ref)})
		}
	}
}

// disturbPostings removes an offer's ref as a mirror would, or makes it again as a late push would.
func (s *simulation) disturbPostings(c *clone) {
	if s.online != nil || len(s.postings) == 0 {
		return
	}
	posting := s.postings[s.random.IntN(len(s.postings))]
	args := [][]string{{"update-ref", "-d", posting[0]}, {"update-ref", posting[0], posting[1]}}[s.random.IntN(2)]
	s.remote.Git(args...)
	s.tell(c, "on the remote, git %v", args)
}

// checkReceipts requires that each posted offer has ended once, and is on the branch if it is said to be.
func (s *simulation) checkReceipts() {
	ended := map[string]time.Time{}
	for ref := range strings.FieldsSeq(s.remote.Git("for-each-ref", "--format=%(refname)", "refs/syncline/carry/*/receipts")) {
		for line := range addedLines(s.remote.Git("log", "-p", ref)) {
			var file struct {
				Value []struct {
					ID     string
					At     time.Time
					Landed *offer.Carried
				}
			}
			if !strings.HasPrefix(line, "{") {
				continue
			}
			require.NoError(s.t, json.Unmarshal([]byte(line), &file))
			for _, receipt := range file.Value {
				at, known := ended[receipt.ID]
				require.True(s.t, !known || at.Equal(receipt.At), "offer %s has ended twice", receipt.ID)
				if ended[receipt.ID] = receipt.At; !known && receipt.Landed != nil {
					s.remote.Git("merge-base", "--is-ancestor", receipt.Landed.Ready.String(), "HEAD")
				}
			}
		}
	}
	for _, posting := range s.postings {
		require.Contains(s.t, ended, strings.TrimPrefix(path.Ext(posting[0]), "."), "an offer has neither landed nor gone back")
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
