package schedule

import (
	"cmp"
	"time"

	"syncline/internal/git/remote"
)

const pullRestPerWorkTree, longestPullRest = 100 * time.Millisecond, 3 * time.Second

const pollWhileOffered, gatherWhilePosted = 10 * time.Second, 2 * time.Second

// Pace is how often a daemon may and must act.
type Pace struct {
	Quiet   time.Duration // stillness before a snapshot
	MaxWait time.Duration // the longest that a stream of saves can delay one
	Poll    time.Duration // between fetches, just after activity
	MaxPoll time.Duration // between fetches, once all has long been quiet
	Push    time.Duration // between pushes
	Pull    time.Duration // after a pass that committed or pulled, before one that only has news of the remote
	Echo    time.Duration // after such a pass, before one that only looks again at what it wrote
	Gather  time.Duration // how long a save, or news of the remote, waits for a pass that is coming anyway
	Scan    time.Duration // between scans of the whole tree
	Backoff time.Duration // the longest wait after a failure
}

// Setting is what a Pace depends on.
type Setting struct {
	Quiet, MaxWait time.Duration
	// Poll and Push, unless zero, replace the remote's defaults.
	Poll, Push time.Duration
	// Host is the remote's host, or "" for a local path.
	Host          string
	Public        bool // the host limits how often each user may call
	RemoteWatched bool
	TreeWatched   bool
	Linked        int // the clone's linked work trees
	// Carry and Offered together mean that the carrier's job watches the remote, and tells when the offer has ended.
	Carry, Offered bool
	Posted         bool // the offer waits for another clone, and no save can join it
}

// Pace returns the pace that suits s.
func (s Setting) Pace() Pace {
	pace := Pace{Quiet: s.Quiet, MaxWait: s.MaxWait, Backoff: 30 * time.Second}
	pace.Poll, pace.MaxPoll = remote.PollRange(s.Host, s.Public, s.Poll)
	switch {
	case s.RemoteWatched: // The poll only catches what a network file system does not report.
		pace.Poll = cmp.Or(s.Poll, 30*time.Second)
		pace.MaxPoll = pace.Poll
	case s.Host == "":
	case s.Public:
		pace.Backoff = 5 * time.Minute
	default:
		pace.Backoff = time.Minute
	}
	if s.Carry && s.Offered && s.Poll == 0 {
		pace.Poll = max(pace.Poll, pollWhileOffered)
		pace.MaxPoll = max(pace.MaxPoll, pace.Poll)
	}
	pace.Push = remote.PushInterval(s.Host, s.Public, s.Push)
	// Each push of a crowd makes all of it pull. A save pulls too, so those who are busy need no pass for that.
	pace.Pull = min(time.Duration(s.Linked)*pullRestPerWorkTree, longestPullRest)
	pace.Echo = pace.Pull
	if s.Carry && s.Offered { // A pass is due when the offer ends.
		pace.Echo = longestPullRest
	}
	if s.Posted {
		pace.Gather = gatherWhilePosted
	}
	pace.Scan = time.Second
	if s.TreeWatched { // The scan only catches writes that raise no event, such as those through mmap.
		pace.Scan = 10 * time.Minute
	}
	return pace
}

// Jumped reports whether the machine slept or its clock was set, given how far the wall clock and
// the steady clock moved over one interval. Timers follow the steady clock, which stands still in suspend.
func Jumped(wall, steady time.Duration) bool {
	return (wall - steady).Abs() > 5*time.Second
}

const (
	mostContention = 2
	lossesToWiden  = 5
	winsToRelax    = 8
)

// contention tells from lost races how many push to the remote. Each level doubles the spacing of pushes.
// It changes seldom, since workspaces with one spacing that have each won once keep out of each other's way.
type contention struct{ level, losses, wins int }

func (c *contention) note(outcome Outcome) {
	switch {
	case outcome.LostRaces > 0:
		c.losses, c.wins = c.losses+outcome.LostRaces, 0
		if c.level == 0 || c.losses >= lossesToWiden {
			*c = contention{level: min(c.level+1, mostContention)}
		}
	case outcome.Pushed:
		c.losses, c.wins = max(c.losses-1, 0), c.wins+1
		if c.wins == winsToRelax {
			*c = contention{level: max(c.level-1, 0)}
		}
	}
}
