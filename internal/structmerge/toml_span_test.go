package structmerge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var tomlSamples = []string{
	"",
	"a . \"b.c\" = 1_000 # c\r\ns = '''\r\n[x]'''\r\n[ t . u ] # h\r\nd = 1979-05-27 07:32:00Z",
	"m = [ # ]\n  [], [true],\n  {a.b = 'x', c = {}}, # c\n]\n",
	"[[p]]\nid = 1\n[p.sub]\nx = inf\n[[p.q]]\n[[p]]\nid = 2\n[other]\n[p.sub]\n[[p]]\nid = 3\n",
}

func TestTOMLSpans(t *testing.T) {
	t.Parallel()
	for i, want := range [][]string{
		nil,
		{"1_000", "'''\r\n[x]'''", "1979-05-27 07:32:00Z"},
		{"true", "'x'"},
		{"1", "inf", "2", "3"},
	} {
		root, err := ParseTOML(tomlSamples[i])
		require.NoError(t, err, tomlSamples[i])
		require.Equal(t, want, scalarTexts(tomlSamples[i], root))
	}
}

func TestTOMLLimits(t *testing.T) {
	t.Parallel()
	nested := func(levels int) string { return "a = " + strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	_, err := ParseTOML(nested(MaxDepth - 1))
	require.NoError(t, err)
	dotted := strings.Repeat("a.", MaxDepth) + "a"
	for _, src := range []string{nested(MaxDepth), nested(20_000), dotted + " = 1", "[" + dotted + "]"} {
		_, err := ParseTOML(src)
		require.ErrorIs(t, err, ErrLimit)
	}
}

func FuzzTOMLSpans(f *testing.F) {
	for _, src := range tomlSamples {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		if root, err := ParseTOML(src); err == nil {
			requireSpans(t, src, root)
		}
	})
}
