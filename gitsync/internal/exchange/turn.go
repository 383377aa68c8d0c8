package exchange

import (
	"context"
	"errors"
	"time"

	"syncline/internal/base/retry"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/remote"
)

const (
	turnLasts, renewEvery = time.Minute, 25 * time.Second
	// endPatience bounds the giving up of a turn, which also ends by itself.
	endPatience = 5 * time.Second
)

// turn is the lease on carrying. It only saves races and runs of the check, so clocks that differ do no harm.
type turn struct {
	Holder string    `json:"holder"` // a workspace's ID
	Until  time.Time `json:"until"`
}

func (t turn) keepsOut(workspace string) bool {
	left := time.Until(t.Until)
	return t.Holder != workspace && left > 0 && left < 2*turnLasts
}

// takeTurn returns nil if another has it. It renews the turn until end is called.
func (p *place) takeTurn(ctx context.Context, workspace string) (end func(), err error) {
	tip := p.turn
	if !tip.IsZero() && !p.objects.Has(tip) {
		if tip, err = p.fetch(ctx, p.turnRef(), gitobj.Hash{}); err != nil {
			return nil, err
		}
	}
	if tip, err = p.extend(ctx, workspace, tip); tip.IsZero() {
		return nil, err
	}
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for retry.Sleep(holding, renewEvery) {
			// After a reply that was dropped, only the remote knows where the ref is.
			if current, err := p.fetch(holding, p.turnRef(), tip); err == nil {
				if next, _ := p.extend(holding, workspace, current); !next.IsZero() {
					tip = next
				}
			}
		}
	}()
	return func() {
		stop()
		<-stopped
		p.endTurn(ctx, tip)
	}, nil
}

func (p *place) endTurn(ctx context.Context, tip gitobj.Hash) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endPatience)
	defer cancel()
	_ = p.host.Push(ctx, []remote.Update{removal(p.turnRef(), tip)}, nil)
}

// turnFor moves the turn on from tip, to a workspace.
func (p *place) turnFor(workspace string, tip gitobj.Hash) (remote.Update, error) {
	next, err := writeSingle(p.objects, "Turn", turn{workspace, time.Now().Add(turnLasts).UTC()})
	return remote.Update{Ref: p.turnRef(), Old: tip, New: next, Rewind: true, OnlyRecords: true}, err
}

// isTurnOf needs no download, since a workspace has the commit that it wrote.
func (p *place) isTurnOf(workspace string) bool {
	if !p.objects.Has(p.turn) {
		return false
	}
	current, _ := readRecord[turn](p.objects, p.turn, recordName)
	return current.Holder == workspace
}

// extend moves the turn on from tip, and returns the zero Hash if it is another's.
func (p *place) extend(ctx context.Context, workspace string, tip gitobj.Hash) (gitobj.Hash, error) {
	if current, _ := readRecord[turn](p.objects, tip, recordName); current.keepsOut(workspace) {
		return gitobj.Hash{}, nil
	}
	update, err := p.turnFor(workspace, tip)
	if err == nil {
		err = p.host.Push(ctx, []remote.Update{update}, nil)
	}
	switch {
	case errors.Is(err, remote.ErrLostRace):
		return gitobj.Hash{}, nil
	case err != nil:
		return gitobj.Hash{}, err
	}
	return update.New, nil
}
