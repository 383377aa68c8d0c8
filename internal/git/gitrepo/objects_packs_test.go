package gitrepo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"syncline/internal/git/gitobj"
	"syncline/internal/testing/testrepo"
)

func TestObjectsAreFoundWhereverGitFindsThem(t *testing.T) {
	rename := func(stem string) func(*testrepo.Repo, string) {
		return func(r *testrepo.Repo, pack string) {
			for _, suffix := range []string{".pack", ".idx"} {
				r.Rename(pack+suffix, ".git/objects/pack/"+stem+suffix)
			}
		}
	}
	early := ".git/objects/pack/pack-" + strings.Repeat("0", 39) + "1"
	for name, arrange := range map[string]func(r *testrepo.Repo, pack string){
		"under any name":              rename("loose-1"),
		"under another checksum":      rename("pack-" + strings.Repeat("1", 40)),
		"beside a pack with no index": func(r *testrepo.Repo, _ string) { r.Write(early+".pack", "PACK") },
		"beside a damaged index": func(r *testrepo.Repo, _ string) {
			r.WriteAll(testrepo.Files{early + ".pack": "PACK", early + ".idx": "\xfftOc\x00\x00\x00\x02" + strings.Repeat("x", 100)})
		},
		"with an old index": func(r *testrepo.Repo, pack string) {
			r.Remove(pack + ".idx")
			r.Git("index-pack", "--index-version=1", pack+".pack")
		},
		"in an oddly named alternate": func(r *testrepo.Repo, _ string) {
			require.NoError(r.T, os.Mkdir(r.Path(".git/store"), 0o700))
			r.Rename(".git/objects/pack", ".git/store/pack")
			r.Write(".git/objects/info/alternates", r.Path(".git/store")+"\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testrepo.Init(t)
			r.Write("a", "content")
			r.Commit("Start")
			r.Git("repack", "-adq")
			packs, _ := filepath.Glob(r.Path(".git/objects/pack/*.pack"))
			arrange(r, ".git/objects/pack/"+strings.TrimSuffix(filepath.Base(packs[0]), ".pack"))
			repo, err := Open(t.Context(), r.Dir)
			require.NoError(t, err)
			defer repo.Close()
			for _, name := range []string{"HEAD", "HEAD^{tree}", "HEAD:a"} {
				hash, _ := gitobj.ParseHash(r.Git("rev-parse", name))
				require.True(t, repo.Objects.Has(hash), name)
			}
			require.False(t, repo.Objects.Has(gitobj.Hash{7}))
			content, err := repo.Objects.ReadBlob(gitobj.HashBlob([]byte("content")))
			require.NoError(t, err)
			require.Equal(t, "content", string(content))
		})
	}
}

// BenchmarkFindAfterAFetch times the first search among 30 packs, whose indexes are all read again after each fetch.
func BenchmarkFindAfterAFetch(b *testing.B) {
	r := testrepo.Init(b)
	for pack := range 30 {
		for file := range 200 {
			r.Write(fmt.Sprint(file), fmt.Sprint(pack, file))
		}
		r.Commit("Change all")
		r.Git("repack", "-dq")
	}
	repo, err := Open(b.Context(), r.Dir)
	require.NoError(b, err)
	head, _ := gitobj.ParseHash(r.Head())
	for b.Loop() {
		require.True(b, repo.Objects.Has(head))
		require.NoError(b, repo.Objects.Close())
	}
}
