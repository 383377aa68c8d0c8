package gitsync

import "syncline/internal/treemerge"

// merger merges our work with the shared branch's.
func (p *pass) merger() treemerge.Merger { return treemerge.Merger{Repo: p.repo} }

// ownMerger merges two edits that are both ours, so no rule may prefer either.
func (p *pass) ownMerger() treemerge.Merger { return treemerge.Merger{Repo: p.repo} }
