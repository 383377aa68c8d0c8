package gitobj

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"

	"syncline/internal/git/gitcmd"
)

// everyPack shows go-git each pack that git would use, under the only name that go-git accepts: pack-<checksum>.
// Git goes by the index files, whatever they are called: `git maintenance` writes loose-*.pack.
type everyPack struct {
	billy.Filesystem
	actual map[string]string // paths, by those shown
	// incomplete is set if a pack had to be left out.
	incomplete *bool
}

var packDir = filepath.Join("objects", "pack")

type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

func (f everyPack) ReadDir(path string) ([]fs.FileInfo, error) {
	entries, err := f.Filesystem.ReadDir(path)
	if filepath.Clean(path) != packDir {
		return entries, err
	}
	var packs []fs.FileInfo
	for _, entry := range entries {
		stem, isIndex := strings.CutSuffix(filepath.Join(packDir, entry.Name()), ".idx")
		if !isIndex {
			continue
		}
		pack, statErr := f.Stat(stem + ".pack")
		checksum, readable := f.packChecksum(stem+".idx", entry.Size())
		if statErr != nil || !readable {
			*f.incomplete = *f.incomplete || statErr == nil
			continue
		}
		for _, suffix := range []string{".idx", ".pack"} {
			f.actual[filepath.Join(packDir, "pack-"+checksum+suffix)] = stem + suffix
		}
		packs = append(packs, renamed{pack, "pack-" + checksum + ".pack"})
	}
	return packs, err
}

// Open goes past billy's chroot, which looks for a link at each step of a path. Go-git opens a file for every object that it seeks.
func (f everyPack) Open(path string) (billy.File, error) {
	if actual, shown := f.actual[path]; shown {
		path = actual
	}
	if !filepath.IsAbs(path) { // It also opens files again by their names.
		path = filepath.Join(f.Root(), path)
	}
	file, err := osfs.Default.Open(path)
	if err != nil || filepath.Ext(path) != ".idx" {
		return file, err
	}
	return bufferedIndex{file, bufio.NewReader(file)}, nil
}

// bufferedIndex spares a thousand system calls: go-git reads an index from start to end, in pieces as small as four bytes.
type bufferedIndex struct {
	billy.File
	buffered *bufio.Reader
}

func (i bufferedIndex) Read(p []byte) (int, error) { return i.buffered.Read(p) }

// Stat lets go-git refuse a damaged count of objects before it makes room for them.
func (i bufferedIndex) Stat() (fs.FileInfo, error) { return os.Stat(i.Name()) }

// packChecksum reads the end of an index of version 2, the only one that go-git knows.
func (f everyPack) packChecksum(index string, size int64) (string, bool) {
	file, err := f.Filesystem.Open(index)
	if err != nil {
		return "", false
	}
	defer file.Close()
	var header [8]byte
	var checksum Hash
	if _, err := file.ReadAt(header[:], 0); err != nil || !bytes.Equal(header[:], []byte("\xfftOc\x00\x00\x00\x02")) {
		return "", false
	}
	_, err = file.ReadAt(checksum[:], size-2*int64(len(checksum)))
	return hex.EncodeToString(checksum[:]), err == nil
}

// gitMayHave takes only git's plain "no" for one: a published commit that is taken for absent would be published again.
func gitMayHave(git gitcmd.Git, hash Hash) bool {
	if hash.IsZero() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), fallbackReadLimit)
	defer cancel()
	err := git.Do(ctx, "-c", "protocol.allow=never", "cat-file", "-e", hash.String()) // A partial clone must not fetch.
	return gitcmd.ExitStatus(err) != 1 && (err == nil || !strings.Contains(err.Error(), "promisor"))
}
