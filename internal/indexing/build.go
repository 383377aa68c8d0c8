package indexing

import (
	"context"
	"errors"
)

// Build builds a job's indexes.
func (b *Builder) Build(ctx context.Context, job Job) (Result, error) {
	if len(job.Indexes) == 0 {
		return Result{}, ctx.Err()
	}
	return Result{}, errors.ErrUnsupported
}
