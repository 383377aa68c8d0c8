package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	epoch   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	local   = Setting{Quiet: 25 * time.Millisecond, MaxWait: 100 * time.Millisecond, RemoteWatched: true, TreeWatched: true}
	network = Setting{Quiet: 25 * time.Millisecond, MaxWait: 100 * time.Millisecond, Host: "git.example", TreeWatched: true}

	commitOnly = Plan{}
	pull       = Plan{Fetch: true}
	push       = Plan{Push: true}
	both       = Plan{Fetch: true, Push: true}
)

func at(ms int) time.Time { return epoch.Add(time.Duration(ms) * time.Millisecond) }

type step func(*testing.T, *Scheduler)

func changed(times ...int) step {
	return func(_ *testing.T, s *Scheduler) {
		for _, ms := range times {
			s.Changed(at(ms))
		}
	}
}

func deleted(ms, count int) step {
	return func(_ *testing.T, s *Scheduler) { s.Deleted(at(ms), count) }
}

func gitRan(times ...int) step {
	return func(_ *testing.T, s *Scheduler) {
		for _, ms := range times {
			s.GitRan(at(ms))
		}
	}
}

func movedAt(ms int) step {
	return func(_ *testing.T, s *Scheduler) { s.RemoteMoved(at(ms)) }
}

func paced(setting Setting) step {
	return func(_ *testing.T, s *Scheduler) { s.SetPace(setting.Pace()) }
}

func moved(t *testing.T, s *Scheduler) { movedAt(0)(t, s) }
func woken(_ *testing.T, s *Scheduler) { s.Wake() }

func due(ms int) step {
	return func(t *testing.T, s *Scheduler) { require.Equal(t, at(ms), s.Next()) }
}

// pass requires that the next pass is due at exactly ms.
func pass(ms int, want Plan, outcome Outcome) step {
	return func(t *testing.T, s *Scheduler) {
		due(ms)(t, s)
		overdue(ms, want, outcome)(t, s)
	}
}

// overdue requires that a pass is due by ms.
func overdue(ms int, want Plan, outcome Outcome) step {
	return func(t *testing.T, s *Scheduler) {
		require.False(t, s.Next().After(at(ms)), "not due at %d", ms)
		require.Equal(t, want, s.Begin(at(ms)), "at %d", ms)
		s.End(at(ms), want, outcome)
	}
}

// lasting is a pass that takes its time.
func lasting(from, to int) step {
	return func(_ *testing.T, s *Scheduler) { s.End(at(to), s.Begin(at(from)), Outcome{}) }
}

func explicit(ms int) step {
	return func(t *testing.T, s *Scheduler) {
		require.Equal(t, both, s.BeginExplicit(at(ms)))
		s.End(at(ms), both, Outcome{Pushed: true})
	}
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	idle, sent, waiting := Outcome{}, Outcome{Active: true, Pushed: true}, Outcome{Unpushed: true}
	offline, refused, stalled := Outcome{Trouble: Offline}, Outcome{Trouble: Refused}, Outcome{Trouble: Stalled}
	lost, saved := Outcome{Active: true, Committed: true, Pushed: true, LostRaces: 1}, Outcome{Active: true, Committed: true, Unpushed: true}
	polled, slow := local, network
	polled.TreeWatched = false
	slow.Poll = time.Minute
	ended := slow
	ended.MaxWait = time.Minute
	posted := ended
	posted.Posted = true
	for name, scenario := range map[string]struct {
		setting Setting
		steps   []step
	}{
		"a watched remote gets only the safety poll": {local, []step{pass(30_000, both, idle), due(60_000)}},
		"a save waits for quiet and skips the fetch": {local, []step{changed(100, 110), pass(135, push, sent), due(30_000)}},
		"a stream of saves ends at max_wait":         {local, []step{changed(100, 120, 140, 160, 180, 199), pass(200, push, sent)}},
		"a moved remote is fetched at once":          {local, []step{moved, overdue(5, both, idle), due(30_005)}},
		"a moved remote waits for files to settle":   {local, []step{changed(100), moved, pass(125, both, sent)}},
		"a pass can ask for another":                 {local, []step{changed(0), pass(25, push, Outcome{Again: at(900)}), pass(900, push, idle), due(30_000)}},
		"a wish for the past is no tight loop":       {local, []step{changed(0), pass(25, push, Outcome{Again: at(1)}), due(45)}},
		"held commits are not retried":               {local, []step{changed(0), pass(25, push, waiting), due(30_000)}},
		"an unwatched tree is scanned":               {polled, []step{pass(1000, Plan{Push: true, Scan: true}, Outcome{Scanned: true}), due(2000)}},
		"a run of deletions is left to end": {local, []step{
			deleted(0, 49), due(25), deleted(10, 1), moved, due(2010), deleted(1000, 1), pass(3000, both, sent), deleted(3100, 1), due(3125),
		}},
		"one git command delays nothing": {local, []step{gitRan(100), changed(100), due(125)}},
		"a run of git commands lets a pass through in each max_wait": {local, []step{
			gitRan(100, 200), changed(200), pass(300, push, sent), gitRan(310), changed(310), due(400),
		}},
		"a pass that stood back still owes its fetch": {local, []step{
			moved, overdue(5, both, Outcome{Trouble: Waiting, Again: at(900)}), pass(900, both, idle),
		}},
		"deletions cannot put a pass off for good": {local, []step{deleted(0, 50), deleted(59_000, 1), due(60_000)}},
		"polls thin out and tighten on activity": {network, []step{
			pass(1500, both, idle), pass(3750, both, idle), pass(7125, both, Outcome{Active: true}), due(8125),
		}},
		"a lost race doubles the spacing, and the push brings the poll": {network, []step{
			changed(0), pass(25, push, lost), changed(1000), pass(1025, commitOnly, saved), changed(2500), pass(2525, commitOnly, saved),
			pass(4025, both, sent),
		}},
		"the last save does not wait for a crowd": {network, []step{
			changed(0), pass(25, push, lost), changed(1000), pass(1025, commitOnly, saved), pass(3025, both, sent),
		}},
		"a save waits a little for a posted offer to end": {posted, []step{changed(100), due(2100), paced(ended), due(125)}},
		"so does news of the remote":                      {posted, []step{movedAt(100), movedAt(900), due(2100), paced(ended), due(100)}},
		"a local remote is never spaced":                  {local, []step{changed(0), pass(25, push, lost), changed(100), pass(125, push, sent)}},
		"long passes earn a rest, though never past max_wait": {local, []step{
			lasting(0, 150), moved, overdue(150, both, idle), lasting(150, 230), moved, due(120), changed(230), due(255),
			lasting(255, 400), moved, due(500), changed(350), due(450),
		}},
		"pushes are spaced while commits go on": {slow, []step{
			changed(0), pass(25, push, sent), changed(100), pass(125, commitOnly, waiting), pass(2025, push, sent), due(60_000),
		}},
		"explicit passes are not paced": {slow, []step{changed(0), pass(25, push, sent), changed(26), explicit(30), due(60_030)}},
		"offline backs off, commits locally and recovers": {local, []step{
			changed(0), pass(25, push, offline), pass(150, both, offline),
			changed(200), moved, pass(225, commitOnly, waiting),
			pass(400, both, offline), pass(900, both, sent), changed(1000), pass(1025, push, offline), due(1150),
		}},
		"waking ends backoff": {local, []step{changed(0), pass(25, push, offline), woken, overdue(26, both, sent)}},
		"a refused push still lets pulls through": {local, []step{
			changed(0), pass(25, push, refused), moved, overdue(30, pull, waiting), pass(150, push, refused), due(400),
		}},
		"a refused fetch backs off": {local, []step{
			moved, overdue(10, both, refused), overdue(10, pull, refused), pass(135, both, refused),
		}},
		"a stall is retried slowly, and events cannot spin it": {local, []step{
			changed(0), pass(25, push, stalled), changed(26), pass(150, push, stalled), pass(400, push, stalled),
			pass(900, push, stalled), pass(1900, push, stalled), due(3900), changed(2000), pass(2900, push, idle), due(30_000),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := New(scenario.setting.Pace(), func() float64 { return 0 })
			overdue(0, Plan{Fetch: true, Push: true, Scan: true}, Outcome{Scanned: true})(t, s)
			for _, step := range scenario.steps {
				step(t, s)
			}
		})
	}
}

func TestBackoffIsCappedAndJittered(t *testing.T) {
	t.Parallel()
	for random, want := range map[float64]time.Duration{0: 30 * time.Second, 0.5: 45 * time.Second} {
		s := New(network.Pace(), func() float64 { return random })
		for range 100 {
			s.End(epoch, s.BeginExplicit(epoch), Outcome{Trouble: Offline, Scanned: true})
		}
		assert.Equal(t, want, s.Next().Sub(epoch))
	}
}

func TestInACrowdPullsRestAndSavesDoNot(t *testing.T) {
	crowd := local
	crowd.Linked = 10
	s := New(crowd.Pace(), func() float64 { return 0 })
	overdue(0, Plan{Fetch: true, Push: true, Scan: true}, Outcome{Scanned: true, Active: true})(t, s)
	for _, next := range []step{moved, due(1000), changed(100), pass(125, both, Outcome{})} {
		next(t, s)
	}
}

func TestTheEchoOfAPassWaitsOnlyInACrowd(t *testing.T) {
	for linked, want := range map[int]int{0: 35, 10: 1000} {
		setting := local
		setting.Linked = linked
		s := New(setting.Pace(), func() float64 { return 0 })
		overdue(0, Plan{Fetch: true, Push: true, Scan: true}, Outcome{Scanned: true, Active: true})(t, s)
		s.Echoed(at(10))
		assert.Equal(t, at(want), s.Next())
	}
}

func TestPollsRestWhileAnotherCloneHasTheOffer(t *testing.T) {
	setting := Setting{Host: "git.example.org", Carry: true}
	assert.Equal(t, time.Second, setting.Pace().Poll)
	setting.Offered = true
	assert.Equal(t, pollWhileOffered, setting.Pace().Poll)
}

func TestSlowScansRestLonger(t *testing.T) {
	t.Parallel()
	s := New(Setting{RemoteWatched: true}.Pace(), nil)
	s.End(at(500), s.Begin(epoch), Outcome{Scanned: true})
	assert.Equal(t, at(5500), s.Next())
}

func TestPushSpacingDependsOnTheHost(t *testing.T) {
	for setting, want := range map[Setting]time.Duration{
		{}: 0, {Host: "git.example"}: 2 * time.Second, {Host: "git.example", Public: true}: 30 * time.Second,
	} {
		assert.Equal(t, want, setting.Pace().Push, setting)
		setting.Push = time.Hour
		assert.Equal(t, time.Hour, setting.Pace().Push, setting)
	}
}

func TestJumped(t *testing.T) {
	t.Parallel()
	assert.False(t, Jumped(time.Hour, time.Hour+time.Second))
	assert.True(t, Jumped(time.Hour, time.Second))
	assert.True(t, Jumped(-time.Hour, time.Second))
}

func TestACrowdGrowsWithLossesAndFadesWithWins(t *testing.T) {
	var c contention
	levelAfter := func(pushes, lostEach int) int {
		for range pushes {
			c.note(Outcome{Pushed: true, LostRaces: lostEach})
		}
		return c.level
	}
	assert.Equal(t, []int{1, 1, 2, 2}, []int{levelAfter(1, 1), levelAfter(2, 1), levelAfter(2, 2), levelAfter(9, 5)})
	assert.Equal(t, []int{2, 1, 0}, []int{levelAfter(winsToRelax-1, 0), levelAfter(1, 0), levelAfter(3*winsToRelax, 0)})
}
