package gitsync

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"syncline/gitsync/internal/authors"
	"syncline/gitsync/internal/guard"
	"syncline/gitsync/internal/offer"
	"syncline/gitsync/internal/replay"
	"syncline/gitsync/internal/state"
	"syncline/internal/base/failure"
	"syncline/internal/base/text"
	"syncline/internal/git/remote"
	"syncline/internal/ledger/lease"
	"syncline/internal/workspace"
	"syncline/internal/workspace/unpublished"
)

// maxFinishRounds bounds the tries of one FinishTask. The first maxSequels of them may go through a carrier.
const maxFinishRounds = maxSequels + 3

// FinishRequest names the workspace's current task.
type FinishRequest struct {
	Task  string
	Agent string // the default is the workspace's
	// Message is for the commit of the saves. The default is the task's title.
	Message     string
	NoVerify    bool // skips git's commit hooks
	IgnoreOrder bool // of tasks: those that it comes after need not be done
}

// FinishTask lands the current task's commits and saves, closes the task and removes its draft, or does none of that.
// Where work lands by pull request, it puts the task in review instead, and cleans the work tree; Reviews opens the request.
// Beside an error, the Result lists what is held or queued. It does not renew the task's lease.
func (w *Workspace) FinishTask(ctx context.Context, request FinishRequest) (Result, error) {
	if err := checkRequest(Request{Message: request.Message}); err != nil {
		return Result{}, err
	}
	task, err := w.ws.Task()
	if err != nil {
		return Result{}, err
	} else if task == nil || task.Key != request.Task {
		return Result{}, failure.New(failure.NotFound, "this workspace is not at work on %s", text.Line(request.Task)).
			WithHint("take it with: syncline claim %s", text.LastArg(request.Task))
	}
	f := &finisher{Workspace: w, request: request, task: completionOf(task), agents: task.Agents}
	if err = f.finish(ctx); err != nil {
		err = f.giveUp(ctx, err)
	}
	if !request.NoVerify && len(f.result.Committed) > 0 {
		f.result.Warnings = append(f.result.Warnings, afterCommit(ctx, w.ws)...)
	}
	return f.result, err
}

func completionOf(task *workspace.Task) lease.Completion {
	return lease.Completion{Task: task.Key, Token: task.Token, Holder: task.Agent}
}

// finisher is one FinishTask. It stores nothing of its own: after a crash, the branch, the offer and the ledger tell how far it came.
type finisher struct {
	*Workspace
	request FinishRequest
	task    lease.Completion
	agents  []string
	result  Result
	// published means that the shared branch has all of the work.
	published bool
	// proposed means that the work is in review, and the lease has ended.
	proposed bool
}

func (f *finisher) finish(ctx context.Context) error {
	for round := 0; !f.published && !f.proposed; round++ {
		// This takes in what became of an earlier try, and leaves clashes with uncommitted edits to be mended in their files.
		pulled, pullErr := f.Pull(ctx, f.request.Agent)
		f.result = combine(f.result, pulled)
		s, err := f.session(ctx)
		if err != nil {
			return err
		}
		f.unwarn(s.store.Checked.Failure) // It may have been mended since.
		switch {
		case f.task.Made(s.link.Claims.View):
			f.published = true
		case f.task.Proposed(s.link.Claims.View):
			f.proposed = true
		case pullErr != nil:
			err = pullErr
		case round == maxFinishRounds:
			err = failure.New(failure.Busy, "the branch or the files kept changing")
		default:
			err = f.try(ctx, s, round)
		}
		if err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}
	if f.proposed {
		return f.leave(ctx)
	}
	return f.close(ctx)
}

// session has the ledger as last seen.
func (f *finisher) session(ctx context.Context) (*session, error) {
	s := newSession(f.ws, Request{})
	if err := s.open(ctx, f.request.Agent); err != nil {
		return nil, err
	}
	s.store.Reached = f.reach
	return &s, nil
}

// try commits the saves, and pushes the work or has it carried.
func (f *finisher) try(ctx context.Context, s *session, round int) error {
	claims := s.link.Claims.View
	stored, _, err := lease.FindTask(claims, f.task.Task)
	if err == nil && !f.task.Stands(claims) {
		err = lostLease(claims, f.task.Task)
	} else if err == nil && !f.request.IgnoreOrder {
		err = lease.CheckOrder(claims, stored)
	}
	if err != nil {
		return err
	}
	request := Request{Agent: f.request.Agent, NoVerify: f.request.NoVerify, sequel: sequel{count: round},
		Message: cmp.Or(f.request.Message, text.Line(cmp.Or(strings.TrimSpace(stored.Title), stored.ID)))}
	order := &replay.Finish{Credits: authors.Credits{Completion: f.task, Agents: f.agents}, Reword: f.request.Message != ""}
	result, plan, err := f.runPasses(ctx, request, orders{Orders: replay.Orders{Finish: order}, mayOffer: round < maxSequels && !s.byRequest()})
	f.result = combine(f.result, result)
	switch {
	case plan != nil && plan.Delivery == state.Landed:
		f.published = true
	case err != nil:
	case result.Offered > 0:
		return f.carry(ctx, caller{urgency: remote.Explicit})
	case len(result.Conflicts) > 0:
		return clashError(result.Conflicts)
	case plan.To == plan.Onto:
		f.published = true
	case s.byRequest() && plan.Ready == plan.To:
		return f.propose(ctx, plan)
	default:
		return f.checkFailure(ctx)
	}
	return err
}

// checkFailure returns nil unless the check has held the work back.
func (f *finisher) checkFailure(ctx context.Context) error {
	i := slices.IndexFunc(f.result.Held, func(held Held) bool { return held.Reason == guard.Check.Name || held.Reason == guard.NoCheck.Name })
	if i < 0 {
		return nil
	} else if f.result.Held[i].Reason == guard.NoCheck.Name {
		return heldError(f.result.Held[i : i+1])
	}
	s, err := f.session(ctx)
	if err != nil {
		return err
	}
	output := s.store.Checked.Failure
	f.unwarn(output)
	return failure.New(failure.Unsettled, "%s", output).WithHint("%s", f.result.Held[i].Hint)
}

func (f *finisher) unwarn(message string) {
	f.result.Warnings = slices.DeleteFunc(f.result.Warnings, func(warning string) bool { return warning == message })
}

// close does what the push of the work could not take along, and ends the current task.
func (f *finisher) close(ctx context.Context) error {
	s, err := f.session(ctx)
	if err != nil {
		return err
	}
	if err := s.closer().Close(ctx, f.task); err != nil {
		return err
	}
	if !f.task.Made(s.link.Claims.View) {
		f.published = f.result.Pushed
		return lostLease(s.link.Claims.View, f.task.Task)
	}
	release, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	if left, _ := unpublished.Edits(ctx, f.ws, s.setup); len(left) > 0 {
		f.result.Warnings = append(f.result.Warnings, "these edits were no part of the task's work, and stay here: "+text.Line(firstFew(left, ", ")))
	}
	return endTask(ctx, f.ws, f.task)
}

// giveUp sees to it that nothing lands after the agent has been told that it did not, and explains the cause.
func (f *finisher) giveUp(ctx context.Context, cause error) error {
	problem, again := failure.Describe(cause), "syncline task done "+text.LastArg(f.task.Task)
	verdict, hint := "is not done, and none of its work has landed", problem.Hint
	switch stage := f.withdraw(context.WithoutCancel(ctx)); {
	case f.published || stage == offer.Landed:
		verdict = "has landed, and is not wound up yet"
	case f.proposed:
		verdict = "is in review, and its files are still here"
	case stage == offer.InDoubt:
		verdict = "may have landed"
	case problem.Kind == failure.Unsettled || problem.Kind == failure.Refused:
		_, _ = f.Sync(ctx, Request{Agent: f.request.Agent}) // The draft follows the files. The next pass reports any trouble.
	}
	if problem.Kind == failure.Unreachable || problem.Kind == failure.Busy || strings.HasSuffix(hint, "run: syncline sync") {
		hint = "your work is safe here; run again: " + again
	} else if problem.Kind != failure.Conflict {
		hint = text.Clauses(hint, "then run: "+again)
	}
	return failure.New(problem.Kind, "the task %s %s: %w", text.Line(f.task.Task), verdict, cause).WithHint("%s", hint).WithHolder(problem.Holder)
}

// withdraw keeps carriers off the task's offer, and returns how far a push of the work has come.
func (f *finisher) withdraw(ctx context.Context) offer.Stage {
	release, err := f.lock(ctx)
	if err != nil {
		return offer.InDoubt
	}
	defer release()
	s, err := f.session(ctx)
	if err != nil {
		return offer.InDoubt
	}
	repo, board := f.ws.Repo, offer.Open(f.ws, s.setup)
	record, err := board.Own()
	if record != nil && record.Closes == f.task {
		record.Withdrawn = true
		tip, readErr := repo.Refs.Read(ctx, s.setup.TrackingRef())
		putErr := board.Put(record)
		outcome, outcomeErr := board.Outcome(ctx, record.ID, offer.NewTip(repo.Objects, repo.History, tip))
		if err = cmp.Or(readErr, putErr, outcomeErr); outcome.Stage != offer.Waiting {
			return outcome.Stage
		}
	}
	if err != nil || s.store.Intent != nil || s.isInFlight(ctx) {
		return offer.InDoubt
	}
	return offer.Waiting
}

// isInFlight reports whether the branch is at a commit whose push was never answered.
func (s *session) isInFlight(ctx context.Context) bool {
	return s.branch.Read(ctx) == nil && !s.store.InFlight.IsZero() && s.store.InFlight == s.branch.Head.Hash && s.store.InFlight != s.store.Upstream
}
