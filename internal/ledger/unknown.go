package ledger

import (
	"bytes"
	"encoding/json"
	"strings"
)

type members = map[string]json.RawMessage

// keepUnknown returns next plus all that stored has and understood lacks, at any depth.
// Understood is stored after a trip through this version's types, so what it lacks is another version's.
func keepUnknown(stored, understood, next json.RawMessage) json.RawMessage {
	if bytes.Equal(bytes.TrimSpace(stored), understood) {
		return next
	}
	var merged []byte
	var err error
	if s, u, n, ok := parseAll[members](stored, understood, next); ok {
		merged, err = json.Marshal(keepMembers(s, u, n))
	} else if s, u, n, ok := parseAll[[]json.RawMessage](stored, understood, next); ok && len(s) == len(u) {
		merged, err = json.Marshal(keepItems(s, u, n))
	}
	if merged == nil || err != nil {
		return next
	}
	return merged
}

func parseAll[T members | []json.RawMessage](a, b, c json.RawMessage) (x, y, z T, ok bool) {
	ok = json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && json.Unmarshal(c, &z) == nil
	return x, y, z, ok && x != nil && y != nil && z != nil
}

func keepMembers(stored, understood, next members) members {
	for name, value := range stored {
		known, isKnown := understood[name]
		updated, isSet := next[name]
		switch {
		case isKnown && isSet:
			next[name] = keepUnknown(value, known, updated)
		case !isKnown && !isSet && !hasFolded(understood, name) && !hasFolded(next, name):
			next[name] = value
		}
	}
	return next
}

// hasFolded matches names as encoding/json does.
func hasFolded(object members, name string) bool {
	for other := range object {
		if strings.EqualFold(other, name) {
			return true
		}
	}
	return false
}

// keepItems pairs each item with the stored one that is equal, or else most alike, or else in its place.
func keepItems(stored, understood, next []json.RawMessage) []json.RawMessage {
	places := map[string][]int{}
	for i, item := range understood {
		places[string(item)] = append(places[string(item)], i)
	}
	taken, paired := make([]bool, len(stored)), make([]bool, len(next))
	pair := func(from, to int) {
		taken[from], paired[to] = true, true
		next[to] = keepUnknown(stored[from], understood[from], next[to])
	}
	for to, item := range next {
		if equal := places[string(item)]; len(equal) > 0 {
			places[string(item)] = equal[1:]
			pair(equal[0], to)
		}
	}
	objects := make([]members, len(understood))
	for i, item := range understood {
		_ = json.Unmarshal(item, &objects[i]) // What is no object is like nothing.
	}
	for to, item := range next {
		if paired[to] {
			continue
		}
		if from := mostAlike(item, objects, taken); from >= 0 {
			pair(from, to)
		}
	}
	for i := range next {
		if len(next) == len(stored) && !paired[i] && !taken[i] {
			pair(i, i)
		}
	}
	return next
}

// mostAlike returns the free candidate that shares the most members with item, and at least half, or -1.
func mostAlike(item json.RawMessage, candidates []members, taken []bool) int {
	var object members
	_ = json.Unmarshal(item, &object)
	best, most := -1, 0
	for i, candidate := range candidates {
		shared := 0
		for name, value := range candidate {
			if !taken[i] && bytes.Equal(value, object[name]) {
				shared++
			}
		}
		if shared > most && 2*shared >= len(candidate) {
			best, most = i, shared
		}
	}
	return best
}
