// Package life notes when the agents of a workspace last did something, so that the daemon renews only the leases of the living.
// It touches <git dir>/syncline/life. All of that is disposable: without it an agent looks idle until its next call or save.
package life

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"syncline/internal/atomicfile"
	"syncline/internal/workspace"
)

const format = 1

// call is an agent's latest command or hook call.
type call struct {
	Format int       `json:"format"`
	Agent  string    `json:"agent"`
	At     time.Time `json:"at"`
}

// Touch notes that agent has just run a command, or that one of its hooks has.
func Touch(ws *workspace.Workspace, agent string) {
	now := call{Format: format, Agent: agent, At: time.Now().UTC()}
	write(callPath(ws, agent), now)
	write(latestPath(ws), now)
}

// Last returns agent's latest sign of life, or the zero time.
//
// Nothing tells who saved a file. A save counts for an agent whose claim covers it,
// for the workspace's own name, and for whichever agent called last.
func Last(ws *workspace.Workspace, agent string, covers func(path string) bool) time.Time {
	last := read[call](callPath(ws, agent)).At
	takesAll := agent == ws.DefaultAgent() || agent == read[call](latestPath(ws)).Agent
	for _, save := range read[saves](savesPath(ws)).Files {
		if save.At.After(last) && (takesAll || covers != nil && covers(string(save.Path))) {
			last = save.At
		}
	}
	return last
}

func dir(ws *workspace.Workspace) string { return filepath.Join(ws.Dir, "life") }

func latestPath(ws *workspace.Workspace) string { return filepath.Join(dir(ws), "latest.json") }

func callPath(ws *workspace.Workspace, agent string) string {
	sum := sha256.Sum256([]byte(agent))
	return filepath.Join(dir(ws), "agent-"+hex.EncodeToString(sum[:12])+".json")
}

func read[T any](path string) (stored T) {
	_ = atomicfile.ReadJSON(path, format, &stored)
	return stored
}

// write replaces a file with no lock and no sync: the last writer wins, and a lost write costs one sign of life.
func write[T any](path string, value T) {
	data, err := json.Marshal(value)
	if err != nil {
		return
	}
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	temp, err := os.CreateTemp(filepath.Dir(path), "*.new")
	if err != nil {
		return
	}
	_, err = temp.Write(data)
	if temp.Close() != nil || err != nil || os.Rename(temp.Name(), path) != nil {
		_ = os.Remove(temp.Name())
	}
}
