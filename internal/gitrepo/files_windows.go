package gitrepo

import (
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
)

const openNoWait = 0

func removeDir(path string) error { return syscall.Rmdir(path) }

func inheritOwner(string, fs.FileInfo) {}

func sameVolume(a, b string) bool {
	return strings.EqualFold(filepath.VolumeName(a), filepath.VolumeName(b))
}
