package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"syncline/internal/gitrepo"
)

// localSession talks to a git process that serves a repository on this machine.
type localSession struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.Reader
	release func() bool
	asked   bool
	writing sync.WaitGroup
}

func (n *native) openLocal(ctx context.Context, url address, service string, w *watch) (session, error) {
	if gitrepo.FindServed(url.path) == "" {
		return nil, n.unreachable(ctx, fmt.Errorf("there is no git repository at %s", url.path))
	}
	cmd := gitrepo.ServeCommand(ctx, service, url.path)
	cmd.Stderr = w
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, n.unreachable(ctx, err)
	}
	// A hook that ignores the signal would keep the pipes open.
	release := context.AfterFunc(ctx, func() { _, _ = stdin.Close(), stdout.Close() })
	return &localSession{cmd: cmd, stdin: stdin, stdout: bufio.NewReader(watchedReader{stdout, w}), release: release}, nil
}

func (s *localSession) advertisement() io.Reader { return s.stdout }

// send writes while the caller reads: a server may answer, or refuse, before it has read everything.
func (s *localSession) send(request io.Reader) (io.Reader, error) {
	s.asked = true
	s.writing.Go(func() {
		_, _ = io.Copy(s.stdin, request)
		_ = s.stdin.Close()
	})
	return s.stdout, nil
}

func (s *localSession) close() {
	if !s.asked {
		_, _ = s.stdin.Write(pktline.FlushPkt)
		_ = s.stdin.Close()
	}
	_, _ = io.Copy(io.Discard, s.stdout)
	_ = s.cmd.Wait()
	s.release()
	s.writing.Wait()
}
