package exchange

import (
	"context"
	"time"

	"syncline/internal/git/gitobj"
	"syncline/internal/git/remote"
)

// A carrier stays on after a batch with crowd posted offers, until none has ended for lingers.
// It has the tip and the receipts at hand, whereas the next in line would first have to notice, and catch up.
const crowd, lingers = 3, 2 * time.Second

// turnWith returns what a batch of so many posted offers does to the turn, where there is no check.
// It takes it for a carrier that stays on, and clears that of one who has gone.
func (s *Store) turnWith(posted int) ([]remote.Update, error) {
	p := s.place
	switch {
	case len(s.Setup.Check) > 0, s.Stays:
	case s.MayStay && posted >= crowd:
		update, err := p.turnFor(s.Workspace, p.turn)
		s.Stays, p.turn = err == nil, update.New
		return []remote.Update{update}, err
	case !p.turn.IsZero():
		return []remote.Update{removal(p.turnRef(), p.turn)}, nil
	}
	return nil, nil
}

func (s *Store) isIdle() bool {
	return len(s.posted) == 0 && time.Since(s.recollect().Moved).Abs() > lingers
}

// leave ends a stay. It follows a look.
func (s *Store) leave(ctx context.Context) {
	if s.Stays && s.place.isTurnOf(s.Workspace) {
		s.place.endTurn(ctx, s.place.turn)
		s.place.turn = gitobj.Hash{}
	}
	s.Stays = false
}
