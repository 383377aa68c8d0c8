package daemon

import (
	"context"
	"time"

	"syncline/daemon/internal/watch"
	"syncline/gitsync"
	"syncline/internal/config"
	"syncline/internal/git/remote"
	"syncline/internal/workspace/control"
	"syncline/internal/workspace/events"
)

// loop runs passes one at a time until the daemon is to stop.
// Among things that are ready, select picks at random, so neither callers nor automatic passes starve.
func (d *daemon) loop(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		d.readNews(ctx)
		timer.Reset(time.Until(d.schedule.Next()))
		select {
		case <-d.stopping:
			return
		case <-d.watcher.Notices():
		case <-d.wakes:
			d.reload(ctx)
			d.schedule.Wake()
		case <-d.carrier.settled:
			d.schedule.RemoteMoved(time.Now())
		case serve := <-d.calls:
			serve(ctx)
		case <-timer.C:
			d.readNews(ctx)
			if !d.schedule.Next().After(time.Now()) {
				d.automaticPass(ctx)
			}
		}
	}
}

// readNews tells the scheduler what the watcher saw.
//
// A pass's own writes are news too, since they cannot be told from those of a racing user.
// They cause one more pass, which finds nothing to do and so writes nothing that is watched.
func (d *daemon) readNews(ctx context.Context) {
	news := d.watcher.News()
	if news&watch.Settings != 0 {
		d.reload(ctx)
	}
	if news&(watch.Settings|watch.RemoteReturn) != 0 {
		d.schedule.Wake()
	}
	if news&(watch.Files|watch.Git) != 0 {
		d.schedule.Changed(time.Now())
	}
	if news&watch.Echo != 0 {
		d.schedule.Echoed(time.Now())
	}
	if news&watch.Command != 0 {
		d.schedule.GitRan(time.Now())
	}
	if count := d.watcher.Deletions(); count > 0 {
		d.schedule.Deleted(time.Now(), count)
	}
	if news&watch.Remote != 0 {
		d.schedule.RemoteMoved(time.Now())
	}
	d.setting.TreeWatched, d.setting.RemoteWatched = d.watcher.TreeWatched(), d.watcher.RemoteWatched()
	d.setting.Posted = d.carrier.posted.Load()
	pace := d.setting.Pace()
	d.schedule.SetPace(pace)
	if d.remote != nil {
		d.schedule.SetCloneTurn(d.remote.NextPush(pace.Push, remote.Routine))
	}
	if !d.setting.TreeWatched && !d.warnedLimit {
		d.warnedLimit = true
		const message = "the system's limit on watches is reached, so the tree is polled; " +
			"ignore large directories, or raise the limit (on Linux: fs.inotify.max_user_watches and max_user_instances)"
		d.log.Warn(message)
		d.ws.Log.Record(events.Event{Name: "watch_limit", Agent: d.agent, Message: message})
	}
}

// reload keeps the old settings if the new do not load. The next pass reports why.
func (d *daemon) reload(ctx context.Context) {
	if binding, err := d.loadSettings(ctx); err == nil {
		d.watcher.Follow(binding)
	}
}

func (d *daemon) loadSettings(ctx context.Context) (watch.Binding, error) {
	setup, err := d.ws.LoadLenient()
	if err != nil {
		return watch.Binding{}, err
	}
	d.setting.Quiet, d.setting.MaxWait, d.setting.Poll, d.setting.Push = setup.Quiet, setup.MaxWait, setup.Poll, setup.PushInterval
	d.setting.Carry = setup.Carry
	d.followsReviews.Store(setup.Land == config.LandPullRequest)
	binding := watch.Binding{LocalBranch: setup.LocalBranch, RemoteBranch: setup.Branch, Upstream: setup.Upstream, LedgerPrefix: setup.LedgerPrefix}
	shared, err := remote.Open(ctx, d.ws.Repo.Git, d.ws.Repo.Objects, remote.Options{Name: setup.Remote, Transport: setup.Transport})
	d.remote = shared
	if err == nil {
		binding.NewsFiles = append(binding.NewsFiles, shared.NewsFile())
		binding.RemoteDir, d.setting.Host, d.setting.Public = shared.LocalDir(), shared.Host(), shared.Public()
		_ = shared.Close()
	}
	if setup.LedgerHost() == setup.Remote {
		binding.LedgerHost = binding.RemoteDir
	} else if host, err := remote.Open(ctx, d.ws.Repo.Git, d.ws.Repo.Objects, remote.Options{Name: setup.LedgerHost(), Transport: setup.Transport}); err == nil {
		binding.LedgerHost, binding.NewsFiles = host.LocalDir(), append(binding.NewsFiles, host.NewsFile())
		_ = host.Close()
	}
	return binding, nil
}

// call is work that the loop does for a caller, between its own passes.
type call func(passes context.Context)

// Sync, Wake and Stop answer the control socket.
func (d *daemon) Sync(ctx context.Context, request gitsync.Request) (gitsync.Result, error) {
	result, err := d.syncer.SyncBy(ctx, request, d.passInTurn)
	select {
	case <-d.stopping:
		if ctx.Err() != nil {
			err = control.ErrNotRunning // We hung up while it waited for a carrier.
		}
	default:
	}
	return result, err
}

// passInTurn has the loop run a pass for a caller.
func (d *daemon) passInTurn(ctx context.Context, request gitsync.Request) (result gitsync.Result, err error) {
	d.watcher.Barrier(ctx)
	done := make(chan struct{})
	pass := func(passes context.Context) {
		defer close(done)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(passes, cancel)()
		result, err = d.explicitPass(ctx, request)
		if err != nil && passes.Err() != nil {
			err = control.ErrNotRunning // Our stopping cut it short, so the caller had better try for itself.
		}
	}
	// A channel serves its waiting senders in order.
	select {
	case d.calls <- pass:
		<-done
		return result, err
	case <-d.stopping:
		return gitsync.Result{}, control.ErrNotRunning
	case <-ctx.Done():
		return gitsync.Result{}, control.GaveUp(ctx)
	}
}

func (d *daemon) Stop() { d.stop() }

func (d *daemon) Wake() {
	watch.Nudge(d.wakes)
	watch.Nudge(d.keeper.wakes)
	watch.Nudge(d.carrier.wakes)
}
