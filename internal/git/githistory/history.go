// Package githistory answers questions about ancestry. It reads objects and reflogs, and writes nothing.
package githistory

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"syncline/internal/git/gitcmd"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitpath"
)

// History walks a repository's commits.
type History struct {
	git     gitcmd.Git
	objects *gitobj.Store
}

// New touches nothing yet.
func New(git gitcmd.Git, objects *gitobj.Store) *History {
	return &History{git: git, objects: objects}
}

// nearby bounds the walks that are tried in this process before git is asked.
const nearby = 64

// Descends reports whether commit is ancestor, or has it in its history. Everything descends from the zero Hash.
func (h *History) Descends(ctx context.Context, commit, ancestor gitobj.Hash) (bool, error) {
	if _, found := h.lineTo(commit, ancestor); found || ancestor.IsZero() {
		return true, nil
	}
	if _, found := h.lineTo(ancestor, commit); found || commit.IsZero() {
		return false, nil
	}
	err := h.git.Do(ctx, "merge-base", "--is-ancestor", ancestor.String(), commit.String())
	if gitcmd.ExitStatus(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// lineTo returns the commits above stop, oldest first, if a short line of single parents leads from tip to it.
func (h *History) lineTo(tip, stop gitobj.Hash) (line []gitobj.Commit, found bool) {
	if stop.IsZero() {
		return nil, false
	}
	line, _ = h.objects.StraightRun(tip, []gitobj.Hash{stop}, nearby)
	return line, tip == stop || len(line) > 0 && line[0].Parent() == stop
}

// list returns the commits that `git rev-list` names.
func (h *History) list(ctx context.Context, args ...string) (hashes []gitobj.Hash, err error) {
	out, err := h.git.Output(ctx, slices.Concat([]string{"rev-list"}, args, []string{"--"})...)
	for name := range strings.FieldsSeq(out) {
		hash, parseErr := gitobj.ParseHash(name)
		hashes, err = append(hashes, hash), cmp.Or(err, parseErr)
	}
	return hashes, err
}

// MergeBase returns the newest commit of a's history that b, or one of the others, has too. It is the zero Hash if there is none.
func (h *History) MergeBase(ctx context.Context, a, b gitobj.Hash, others ...gitobj.Hash) (gitobj.Hash, error) {
	if a.IsZero() || b.IsZero() {
		return gitobj.Hash{}, nil
	}
	args := []string{"merge-base", a.String(), b.String()}
	for _, other := range others {
		args = append(args, other.String())
	}
	out, err := h.git.Output(ctx, args...)
	if gitcmd.ExitStatus(err) == 1 {
		return gitobj.Hash{}, nil
	} else if err != nil {
		return gitobj.Hash{}, err
	}
	return gitobj.ParseHash(out)
}

// Range returns the commits in tip's history and in none of the excluded ones, parents before children.
func (h *History) Range(ctx context.Context, tip gitobj.Hash, excluded ...gitobj.Hash) ([]gitobj.Commit, error) {
	if tip.IsZero() || slices.Contains(excluded, tip) {
		return nil, nil
	}
	if len(excluded) == 1 {
		if line, found := h.lineTo(tip, excluded[0]); found {
			return line, nil
		}
	}
	return h.between(ctx, tip, excluded, "--topo-order", "--reverse")
}

// Newest is Range the other way round, and returns at most limit commits.
func (h *History) Newest(ctx context.Context, tip gitobj.Hash, limit int, excluded ...gitobj.Hash) ([]gitobj.Commit, error) {
	return h.between(ctx, tip, excluded, "--topo-order", "--max-count="+strconv.Itoa(limit))
}

// NewestMerge returns the newest merge with a trailer that tip has and excluded lacks, or the zero Commit.
func (h *History) NewestMerge(ctx context.Context, tip, excluded gitobj.Hash, trailer string) (gitobj.Commit, error) {
	found, err := h.between(ctx, tip, []gitobj.Hash{excluded}, "--topo-order", "--merges", "--max-count=1", "--basic-regexp", "--grep=^"+trailer+": ")
	if len(found) == 0 {
		return gitobj.Commit{}, err
	}
	return found[0], err
}

func (h *History) between(ctx context.Context, tip gitobj.Hash, excluded []gitobj.Hash, args ...string) ([]gitobj.Commit, error) {
	args = append(args, tip.String())
	for _, hash := range excluded {
		if !hash.IsZero() {
			args = append(args, "^"+hash.String())
		}
	}
	hashes, err := h.list(ctx, args...)
	if err != nil {
		return nil, err
	}
	var commits []gitobj.Commit
	for _, hash := range hashes {
		commit, err := h.objects.ReadCommit(hash)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// Amended returns the commits that `git commit --amend` replaced on the way to commit, newest first.
func (h *History) Amended(ctx context.Context, ref string, commit gitobj.Hash) ([]gitobj.Hash, error) {
	out, err := h.git.Output(ctx, "log", "--walk-reflogs", "--no-show-signature", reflogDepth, "--format=%H %gs", ref, "--")
	if err != nil {
		return nil, err
	}
	var replaced []gitobj.Hash
	entries := strings.Split(out, "\n")
	for i, entry := range entries[:len(entries)-1] {
		if strings.HasPrefix(entry, commit.String()+" commit (amend)") {
			previous, _, _ := strings.Cut(entries[i+1], " ")
			if commit, err = gitobj.ParseHash(previous); err != nil {
				return nil, err
			}
			replaced = append(replaced, commit)
		}
	}
	return replaced, nil
}

// Sample returns commits that a remote may share with us: the tips of the newest refs,
// and ever sparser samples of the history behind the branches and behind each of starts.
func (h *History) Sample(ctx context.Context, starts []gitobj.Hash) ([]gitobj.Hash, error) {
	sample, err := h.list(ctx, "--no-walk", "--all")
	if err != nil {
		return nil, err
	}
	sample = sample[:min(len(sample), 256)]
	walks := [][]string{{"--branches", "--remotes"}}
	for _, start := range starts {
		walks = append(walks, []string{start.String()})
	}
	for _, walk := range walks {
		line, err := h.list(ctx, append([]string{"--first-parent", "--max-count=20000"}, walk...)...)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(line); i += 1 + i/8 {
			sample = append(sample, line[i])
		}
		sample = append(sample, line[max(len(line)-1, 0):]...)
	}
	return sample, nil
}

// SubmoduleAdvances reports whether the submodule checked out at path shows each commit to descend from the one before.
// It is false if the submodule, or one of the commits, is not on this disk.
func (h *History) SubmoduleAdvances(ctx context.Context, path string, commits ...gitobj.Hash) bool {
	dir := filepath.Join(h.git.Root, filepath.FromSlash(path))
	if !gitpath.Safe(path, gitobj.Submodule) || !gitpath.HoldsRepository(dir) {
		return false
	}
	env := []string{"GIT_DIR=" + filepath.Join(dir, ".git"), "GIT_ALLOW_PROTOCOL=none"} // A partial clone must not fetch.
	for i := 1; i < len(commits); i++ {
		args := []string{"merge-base", "--is-ancestor", commits[i-1].String(), commits[i].String()}
		if _, err := gitcmd.RunIn(ctx, dir, gitcmd.Call{Args: args, Env: env}); err != nil {
			return false
		}
	}
	return true
}
