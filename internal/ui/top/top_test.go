package top

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"syncline/claims"
	"syncline/internal/app/leases"
	"syncline/internal/app/monitor"
	"syncline/internal/app/queued"
	"syncline/internal/app/syncing"
	"syncline/internal/base/text"
	"syncline/internal/merge/filetype"
	"syncline/internal/testing/testrepo"
)

func plan(day string) testrepo.Files {
	return testrepo.Files{"plan.md": "# Plan\n\nship on " + day + "\n"}
}

func TestWatchingShowsEveryoneAndChangesNothing(t *testing.T) {
	t.Parallel()
	const odd = "計画\x1b]0;x\a\u202e"
	remote, writer, _ := clash(t, testrepo.Files{odd: "a\n"}, testrepo.Files{odd: "\x1b[2J\t漢字\r\xff\n"}, testrepo.Files{odd: "\u009b1m\n"})
	watcher := join(t, remote.Clone(), "watcher")
	watcher.publish("", testrepo.Files{".env": "A=1\n"})
	life := filepath.Join(watcher.actor.Workspace.Dir, "life")
	require.NoError(t, os.RemoveAll(life))
	watcher.Write("draft.md", "unsaved\n")
	d := drive(t, watcher)
	require.Contains(t, d.prose(), "Tasks none")

	_, err := writer.actor.Board().AddTask(t.Context(), "parser", claims.TaskOptions{Title: odd})
	require.NoError(t, err)
	_, err = leases.Claim(t.Context(), writer.actor, "parser", claims.ClaimOptions{Paths: []string{"src/**"}})
	require.NoError(t, err)
	writer.publish("Explain "+odd, testrepo.Files{"notes.md": "x\n"})
	head, shared := watcher.Head(), remote.Head()
	d.keys("r")
	for _, want := range []string{`attention watcher on origin/main no daemon`, `Queue 1 ─+ > "計画\\x1b.* writer`, `Held 1 ─+ \.env `,
		`parser writer for \d+s \dm left src/\*\*`, `parser running writer 計画\\x1b`, `ago writer Explain 計画\\x1b`} {
		require.Regexp(t, want, d.prose())
	}
	for range 5 {
		d.atEverySize()
		d.keys("enter")
		d.atEverySize()
		d.keys("esc", "tab")
	}
	d.keys("tab", "enter")
	require.Contains(t, d.prose(), "syncline allow .env")
	require.NoDirExists(t, life)
	require.Equal(t, []string{head, shared}, []string{watcher.Head(), remote.Head()})

	require.Regexp(t, `\x1b\[[0-9;]*3\dm`, d.View().Content)
	d.colour = false
	require.NotRegexp(t, `\x1b\[[0-9;]*3\dm`, d.View().Content)
}

func TestEachKeyResolvesAndIsUndone(t *testing.T) {
	t.Parallel()
	remote, writer, _ := clash(t, plan("Monday"), plan("Friday"), plan("Tuesday"))
	d := drive(t, writer)
	d.keys("m", "enter", "d", "m")
	require.Regexp(t, `mine \(writer\) +│ theirs \(reviewer\)\n1 # Plan +│1 # Plan\n.*\n3▌ship on Friday +│3▌ship on Tuesday`, d.screen())
	for _, c := range []struct{ keys, want string }{{"m", "Friday"}, {"t", "Tuesday"}, {"b", "Tuesday\nship on Friday"}, {"d y", "Tuesday"}} {
		d.keys(strings.Fields(c.keys)...)
		require.Regexp(t, `Queue empty.*resolved plan.md`, d.prose())
		require.Equal(t, plan(c.want)["plan.md"], remote.Show("plan.md"))
		d.keys("u")
		require.Regexp(t, `Queue 1.*reopened plan.md`, d.prose())
		d.keys("enter")
	}
}

func TestAKeyActsOnlyOnWhatWasSeen(t *testing.T) {
	t.Parallel()
	both := func(word string) testrepo.Files { return testrepo.Files{"a.md": word + "\n", "b.md": word + "\n"} }
	remote, writer, reviewer := clash(t, both("base"), testrepo.Files{"a.md": "mine\n"}, both("theirs"))
	d := drive(t, reviewer)
	d.keys("enter")
	writer.publish("", testrepo.Files{"a.md": "unseen\n"})
	d.keys("m")
	require.Regexp(t, `unseen.*has changed since it was opened; nothing was resolved`, d.prose())
	require.Equal(t, "theirs\n", remote.Show("a.md"))

	reviewer.publish("", testrepo.Files{"b.md": "later\n"})
	writer.publish("", testrepo.Files{"b.md": "mine\n"})
	_, err := queued.Resolve(t.Context(), writer.actor, "a.md", queued.ResolveOptions{Method: queued.TakeTheirs})
	require.NoError(t, err)
	d.keys("j")
	d.run(d.ask())
	require.Len(t, d.overview.Queue, 1)
	require.Contains(t, d.prose(), "this conflict has left the queue")
	d.keys("m")
	require.Contains(t, d.prose(), "already resolved by writer (theirs); to reopen it, run: syncline conflicts undo")
	require.Equal(t, "later\n", remote.Show("b.md"))
}

func TestFilesOfOneEntryAreDecidedApart(t *testing.T) {
	t.Parallel()
	files := func(word string) testrepo.Files { return testrepo.Files{"a.md": word + "\n", "b.png": "\x00" + word} }
	remote := testrepo.NewRemote(t, files("base"))
	writer, reviewer := join(t, remote.Clone(), "writer"), join(t, remote.Clone(), "reviewer")
	reviewer.publish("", files("theirs"))
	writer.publish("Change both", files("mine"))
	d := drive(t, reviewer)
	d.keys("enter", "M")
	require.Regexp(t, `b.png file 2 of 2.*\(binary, 5 bytes\) │ ▌\(binary, 7 bytes\).*other files still clash`, d.prose())
	d.keys("T")
	require.Equal(t, []string{"mine\n", "\x00theirs"}, []string{remote.Show("a.md"), remote.Show("b.png")})
}

func TestOfflineIsAsLastSeen(t *testing.T) {
	t.Parallel()
	remote, _, reviewer := clash(t, plan("Monday"), plan("Friday"), plan("Tuesday"))
	server := remote.Serve()
	reviewer.Git("remote", "set-url", "origin", server.URL)
	d := drive(t, reviewer)
	require.NotContains(t, d.prose(), "last seen")
	require.Greater(t, d.watch.Fetch(t.Context()), time.Second, "it slows down while nothing happens")

	server.Break(testrepo.Advertise, testrepo.Unavailable)
	d.keys("r")
	require.Regexp(t, `as last seen \d+s ago.*Queue 1`, d.prose())
	d.keys("enter", "m")
	require.Regexp(t, `as last seen.*Friday.*503`, d.prose())
	server.Mend()
	d.keys("m")
	require.Equal(t, plan("Friday")["plan.md"], remote.Show("plan.md"))
	require.NotContains(t, d.prose(), "last seen")
}

func TestAwkwardFilesOpenAtTheirClash(t *testing.T) {
	t.Parallel()
	var many strings.Builder
	for i := range 20000 {
		fmt.Fprintln(&many, "line", i)
	}
	long, huge := strings.Repeat("é ", 200000), make([]byte, filetype.MaxBytes+1)
	for want, c := range map[string]queued.Choice{
		`20001▌left +│20001▌right`:           {Mine: []byte(many.String() + "left\n" + many.String()), Theirs: []byte(many.String() + "right\n" + many.String())},
		`left.*│.*right`:                     {Mine: []byte(long + "left" + long), Theirs: []byte(long + "right" + long)},
		`\(20000 lines\) .*no file: deleted`: {Mine: []byte(many.String())},
		`an empty file.*\(1 line\)`:          {Mine: []byte{}, Theirs: []byte("x")},
		`same\\r\\n .*same\\n`:               {Mine: []byte("same\r\n"), Theirs: []byte("same\n")},
		`16777217 bytes`:                     {Mine: huge, Theirs: []byte{0}, Opaque: true},
	} {
		d := driver{&model{width: 80, height: 24, sides: &sides{}}, t}
		d.handle(opened{screen: d.sides, files: []aligned{align(c)}})
		require.Regexp(t, want, d.screen())
		require.LessOrEqual(t, len(d.sides.lines), mostPairs+1)
	}
}

func TestTheHeaderSaysWhatWaitsAndForWhat(t *testing.T) {
	t.Parallel()
	earlier, later := time.Now().Add(-90*time.Second), time.Now().Add(150*time.Second)
	for want, status := range map[string]syncing.Status{
		"2 commits unpushed for 1m; next push in 2m":              {Unpushed: 2, UnpushedSince: earlier, NextPush: later},
		"2 commits unpushed; 1 offered; checking 3 offers for 1m": {Unpushed: 2, Offered: 1, Checking: &syncing.Checking{Offers: 3, Since: earlier}},
		"task parser, no draft yet, newer saves wait":             {Unpushed: 1, Task: &syncing.CurrentTask{ID: "parser", Waiting: true}},
		"task parser, lost":                         {Task: &syncing.CurrentTask{ID: "parser", Lost: true}},
		"task parser, draft of 1 file as of 1m ago": {Task: &syncing.CurrentTask{ID: "parser", Draft: &syncing.Draft{At: earlier, Paths: []text.Raw{"m.py"}}}},
	} {
		status.Daemon.Running = true
		require.Equal(t, want, strings.Split(Snapshot(monitor.Overview{Status: status}), "\n")[1])
	}
}
