package textmerge

import "github.com/aymanbagabas/go-udiff/lcs"

// maxAlignWork bounds the line comparisons spent on one replaced block.
const maxAlignWork = 10_000

// revision is one side's version of a region, told line by line against the base.
type revision struct {
	lines    []string   // what each base line became: "" if it was deleted
	inserted [][]string // the new lines before each base line, and after the last
}

// align works out which line of side each base line became. In doubt it agrees with hint, the other side's lines.
func align(base, side, hint []string) revision {
	r := revision{lines: make([]string, len(base)), inserted: make([][]string, len(base)+1)}
	from, to := 0, 0
	for _, diff := range lcs.DiffLines(base, side) {
		copy(r.lines[from:diff.Start], side[to:diff.ReplStart])
		from, to = diff.End, diff.ReplEnd
		old, fresh := base[diff.Start:diff.End], side[diff.ReplStart:diff.ReplEnd]
		if len(fresh) < len(old) {
			copy(r.lines[diff.Start+bestOffset(fresh, old, nil):], fresh)
			continue
		}
		var hinted []string
		if hint != nil {
			hinted = hint[diff.Start:diff.End]
		}
		offset := bestOffset(old, fresh, hinted)
		r.inserted[diff.Start] = append(r.inserted[diff.Start], fresh[:offset]...)
		copy(r.lines[diff.Start:diff.End], fresh[offset:])
		r.inserted[diff.End] = append(r.inserted[diff.End], fresh[offset+len(old):]...)
	}
	copy(r.lines[from:], side[to:])
	return r
}

// bestOffset finds the stretch of long that is most like short.
func bestOffset(short, long, hint []string) (best int) {
	bestScore := 0
	for offset := 0; offset+len(short) <= len(long) && offset*len(short) < maxAlignWork; offset++ {
		score := 0
		for i, line := range short {
			score += sharedEnds(line, long[offset+i])
			if hint != nil && hint[i] == long[offset+i] {
				score += len(line) + len(hint[i])
			}
		}
		if score > bestScore {
			best, bestScore = offset, score
		}
	}
	return best
}

// sharedEnds counts the bytes that two lines have in common at their starts and ends.
func sharedEnds(a, b string) int {
	limit := min(len(a), len(b))
	prefix, suffix := 0, 0
	for prefix < limit && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < limit && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix + suffix
}
