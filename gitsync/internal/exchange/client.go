package exchange

import (
	"context"
	"time"

	"syncline/gitsync/internal/offer"
	"syncline/internal/base/atomicfile"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/remote"
)

const pausePerOffer, longestPause = 50 * time.Millisecond, 5 * time.Second

// Client follows the offers that a clone has posted, under whichever settings.
type Client struct {
	Board   *offer.Board
	Host    *remote.Remote
	Objects *gitobj.Store
}

// memory is what a clone's workspaces know of the exchange. Losing it costs a download, or a wait.
type memory struct {
	Format   int           `json:"format"`
	Receipts gitobj.Hash   `json:"receipts,omitzero"`
	Listed   gitobj.Hash   `json:"listed,omitzero"` // the receipts' tip, which may not have been fetched
	Moved    time.Time     `json:"moved,omitzero"`  // when an offer was last seen to end, or was posted from here
	Looked   time.Time     `json:"looked,omitzero"`
	Pause    time.Duration `json:"pause,omitempty"`  // from that look to the next
	Refused  time.Time     `json:"refused,omitzero"` // when the remote last would not take the exchange's refs
}

func (c Client) recollect() (known memory) {
	_ = atomicfile.ReadJSON(c.Board.ExchangePath(), format, &known)
	return known
}

func (c Client) remember(change func(*memory)) {
	known := c.recollect()
	change(&known)
	known.Format = format
	_ = atomicfile.ReplaceJSON(c.Board.ExchangePath(), known)
}

func (c Client) placeAt(prefix string) *place {
	return &place{host: c.Host, objects: c.Objects, prefix: prefix, postings: map[string]posting{}, receipts: receipts{c.Objects, c.recollect().Receipts}}
}

// purpose is what a look is for.
type purpose int

const (
	toAct  purpose = iota
	toWait         // for this clone's posted offers
	toStay         // as the carrier, whose pause no crowd makes longer
)

func (c Client) look(ctx context.Context, p *place, why purpose) error {
	began := time.Now()
	if err := p.list(ctx); err != nil {
		return err
	}
	pause := c.pauseAfter(time.Since(began), len(p.postings))
	if why == toStay {
		pause = 2 * c.pauseAfter(0, 0) // That leaves gaps for those who push alone.
	}
	if why != toWait || !p.stillWaits() {
		if err := p.readReceipts(ctx); err != nil {
			return err
		}
	}
	c.remember(func(known *memory) {
		known.Pause = pause
		known.Looked, known.Receipts = time.Now(), p.receipts.tip
		if listed := p.listed[p.receiptsRef()]; known.Listed != listed {
			known.Listed, known.Moved = listed, known.Looked
		}
	})
	return nil
}

// pauseAfter spaces the looks of a clone that waits for a carrier. Many that wait, on a slow host, must not crowd that carrier out.
func (c Client) pauseAfter(took time.Duration, waiting int) time.Duration {
	least := 500 * time.Millisecond
	if c.Host.Public() {
		least = longestPause
	} else if c.Host.Host() == "" {
		least /= 2
	}
	return min(max(least, 2*took, time.Duration(waiting)*pausePerOffer), longestPause)
}

// UntilNextLook returns how long a clone whose offers are posted should leave the remote alone.
func (c Client) UntilNextLook() time.Duration {
	known := c.recollect()
	return known.Pause - time.Since(known.Looked).Abs()
}

// Collect tells the board how an offer has ended, if it is posted and has.
func (c Client) Collect(ctx context.Context, id string) error {
	posted, p, err := c.find(ctx, id)
	if p == nil {
		return err
	}
	if found := p.receipts.find(posted); found != nil {
		return found.hand(c.Board, c.Objects, id)
	}
	return nil
}

// Withdraw ends an offer, if it is posted. It may turn out to have landed: the board tells.
func (c Client) Withdraw(ctx context.Context, id string) error {
	posted, p, err := c.find(ctx, id)
	if p == nil {
		return err
	}
	return c.giveBack(ctx, p, posted, offer.Return{Cause: offer.Outdated})
}

// WithdrawAll is Withdraw for each of the clone's offers.
func (c Client) WithdrawAll(ctx context.Context) error {
	for _, ref := range c.Board.Posted() {
		posted, _ := parsePosting(ref)
		if err := c.Withdraw(ctx, posted.id); err != nil {
			return err
		}
	}
	return nil
}

func (c Client) find(ctx context.Context, id string) (posting, *place, error) {
	posted, prefix := parsePosting(c.Board.PostedAt(id))
	if prefix == "" {
		return posted, nil, nil
	}
	p := c.placeAt(prefix)
	if p.receipts.find(posted) != nil { // A receipt is final.
		return posted, p, nil
	}
	if err := c.look(ctx, p, toAct); err != nil {
		return posted, nil, err
	}
	return posted, p, nil
}

// giveBack is for an offer of this clone.
func (c Client) giveBack(ctx context.Context, p *place, posted posting, note offer.Return) error {
	found, err := p.giveBack(ctx, posted, note)
	if err != nil {
		return err
	}
	return found.hand(c.Board, c.Objects, posted.id)
}
