package exchange

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"syncline/gitsync/internal/carry"
	"syncline/gitsync/internal/fetch"
	"syncline/gitsync/internal/guard"
	"syncline/gitsync/internal/offer"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/base/text"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/remote"
	"syncline/internal/workspace"
)

const (
	// mostOffers bounds what one batch takes from the remote.
	mostOffers = 128
	// With no check, the clone with the oldest offer carries. Each of the next steps in after looksPerRank more looks.
	// No two may do so at once: a carrier that is only slow would be slowed further.
	looksPerRank = 8
	// Until the exchange has been still for quietAfter, a push with one offer would likely cost a whole batch its race.
	quietAfter = 15 * time.Second
	// abandonedAfter is when nobody waits for an offer's owner to carry it.
	abandonedAfter = time.Minute
	// refusalLasts is how long a remote that has refused the exchange's refs is not asked again.
	refusalLasts = time.Hour
)

// Store is a carry.Store with the offers of both this clone and the remote. It serves one round, whose caller has the clone's turn.
type Store struct {
	Client
	Link      *fetch.Link
	Setup     workspace.Setup
	Workspace string // its ID
	Terms     string
	Guards    guard.Judge
	Reached   func(state.Checkpoint)
	// MayStay lets the caller stay on as the carrier. Stays says that it does, before Begin and again after End.
	MayStay, Stays bool

	place   *place
	own     map[string]bool    // this clone's offers, by ID
	posted  map[string]posting // those of all offers at hand that the remote has, or may have
	endTurn func()
	raced   bool // a batch of this round has not landed, or another has taken the turn
}

// Serves reports whether offers go through the remote. A team that keeps its ledgers elsewhere, or among the branches, has no custom refs.
func (s *Store) Serves() bool {
	return s.Link.Together && !strings.HasPrefix(s.Setup.LedgerPrefix, "refs/heads/") &&
		time.Since(s.recollect().Refused).Abs() > refusalLasts
}

// Begin reports whether this clone is to carry now. If not, its offers are left on the remote for the one that does. End must follow.
func (s *Store) Begin(ctx context.Context, tip *offer.Tip) (carries bool, err error) {
	s.place = s.placeAt(s.Setup.LedgerPrefix + "carry/" + text.Digest(s.Link.Ref+" "+s.Terms, 8) + "/")
	s.place.along, s.place.awaited = s.Link.Query(remote.Query{Haves: []gitobj.Hash{tip.Hash}}), s.Board.Posted()
	if s.Stays && s.MayStay {
		return true, nil
	}
	// The look is skipped only where a new offer would be posted whatever it showed.
	if s.Stays || len(s.Setup.Check) > 0 || len(s.place.awaited) > 0 || s.isQuiet() {
		if err := s.look(ctx, s.place, toWait); err != nil {
			return false, err
		}
	}
	s.leave(ctx)
	own, err := s.review(ctx, tip)
	if err != nil || len(own) == 0 {
		return false, err
	}
	if len(s.Setup.Check) == 0 {
		return s.goByRank(ctx, tip, own)
	}
	if s.endTurn, err = s.place.takeTurn(ctx, s.Workspace); err != nil || s.endTurn != nil {
		return s.endTurn != nil, s.heed(err)
	}
	return s.post(ctx, tip, own)
}

// FetchedTip returns the shared tip that came with new receipts, or the zero Hash.
func (s *Store) FetchedTip() gitobj.Hash { return s.place.fetched[s.Link.Ref] }

// End gives up the turn, unless the carrier stays on.
func (s *Store) End(ctx context.Context) {
	if s.endTurn != nil {
		s.endTurn()
	}
	if s.Stays && s.isIdle() {
		s.leave(ctx)
	}
}

// heed takes a refusal to mean that each must push for itself.
func (s *Store) heed(err error) error {
	if !failure.Is(err, failure.Refused) {
		return err
	}
	s.remember(func(known *memory) { known.Refused = time.Now() })
	return nil
}

func (s *Store) lookAndReview(ctx context.Context, tip *offer.Tip) ([]offer.Offer, error) {
	why := toAct
	if s.Stays {
		why = toStay
	}
	if err := s.look(ctx, s.place, why); err != nil {
		return nil, err
	}
	return s.review(ctx, tip)
}

// review settles this clone's offers that have ended or are no longer meant, and returns the rest.
func (s *Store) review(ctx context.Context, tip *offer.Tip) (own []offer.Offer, err error) {
	refs := s.Board.Posted()
	waiting, err := s.Board.Waiting(ctx, tip)
	if err != nil {
		return nil, err
	}
	s.own, s.posted = map[string]bool{}, map[string]posting{}
	for _, ref := range refs {
		posted, prefix := parsePosting(ref)
		if prefix != s.place.prefix {
			continue
		}
		s.own[posted.id] = true
		isIt := func(o offer.Offer) bool { return o.ID == posted.id }
		if s.place.receipts.find(posted) == nil && slices.ContainsFunc(waiting, isIt) && s.place.postings[posted.id].ref == ref {
			s.posted[posted.id] = posted
			continue
		}
		// That covers one whose ref is missing. Its owner offers the work anew.
		if err := s.giveBack(ctx, s.place, posted, offer.Return{Cause: offer.Outdated}); err != nil {
			return nil, err
		}
		waiting = slices.DeleteFunc(waiting, isIt)
	}
	for _, o := range waiting {
		if s.own[o.ID] = true; o.Terms == s.Terms {
			own = append(own, o)
		}
	}
	return own, nil
}

// goByRank spares the clones a race to carry. One that has seen no sign of the others for a while simply pushes.
func (s *Store) goByRank(ctx context.Context, tip *offer.Tip, own []offer.Offer) (carries bool, err error) {
	if s.rank() == 0 && (s.isQuiet() || len(s.posted) > 0) {
		return true, nil
	}
	if mustCarry, err := s.post(ctx, tip, own); err != nil || mustCarry {
		return mustCarry, err
	}
	if s.place.listed == nil { // With no look, every clone would take itself for the first.
		return false, nil
	}
	known := s.recollect()
	return len(s.posted) > 0 && time.Since(known.Moved).Abs() >= time.Duration(s.rank()*looksPerRank)*known.Pause, nil
}

func (s *Store) isQuiet() bool {
	return !s.raced && (s.place.receipts.tip.IsZero() || time.Since(s.recollect().Moved).Abs() > quietAfter)
}

// rank counts who comes before this clone: a carrier that stays on, and the others' offers that were posted before its first.
func (s *Store) rank() (ahead int) {
	if !s.place.turn.IsZero() && !s.isQuiet() {
		ahead++
	}
	for _, one := range s.place.oldestFirst() {
		if s.own[one.id] {
			break
		}
		if time.Since(one.at).Abs() < abandonedAfter {
			ahead++
		}
	}
	return ahead
}

// post leaves this clone's new offers on the remote. It reports true if one cannot be posted, and so must be carried from here.
func (s *Store) post(ctx context.Context, tip *offer.Tip, own []offer.Offer) (mustCarry bool, err error) {
	var updates []remote.Update
	var ids []string
	for _, o := range own {
		if _, posted := s.posted[o.ID]; posted {
			continue
		}
		if o.IsCompletion() { // With a check, it waits until its own clone has the turn.
			mustCarry = mustCarry || len(s.Setup.Check) == 0
			continue
		}
		update := remote.Update{Ref: s.place.nameFor(o), Unique: true}
		if update.New, err = writeSingle(s.Objects, "Offer", o, o.Ready); err != nil {
			return false, err
		}
		marked, err := s.Board.Post(ctx, o.ID, update.Ref, tip)
		if err != nil {
			return false, err
		}
		if mustCarry = mustCarry || !marked; marked {
			updates, ids = append(updates, update), append(ids, o.ID)
		}
	}
	if len(updates) == 0 {
		return mustCarry, nil
	}
	if err := s.send(ctx, updates); err != nil {
		for _, id := range ids {
			if !errors.Is(err, remote.ErrUnclear) {
				s.Board.Unmark(id)
			}
		}
		if errors.Is(err, remote.ErrLostRace) {
			return false, nil
		}
		return false, s.heed(err)
	}
	s.remember(func(known *memory) { known.Moved, known.Looked = time.Now(), time.Now() })
	for _, update := range updates {
		posted, _ := parsePosting(update.Ref)
		posted.tip = update.New
		s.posted[posted.id], s.place.postings[posted.id] = posted, posted
	}
	return mustCarry, nil
}

func (s *Store) send(ctx context.Context, updates []remote.Update) error {
	if s.place.receipts.tip.IsZero() { // To start the receipts here shows early whether the remote takes atomic pushes.
		first, err := s.place.end()
		if err != nil {
			return err
		}
		updates = append(updates, first...)
	}
	s.Reached(state.Posting)
	if err := s.Link.Push(ctx, updates, nil); err != nil {
		return err
	}
	s.Reached(state.Posted)
	return nil
}

// Waiting returns no offers once this clone has lost a race and is not the next to carry.
func (s *Store) Waiting(ctx context.Context, tip *offer.Tip) ([]offer.Offer, error) {
	own, err := s.lookAndReview(ctx, tip)
	if err != nil {
		return nil, err
	}
	if s.Stays && !s.place.isTurnOf(s.Workspace) {
		s.Stays, s.raced = false, true
	}
	if s.raced && s.endTurn == nil && !s.Stays {
		if carries, err := s.goByRank(ctx, tip, own); err != nil || !carries {
			return nil, err
		}
		if own, err = s.lookAndReview(ctx, tip); err != nil {
			return nil, err
		}
	}
	others, err := s.download(ctx, tip)
	return append(own, others...), err
}

// download returns the other clones' offers that pass this workspace's guards, and gives back the rest.
func (s *Store) download(ctx context.Context, tip *offer.Tip) (offers []offer.Offer, err error) {
	open, ended := s.place.open()
	s.clear(ctx, ended)
	open = slices.DeleteFunc(open, func(one posting) bool { return s.own[one.id] })
	if open = open[:min(len(open), mostOffers)]; len(open) == 0 {
		return nil, nil
	}
	query := remote.Query{Refs: []string{s.Link.Ref}, Haves: []gitobj.Hash{tip.Hash}, Listed: s.place.listed}
	for _, one := range open {
		query.Refs = append(query.Refs, one.ref)
	}
	tips, err := s.Host.Fetch(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, one := range open {
		if tips[one.ref] != one.tip {
			continue
		}
		o, readable := readRecord[offer.Offer](s.Objects, one.tip, recordName)
		o.ID, o.Workspace, o.Terms, o.Since = one.id, one.workspace, s.Terms, one.at
		if based, _ := tip.Reaches(ctx, o.Base); readable && !based && tips[s.Link.Ref] != tip.Hash {
			continue // Its owner has seen further.
		}
		if s.posted[one.id] = one; readable && s.admits(o, one.tip, tip.Hash) {
			offers = append(offers, o)
		} else if err := s.Return(ctx, o, offer.Return{Cause: offer.Alone}); err != nil {
			return nil, err
		}
	}
	return offers, nil
}

// clear removes the refs that outlasted their receipts. They do no harm if they stay.
func (s *Store) clear(ctx context.Context, ended []posting) {
	var updates []remote.Update
	for _, one := range ended[:min(len(ended), mostOffers)] {
		updates = append(updates, removal(one.ref, one.tip))
	}
	_ = s.Host.Push(ctx, updates, nil)
}

// admits takes only commits that the offer's ref has brought: a bare name could be that of this clone's unpublished work.
func (s *Store) admits(o offer.Offer, posted, tip gitobj.Hash) bool {
	if top, err := s.Objects.ReadCommit(posted); err != nil || o.IsCompletion() || o.Base.IsZero() || o.Ready.IsZero() || top.Parent() != o.Ready {
		return false
	}
	run, err := s.Objects.StraightRun(o.Ready, []gitobj.Hash{o.Base}, carry.MaxCommits)
	if err != nil {
		return false
	}
	passes, err := s.Guards.PassesOthersWork(run, tip)
	return passes && err == nil
}

// Announce is for this clone's owners. Others' offers do not change once they are posted.
func (s *Store) Announce(progress offer.Progress) { s.Board.Announce(progress) }

// Seal returns the receipts and the removal of the offers' refs, to go in the batch's push.
func (s *Store) Seal(ctx context.Context, batch offer.Batch) ([]remote.Update, error) {
	var endings []ending
	own := batch
	own.Offers = nil
	for _, carried := range batch.Offers {
		if s.own[carried.ID] {
			own.Offers = append(own.Offers, carried)
		}
	}
	if len(own.Offers) > 0 {
		if err := s.Board.Record(ctx, own); err != nil {
			return nil, err
		}
	}
	for _, carried := range batch.Offers {
		posted, isPosted := s.posted[carried.ID]
		switch {
		case isPosted && s.place.receipts.find(posted) == nil:
			endings = append(endings, ending{posted, receipt{Landed: &carried}})
		case isPosted, s.Board.PostedAt(carried.ID) != "":
			return nil, offer.ErrWithdrawn
		}
	}
	if len(endings) == 0 {
		return nil, nil
	}
	updates, err := s.place.end(endings...)
	if err != nil {
		return nil, err
	}
	turn, err := s.turnWith(len(endings))
	return append(updates, turn...), err
}

// Void notes that the batch has not landed.
func (s *Store) Void(batch offer.Batch) {
	s.raced = true
	s.Board.Void(batch)
}

// Return gives an offer back, through the remote if it is posted.
func (s *Store) Return(ctx context.Context, returned offer.Offer, note offer.Return) error {
	posted, isPosted := s.posted[returned.ID]
	switch {
	case !isPosted:
		return s.Board.Return(ctx, returned, note)
	case s.own[returned.ID]:
		if err := s.giveBack(ctx, s.place, posted, note); err != nil {
			return err
		}
		if told, _ := s.Board.Returned(returned.ID); told != nil && told.Cause == note.Cause {
			return s.Board.Return(ctx, returned, note) // With the whole output, which stays on this machine.
		}
		return nil
	}
	_, err := s.place.giveBack(ctx, posted, note)
	return err
}
