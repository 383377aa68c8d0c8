package githistory

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"syncline/internal/git/gitcmd"
	"syncline/internal/git/gitobj"
	"syncline/internal/git/gitpath"
)

const reflogDepth = "--max-count=200"

// Move is one step of a branch.
type Move struct {
	From, To gitobj.Hash
	At       time.Time
	Command  string // the first word that git gave as its reason, such as "commit" or "reset"
}

// Moves returns the steps that led a branch from one commit to another, oldest first. If the branch was never at from, as after
// a killed pass, they are the last hour's, since syncline last moved it. With no reflog, one commit stands for them all.
func (h *History) Moves(ctx context.Context, ref string, from, to gitobj.Hash) ([]Move, error) {
	out, err := h.git.Output(ctx, "log", "--walk-reflogs", "--no-show-signature", reflogDepth, "--date=unix", "--format=%H %gd %gs", ref, "--")
	if err != nil {
		return nil, err
	}
	var moves []Move // newest first
	wasAt := strings.Contains(out, from.String()+" ")
	for entry := range strings.Lines(out) {
		move := parseMove(entry)
		if len(moves) == 0 && move.To != to {
			continue // The branch has moved on since the caller read it.
		}
		if len(moves) > 0 {
			moves[len(moves)-1].From = move.To
		}
		if move.To == from || !wasAt && (move.Command == "syncline" || time.Since(move.At) > time.Hour) {
			break
		}
		moves = append(moves, move)
	}
	moves = slices.DeleteFunc(moves, func(move Move) bool { return !h.objects.Has(move.From) || !h.objects.Has(move.To) })
	slices.Reverse(moves)
	if len(moves) == 0 && !from.IsZero() && h.objects.Has(from) {
		return []Move{{From: from, To: to, At: time.Now(), Command: "commit"}}, nil
	}
	h.timeLastReset(moves)
	return moves, nil
}

// LastLeftFor reports whether a branch went to a commit when it last left another, as far as its reflog tells.
func (h *History) LastLeftFor(ctx context.Context, ref string, from, to gitobj.Hash) bool {
	visited, _ := h.list(ctx, "--walk-reflogs", reflogDepth, ref) // newest first
	left := slices.Index(visited, from)
	return left > 0 && visited[left-1] == to
}

// timeLastReset gives the reset that wrote ORIG_HEAD that file's time. The reflog has whole seconds only.
func (h *History) timeLastReset(moves []Move) {
	path := h.git.OwnPath("ORIG_HEAD")
	content, _ := os.ReadFile(path)
	info, err := os.Stat(path)
	for i, move := range slices.Backward(moves) {
		if err == nil && move.Command == "reset" && strings.HasPrefix(string(content), move.From.String()) {
			moves[i].At = info.ModTime()
			return
		}
	}
}

// parseMove reads "HASH REF@{SECONDS} REASON".
func parseMove(entry string) (move Move) {
	name, rest, _ := strings.Cut(strings.TrimSpace(entry), " ")
	_, rest, _ = strings.Cut(rest, "@{")
	stamp, reason, _ := strings.Cut(rest, "}")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	command, _, _ := strings.Cut(strings.TrimSpace(reason), " ")
	move.To, _ = gitobj.ParseHash(name)
	move.At, move.Command = time.Unix(seconds, 0), strings.TrimSuffix(command, ":")
	return move
}

// SubmoduleVisits lists the commits that the submodule at path has had checked out, as far as its reflog tells.
func (h *History) SubmoduleVisits(ctx context.Context, path string) (commits []gitobj.Hash) {
	dir := filepath.Join(h.git.Root, filepath.FromSlash(path))
	if !gitpath.Safe(path, gitobj.Submodule) || !gitpath.HoldsRepository(dir) {
		return nil
	}
	out, _ := gitcmd.RunIn(ctx, dir, gitcmd.Call{Args: []string{"rev-list", "--walk-reflogs", reflogDepth, "HEAD", "--"},
		Env: []string{"GIT_DIR=" + filepath.Join(dir, ".git"), "GIT_ALLOW_PROTOCOL=none"}})
	for name := range strings.FieldsSeq(string(out)) {
		if commit, err := gitobj.ParseHash(name); err == nil {
			commits = append(commits, commit)
		}
	}
	return commits
}
