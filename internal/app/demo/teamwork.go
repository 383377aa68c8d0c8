package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	exitConflict = 7
	indexFile    = "DECISIONS.md"
	settingsText = `[ranges.adr]
block = 1
format = "%04d"

[[index]]
name = "decisions"
sources = ["adr/*.md"]
output = "` + indexFile + `"
fields = ["title"]
`
)

func (s *stage) claim(ctx context.Context) error {
	s.say("\n6. a claims plan.md. The remote arbitrates, so this holds across machines.")
	a, c := s.workspaces[0], s.workspaces[2]
	if err := s.show(ctx, a, "claim", "plan", "--path", "plan.md"); err != nil {
		return err
	}
	s.say("   c$ syncline claim rewrite --path plan.md")
	out, err := s.syncline(ctx, c, "claim", "rewrite", "--path", "plan.md")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exitConflict {
		return errors.Join(errors.New("a second claim of plan.md was not refused"), err)
	}
	s.quote(out)
	s.say("   ok: c is refused, and told that a has it")
	return s.show(ctx, a, "release", "plan")
}

func (s *stage) record(ctx context.Context) error {
	s.say("\n7. Each draws an ID and writes a decision. %s is rebuilt, never merged.", indexFile)
	if err := s.workspaces[0].save(".syncline.toml", settingsText); err != nil {
		return err
	}
	if err := s.await(ctx, "the settings reached b and c", func() bool { return s.allHave(".syncline.toml", settingsText) }); err != nil {
		return err
	}
	for _, ws := range s.workspaces {
		s.say("   %s$ syncline id adr", ws.name)
		id, err := s.syncline(ctx, ws, "id", "adr")
		if err != nil {
			return err
		}
		s.quote(id)
		if err := os.MkdirAll(filepath.Join(ws.dir, "adr"), 0o700); err != nil {
			return err
		}
		if err := ws.save("adr/"+strings.TrimSpace(id)+".md", fmt.Sprintf("# Decision of %s\n", ws.name)); err != nil {
			return err
		}
	}
	var index string
	err := s.await(ctx, "every clone has the same index of all three", func() bool {
		index = s.workspaces[0].read(indexFile)
		return strings.Count(index, "Decision of") == len(s.workspaces) && s.allHave(indexFile, index)
	})
	s.quote(index)
	return err
}
