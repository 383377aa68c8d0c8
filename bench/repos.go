//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const fileBytes = 1000

// pathOf puts a hundred files in a directory, two levels down.
func pathOf(n int) string { return fmt.Sprintf("d%02d/d%02d/note-%d.md", n/3000, n/100%30, n) }

// prose is text that differs for each seed, and compresses about as well as notes do.
func prose(seed, size int) string {
	words := strings.Fields("the cache agent plan branch note index claim task range file merge keeps waits reads writes before after because")
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	var out strings.Builder
	for out.Len() < size {
		for range 12 {
			out.WriteString(words[random.IntN(len(words))] + " ")
		}
		fmt.Fprintln(&out, random.Uint32())
	}
	return out.String()
}

func save(dir, path, content string) {
	path = filepath.Join(dir, path)
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, []byte(content), 0o666))
}

func holds(dir, path, content string) bool {
	found, _ := os.ReadFile(filepath.Join(dir, path))
	return string(found) == content
}

func (l *lab) newPath(kind string) string {
	l.made++
	return filepath.Join(l.dir, fmt.Sprint(kind, "-", l.made))
}

// remote makes a bare repository of so many files. Each commit after the first edits one.
func (l *lab) remote(files, commits int) string {
	dir := l.newPath("remote")
	l.run(l.dir, "git", "init", "-q", "--bare", dir)
	var stream strings.Builder
	add := func(path, content string) {
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	for commit := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Bench <bench@example.invalid> %d +0000\ndata 5\nSeed\n", 1_700_000_000+commit)
		if commit > 0 {
			add(pathOf(commit%files), prose(files+commit, fileBytes))
			continue
		}
		add(".gitignore", "build/\n")
		for n := range files {
			add(pathOf(n), prose(n, fileBytes))
		}
	}
	l.measure(dir, stream.String(), "git", "fast-import", "--quiet")
	return dir
}

// clones are at rest: git has seen that their files are older than their index, and nothing waits to be written to disk.
func (l *lab) clones(url string, count int) (dirs []string) {
	for range count {
		dir := l.newPath("clone")
		l.run(l.dir, "git", "clone", "-q", url, dir)
		dirs = append(dirs, dir)
	}
	l.sleep(1100 * time.Millisecond)
	for _, dir := range dirs {
		l.run(dir, "git", "status", "--porcelain")
	}
	l.run(l.dir, "sync")
	return dirs
}

// pair is a clone with a remote of its own.
type pair struct{ remote, dir string }

func (l *lab) pair(files, commits int) pair {
	remote := l.remote(files, commits)
	return pair{remote, l.clones(remote, 1)[0]}
}

// requireInStep has plain git confirm that each clone is clean, and at the remote's commit.
func (l *lab) requireInStep(remote string, dirs ...string) {
	for _, dir := range dirs {
		l.await(dir+" is at the remote's commit, and clean", 50*time.Millisecond, func() bool {
			return l.run(dir, "git", "rev-parse", "HEAD") == l.run(remote, "git", "rev-parse", "main") &&
				l.run(dir, "git", "--no-optional-locks", "status", "--porcelain") == ""
		})
	}
}
