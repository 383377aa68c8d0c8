package watch

import (
	"io/fs"
	"os"
)

// stamps remembers how some files looked. A missing one has nil.
type stamps map[string]fs.FileInfo

func stamp(paths ...string) stamps {
	s := stamps{}
	for _, path := range paths {
		s[path], _ = os.Stat(path)
	}
	return s
}

func (s stamps) changed() bool {
	for path, then := range s {
		now, _ := os.Stat(path)
		if (now == nil) != (then == nil) {
			return true
		}
		// A device, such as /dev/null in place of an exclude file, changes its time with every use.
		if now != nil && now.Mode().IsRegular() &&
			(!os.SameFile(now, then) || now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime())) {
			return true
		}
	}
	return false
}
