package gitsync

import "context"

// Pull runs a pass that brings in what others published, and neither commits nor publishes anything.
// An empty agent is the workspace's.
func (w *Workspace) Pull(ctx context.Context, agent string) (Result, error) {
	return w.sync(ctx, Request{Agent: agent, NoPush: true}, orders{takeNothing: true})
}
