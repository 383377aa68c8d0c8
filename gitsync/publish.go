package gitsync

import (
	"context"
	"errors"

	"syncline/internal/gitrepo"
	"syncline/internal/remote"
)

const maxUnclearPushes = 2

// publish is step 6. It records the intent, then pushes from the tip that the move stands on.
func (p *pass) publish(ctx context.Context, planned *move) error {
	if planned.To == planned.Onto {
		return nil
	}
	if err := p.intend(context.WithoutCancel(ctx), planned); err != nil {
		return err
	}
	for pushes := 1; ; pushes++ {
		err := p.remote.Push(ctx, []remote.Update{{Ref: p.sharedRef(), Old: planned.Onto, New: planned.To}}, p.request.Progress)
		if err == nil {
			break
		}
		if !planned.Unclear && !errors.Is(err, remote.ErrUnclear) {
			return err
		}
		planned.Unclear = true
		tip, lookErr := p.fetchTip(ctx)
		if lookErr != nil {
			return lookErr
		}
		if landed, err := p.landed(ctx, planned, tip); err != nil {
			return err
		} else if landed {
			p.overtaken = p.overtaken || tip != planned.To
			break
		}
		if tip != planned.Onto {
			return remote.ErrLostRace // The swap that we sent can no longer succeed.
		}
		if pushes == maxUnclearPushes {
			return err
		}
	}
	planned.Published, planned.Unclear, p.reachedRemote = true, false, true
	p.reach(stepPushed)
	return nil
}

// intend makes a move durable before anything acts on it.
func (p *pass) intend(ctx context.Context, planned *move) error {
	if p.state.Intent == planned {
		return nil
	}
	if err := p.pinMove(ctx, planned); err != nil {
		return err
	}
	p.state.Intent = planned
	return p.save(stepIntent)
}

func (p *pass) landed(ctx context.Context, planned *move, tip gitrepo.Hash) (bool, error) {
	if !p.objects.Has(planned.To) {
		return false, nil
	}
	return p.repo.Descends(context.WithoutCancel(ctx), tip, planned.To)
}
