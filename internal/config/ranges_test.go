package config

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRangeRules(t *testing.T) {
	shared := "[ranges.adr]\nblock = 1\nformat = '%04d'\nblok = 2\n[ranges.'*']\nstart = '0xFFFFFFFFFFFFFFFF'\n"
	settings, err := Load([]byte(shared), File{"local", []byte("[ranges.adr]\nblock = 5\n")})
	require.NoError(t, err)
	assert.Equal(t, RangeRule{Block: 5, Start: 1, Format: "%04d"}, settings.Ranges.For("adr"))
	assert.Equal(t, RangeRule{Block: 100, Start: math.MaxUint64, Format: "%d"}, settings.Ranges.For("ADR"))
	require.Len(t, settings.Warnings, 1)
	assert.Contains(t, settings.Warnings[0], "unknown key blok")
}

func TestBadRangeRules(t *testing.T) {
	for content, cause := range map[string]string{
		"ranges = 1":                          "one table for each space",
		"[ranges]\nblock = 1":                 "must be a table",
		"[ranges.0.7.1]\nblock = 1":           "needs quotes",
		"[ranges.a]\nblock = 0":               "block must be at least 1",
		"[ranges.a]\nstart = -1":              "start must be a whole number",
		"[ranges.a]\nformat = '%s'":           "format must hold exactly one",
		"[ranges.a]\nformat = \"%d\\n\"":      "format must be one line",
		"[ranges.a]\nexisting = 'docs/*.md'":  "existing must hold {n} once",
		"[ranges.a]\nexisting = '../{n}.txt'": "invalid pattern",
	} {
		assert.ErrorContains(t, CheckShared([]byte(content)), cause)
	}
}
