package app

import (
	"context"

	"syncline/internal/workspace"
)

// OpenBound is Open, but refuses a clone that is not bound yet.
func OpenBound(ctx context.Context, caller Caller) (*App, error) {
	return open(ctx, caller, workspace.OpenBound)
}
