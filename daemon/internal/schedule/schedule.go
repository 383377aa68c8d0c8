// Package schedule decides when the daemon's next pass is due, and what that pass may do.
// It does no I/O and reads no clock: the time is always an argument.
package schedule

import (
	"slices"
	"time"

	"syncline/internal/base/retry"
)

const (
	firstBackoff = 250 * time.Millisecond
	longestStall = 30 * time.Second
	// soonestAgain keeps a wish for a time already past from becoming a tight loop.
	soonestAgain = 20 * time.Millisecond
	// longestHold caps the pause that even new events must sit out after a stalled pass.
	longestHold = time.Second
	// After longRun deletions, a pass waits for a gap in them, though not beyond longestRun.
	longestRun  = time.Minute
	longRun     = 50
	deletionGap = 2 * time.Second
	// gitGap is the pause that ends a run of plain git commands.
	gitGap = 500 * time.Millisecond
	// scanShare keeps repeated scans to about a tenth of the time, for as long as longestScanRest allows.
	scanShare       = 10
	longestScanRest = time.Minute
	// Passes that follow each other closely get a quarter of the time, after a first burst. Each then takes more at once,
	// and on a crowded machine, where each takes longer, all daemons slow down together.
	workShare = 4
	workBurst = 200 * time.Millisecond
)

// Plan is what one pass may do.
type Plan struct {
	Fetch, Push, Scan bool
}

// Trouble classes a failed pass by what may help.
type Trouble int

// The kinds of trouble.
const (
	None    Trouble = iota
	Offline         // the remote cannot be reached: leave it alone, and commit locally
	Refused         // the remote said no, or not yet, to a push: keep pulling if it allows that
	Stalled         // no pass can work until something changes
	Waiting         // the pass stood back for the user's git, until Again
)

// Outcome is what became of a pass.
type Outcome struct {
	Trouble   Trouble
	Scanned   bool // it looked at the whole tree
	Active    bool // it committed or pulled something
	Committed bool
	Pushed    bool
	Unpushed  bool
	LostRaces int
	Again     time.Time
}

// Scheduler is the state machine. A new one has a full pass due at once.
type Scheduler struct {
	pace   Pace
	random func() float64

	firstChange, lastChange time.Time // of changes that no pass has begun on
	began, again            time.Time
	echoed                  time.Time // when a pass's own writes were last seen, if none has begun since

	deletions    int // that no pass has begun on
	lastDeletion time.Time

	gitRun, lastGit time.Time // when a run of git commands got its second, or zero; and when its last ran
	active          time.Time // when a pass last committed or pulled

	fetched, pushed time.Time
	heard           time.Time // when news of the remote last made a fetch owed
	fetchOwed       bool
	pushOwed        bool
	pollEvery       time.Duration
	cloneTurn       time.Time // when the clone may next push
	woken           bool      // what siblings have seen will not do for the next fetch

	contention contention
	saved      time.Time // when a pass last committed something
	repaid     time.Time // when passes will have had no more than their share

	scanned  time.Time
	scanRest time.Duration

	offline, refused, stalled backoff
	hold                      time.Time
}

type backoff struct {
	failures int
	until    time.Time
}

// New returns a scheduler that draws its jitter from random, whose values lie in [0, 1).
func New(pace Pace, random func() float64) *Scheduler {
	return &Scheduler{pace: pace, random: random, fetchOwed: true, woken: true}
}

// SetPace takes effect at once, also on waits that have begun, except for backoff.
func (s *Scheduler) SetPace(pace Pace) { s.pace = pace }

// SetCloneTurn says when the pushes of all the clone's work trees, and the host's budget, allow the next.
func (s *Scheduler) SetCloneTurn(at time.Time) { s.cloneTurn = at }

// MaxAge is how old a sibling's look at the remote may be, to stand in for the fetch of the pass last begun.
func (s *Scheduler) MaxAge(plan Plan) time.Duration {
	if s.woken || plan.Push && s.contention.level > 0 {
		return 0
	}
	return s.pollInterval()
}

// Changed notes a change to the work tree or to git's state.
func (s *Scheduler) Changed(now time.Time) {
	if s.firstChange.IsZero() {
		s.firstChange = now
	}
	s.lastChange = now
}

// Echoed notes changes that a pass has made. In a crowd they can wait like news of the remote: the pass that looks at them pulls again.
func (s *Scheduler) Echoed(now time.Time) {
	if s.pace.Echo == 0 {
		s.Changed(now)
	} else {
		s.echoed = now
	}
}

// Deleted notes that tracked files were deleted. No pass is due until a long run of deletions has ended:
// it may be the workspace itself that is being deleted, with its git directory last.
func (s *Scheduler) Deleted(now time.Time, count int) {
	s.Changed(now)
	s.deletions, s.lastDeletion = s.deletions+count, now
}

// GitRan notes a plain git command. One that follows another closely is likely not the last, so passes wait for a pause.
// One still gets through in each MaxWait.
func (s *Scheduler) GitRan(now time.Time) {
	if now.Sub(s.lastGit) > gitGap {
		s.gitRun = time.Time{}
	} else if s.gitRun.IsZero() {
		s.gitRun = now
	}
	s.lastGit = now
}

// RemoteMoved notes that the remote has news. It ends no backoff, since a failing push can cause it.
func (s *Scheduler) RemoteMoved(now time.Time) {
	if !s.fetchOwed {
		s.fetchOwed, s.heard = true, now
	}
	s.stalled.until = time.Time{}
}

// Wake notes that whatever stood in the way may be gone.
func (s *Scheduler) Wake() {
	s.fetchOwed, s.woken = true, true
	s.offline, s.refused, s.stalled, s.hold = backoff{}, backoff{}, backoff{}, time.Time{}
}

// Next returns when a pass is due. That may be long past.
func (s *Scheduler) Next() time.Time {
	var due time.Time
	switch {
	case !s.firstChange.IsZero():
		// Every pass takes a snapshot, so all other reasons wait with this one for the files to settle.
		due = earlier(s.lastChange.Add(max(s.pace.Quiet, s.pace.Gather)), s.firstChange.Add(s.pace.MaxWait))
	case s.stalled.failures > 0:
		due = s.stalled.until
	default:
		due = s.fetchDue()
		if !s.echoed.IsZero() {
			due = earlier(due, later(s.echoed.Add(s.pace.Quiet), s.active.Add(s.pace.Echo)))
		}
		if s.pace.Pull > 0 {
			due = later(due, s.active.Add(s.pace.Pull))
		}
		due = earlier(due, s.scanDue())
		if s.pushOwed {
			due = earlier(due, s.pushAllowed())
		}
		if !s.again.IsZero() {
			due = earlier(due, s.again)
		}
	}
	if rested := s.repaid.Add(-workShare * workBurst); s.firstChange.IsZero() {
		due = later(due, rested)
	} else {
		due = later(due, earlier(rested, s.firstChange.Add(s.pace.MaxWait)))
	}
	if s.deletions >= longRun {
		due = later(due, earlier(s.lastDeletion.Add(deletionGap), s.firstChange.Add(longestRun)))
	}
	if !s.gitRun.IsZero() {
		due = later(due, earlier(s.lastGit.Add(gitGap), later(s.gitRun, s.active).Add(s.pace.MaxWait)))
	}
	return later(due, s.hold)
}

// Begin starts a pass that nobody asked for.
func (s *Scheduler) Begin(now time.Time) Plan {
	plan := Plan{Fetch: !now.Before(s.fetchDue()), Push: !now.Before(s.pushAllowed()), Scan: !now.Before(s.scanDue())}
	// Among many, a push from the tip last seen would only be lost.
	plan.Fetch = plan.Fetch || plan.Push && s.contention.level > 0 && (s.pushOwed || !s.firstChange.IsZero())
	return s.begin(now, plan)
}

// BeginExplicit starts a pass that somebody asked for, which is never paced.
func (s *Scheduler) BeginExplicit(now time.Time) Plan {
	return s.begin(now, Plan{Fetch: true, Push: true})
}

func (s *Scheduler) begin(now time.Time, plan Plan) Plan {
	s.began, s.firstChange, s.echoed, s.deletions = now, time.Time{}, time.Time{}, 0
	return plan
}

// End takes in the outcome of the pass last begun. Whatever happened meanwhile is noted after End.
func (s *Scheduler) End(now time.Time, plan Plan, outcome Outcome) {
	s.again = outcome.Again
	if !s.again.IsZero() {
		s.again = later(s.again, now.Add(soonestAgain))
	}
	s.charge(now, outcome)
	if outcome.Pushed {
		s.pushed, s.offline, s.refused = now, backoff{}, backoff{}
	}
	if outcome.Active {
		s.active = now
	}
	if outcome.Trouble == Waiting {
		s.stalled, s.pushOwed = backoff{failures: 1, until: earlier(later(s.again, now.Add(soonestAgain)), now.Add(longestStall))}, true
		return
	}
	if outcome.Trouble == Stalled {
		s.fail(&s.stalled, now, longestStall)
		// Without the hold, a pass that fails after writing to the git directory would set itself off in a tight loop.
		s.hold = earlier(s.stalled.until, now.Add(longestHold))
		s.pushOwed = true
		return
	}
	s.stalled = backoff{}
	if outcome.Scanned {
		s.scanned, s.scanRest = now, min(scanShare*now.Sub(s.began), longestScanRest)
	}
	switch {
	case outcome.Trouble == None:
		s.succeed(now, plan, outcome)
	case outcome.Trouble == Refused && plan.Push:
		s.fail(&s.refused, now, s.pace.Backoff)
		s.pushOwed = true
	default:
		s.fail(&s.offline, now, s.pace.Backoff)
		s.fetchOwed, s.pushOwed = true, true
	}
}

// charge slows the pace by what a pass has cost this machine, and the other workspaces.
func (s *Scheduler) charge(now time.Time, outcome Outcome) {
	longestRest := now.Add(workShare*workBurst + s.pace.MaxWait)
	if outcome.Trouble == None { // Failures have backoff.
		s.repaid = earlier(later(s.repaid, s.began).Add(workShare*now.Sub(s.began)), longestRest)
	}
	if s.pace.Push == 0 || now.Sub(s.pushed) > s.pace.Push<<(mostContention+1) {
		s.contention = contention{}
	}
	if s.pace.Push > 0 {
		s.contention.note(outcome)
	}
	if outcome.Committed {
		s.saved = now
	}
}

// nextTurn is when the spacing of pushes allows the next. Contention stretches it only for as long as saves keep coming.
func (s *Scheduler) nextTurn() time.Time {
	return earlier(s.pushed.Add(s.pace.Push<<s.contention.level), later(s.pushed, s.saved).Add(s.pace.Push))
}

func (s *Scheduler) succeed(now time.Time, plan Plan, outcome Outcome) {
	if plan.Fetch {
		s.fetched, s.fetchOwed, s.woken, s.offline = now, false, false, backoff{}
		s.pollEvery = s.pollInterval() * 3 / 2
	}
	if outcome.Active {
		s.pollEvery = 0
	}
	if plan.Push {
		s.refused = backoff{}
	}
	// What stays unpushed although the pass could push is held, and trying again at once would not help.
	s.pushOwed = outcome.Unpushed && !plan.Push
}

// fail doubles the wait, and picks from its upper half so that workspaces which failed together part ways.
func (s *Scheduler) fail(b *backoff, now time.Time, longest time.Duration) {
	wait := retry.Backoff(firstBackoff, longest, b.failures)
	b.failures++
	b.until = now.Add(wait/2 + time.Duration(s.random()*float64(wait/2)))
}

func (s *Scheduler) pollInterval() time.Duration {
	return min(max(s.pollEvery, s.pace.Poll), s.pace.MaxPoll)
}

func (s *Scheduler) fetchDue() time.Time {
	if s.fetchOwed {
		return later(s.offline.until, s.heard.Add(s.pace.Gather))
	}
	due := s.fetched.Add(s.pollInterval())
	if s.contention.level > 0 { // The push that is coming will fetch too.
		return later(due, earlier(s.nextTurn(), s.fetched.Add(s.pace.MaxPoll)))
	}
	return due
}

func (s *Scheduler) pushAllowed() time.Time {
	return later(s.nextTurn(), s.cloneTurn, s.offline.until, s.refused.until)
}

func (s *Scheduler) scanDue() time.Time { return s.scanned.Add(max(s.pace.Scan, s.scanRest)) }

func earlier(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
