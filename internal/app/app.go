// Package app holds the actions that front ends share, and the reports that they print as JSON.
// It touches a workspace only through the packages below it, and prints nothing.
package app

import (
	"cmp"
	"context"
	"errors"
	"os"

	"syncline/gitsync"
	"syncline/internal/workspace"
)

// Caller says where an action is asked for, and by whom.
type Caller struct {
	Dir   string // "" is the current directory
	Agent string // "" is the name in the environment, else the workspace's
}

// check refuses a bad name before opening can bind anything.
func (c Caller) check() error {
	if name := cmp.Or(c.Agent, os.Getenv(workspace.AgentVariable)); name != "" {
		return workspace.CheckAgent(name)
	}
	return nil
}

// App is one caller's handle on a workspace.
type App struct {
	Workspace *workspace.Workspace
	Agent     string

	dir    string
	engine *gitsync.Workspace
}

// Open opens the caller's workspace, binding a clone if need be.
func Open(ctx context.Context, caller Caller) (*App, error) {
	return open(ctx, caller, workspace.Open)
}

// OpenOrInit is Open, but also creates a remote if there is none.
func OpenOrInit(ctx context.Context, caller Caller) (*App, error) {
	return open(ctx, caller, workspace.OpenOrInit)
}

func open(ctx context.Context, caller Caller, find func(context.Context, string) (*workspace.Workspace, error)) (*App, error) {
	if err := caller.check(); err != nil {
		return nil, err
	}
	dir := cmp.Or(caller.Dir, ".")
	ws, err := find(ctx, dir)
	if err != nil {
		return nil, err
	}
	agent, err := ws.Agent(caller.Agent)
	if err != nil {
		return nil, errors.Join(err, ws.Close())
	}
	return &App{Workspace: ws, Agent: agent, dir: dir, engine: gitsync.New(ws)}, nil
}

// Close releases the workspace.
func (a *App) Close() error {
	return errors.Join(a.engine.Close(), a.Workspace.Close())
}
