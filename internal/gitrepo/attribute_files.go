package gitrepo

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

// systemAttributes lists where a git on Linux keeps its system-wide attributes.
var systemAttributes = sync.OnceValue(func() []string {
	files := []string{"/etc/gitattributes"}
	found, _ := exec.LookPath("git")
	resolved, _ := filepath.EvalSymlinks(found)
	for _, program := range []string{found, resolved} {
		files = append(files, filepath.Join(program, "..", "..", "etc", "gitattributes"))
	}
	return files
})

// attributeSources tells what git would have to read to know the attributes of paths.
// It reads its whole index for them, which matters only for a tracked .gitattributes that is not on disk.
func (w *Worktree) attributeSources(paths []string) (files, index bool) {
	if w.Tracks == nil || w.config.Get("attr.tree") != "" || os.Getenv("GIT_ATTR_SOURCE") != "" {
		return true, true
	}
	candidates := map[string]bool{".gitattributes": true}
	for _, path := range paths {
		for dir := range Parents(path) {
			candidates[dir+"/.gitattributes"] = true
		}
	}
	for candidate := range candidates {
		info, err := lstat(w.abs(candidate))
		files = files || info != nil || err != nil
		if (info == nil || !info.Mode().IsRegular()) && w.Tracks(candidate) {
			return true, true
		}
	}
	user := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git", "attributes")
	return files || runtime.GOOS != "linux" || len(w.config["core.attributesfile"]) > 0 ||
		exists(user) || w.repo.HasPath("info/attributes") || slices.ContainsFunc(systemAttributes(), exists), false
}
