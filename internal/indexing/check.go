package indexing

import (
	"context"
	"slices"

	"syncline/internal/config"
)

// Comparison is how the committed indexes of HEAD differ from a rebuild.
type Comparison struct {
	Outputs  []Output
	Checked  []string // the indexes that were built
	Failed   []string // those that could not be; Problems says why
	Skipped  []string // those whose command is not set here
	Problems []Problem
	Warnings []string // about the settings
}

// Output is a generated file, as committed and as it should be.
type Output struct {
	Path               string
	Indexes            []string
	Committed, Rebuilt []byte
	Missing            bool // HEAD has no such file
	Drifted            bool
}

// CompareHead rebuilds the committed indexes of HEAD in memory. It stores no object, and moves no ref.
func (b *Builder) CompareHead(ctx context.Context) (Comparison, error) {
	tree, err := b.repo.HeadTree(ctx)
	if err != nil {
		return Comparison{}, err
	}
	settings, err := b.Settings(tree)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{Warnings: settings.Warnings}
	job := Job{Tree: tree, Settings: settings}
	for _, index := range settings.Indexes {
		switch {
		case !index.Commit:
		case index.Format == config.FormatCommand && settings.Commands[index.Name] == nil:
			c.Skipped = append(c.Skipped, index.Name)
		default:
			job.Indexes = append(job.Indexes, index)
		}
	}
	run, err := b.generate(ctx, job)
	if err != nil {
		return Comparison{}, err
	}
	c.Checked, c.Problems = run.result.Built, run.result.Problems
	for _, index := range job.Indexes {
		if !slices.Contains(c.Checked, index.Name) {
			c.Failed = append(c.Failed, index.Name)
		} else if err := c.add(run, index); err != nil {
			return Comparison{}, err
		}
	}
	return c, nil
}

func (c *Comparison) add(run *build, index config.Index) (err error) {
	if at := slices.IndexFunc(c.Outputs, func(o Output) bool { return o.Path == index.Output }); at >= 0 {
		c.Outputs[at].Indexes = append(c.Outputs[at].Indexes, index.Name)
		return nil
	}
	built := run.outputs[index.Output]
	out := Output{Path: index.Output, Indexes: []string{index.Name}, Rebuilt: built.content, Missing: !built.From.Exists(), Drifted: built.From != built.To}
	if !out.Missing {
		out.Committed, err = run.objects.ReadBlob(built.From.Hash)
	}
	c.Outputs = append(c.Outputs, out)
	return err
}
