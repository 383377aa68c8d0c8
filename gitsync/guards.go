package gitsync

import (
	"slices"

	"syncline/internal/config"
	"syncline/internal/failure"
	"syncline/internal/gitrepo"
	"syncline/internal/text"
)

// guardSnapshot takes back the changes that must not go out.
func (p *pass) guardSnapshot() error {
	if partly := p.snap.partlyStaged; len(partly) == 1 {
		p.warn("%s is partly staged, so it is left for you to commit", text.Line(partly[0]))
	} else if len(partly) > 1 {
		p.warn("%s and %s more are partly staged, so they are left for you to commit", text.Line(partly[0]), text.Count(len(partly)-1, "file"))
	}
	p.snap.changes = slices.DeleteFunc(p.snap.changes, func(change gitrepo.Change) bool {
		if change.Path != config.SharedFile || p.setup.SharedProblem == nil {
			return false
		}
		problem := failure.Describe(p.setup.SharedProblem)
		p.holdBack(change, Held{Path: change.Path, Reason: "settings", Message: problem.Message, Hint: problem.Hint})
		return true
	})
	return nil
}

// holdBack undoes snapshot.take.
func (p *pass) holdBack(change gitrepo.Change, held Held) {
	p.hold(held)
	p.snap.Lags[change.Path] = change.From
	if _, staged := p.snap.staged[change.Path]; staged {
		delete(p.snap.staged, change.Path)
		p.snap.untouchable[change.Path] = true
	} else {
		p.snap.declined[change.Path] = true
	}
}

func heldUnreadable(path string, cause error) Held {
	return Held{Path: path, Reason: "unreadable", Message: "cannot be read: " + text.Line(cause.Error()),
		Hint: "make it readable, or ignore it"}
}

func heldUnwritable(path string, cause error) Held {
	return Held{Path: path, Reason: "unwritable", Message: "cannot be updated: " + text.Line(cause.Error()),
		Hint: "clear the cause, then run: syncline sync"}
}

func heldNestedRepository(dir string) Held {
	return Held{Path: dir, Reason: "nested-repo", Message: "is a repository of its own",
		Hint: "ignore it, remove its .git, or add it with `git submodule add`"}
}
