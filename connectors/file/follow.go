package file

import (
	"os"
	"slices"
	"time"
)

const (
	// Followed files are looked at every pollInterval, or less often if there are many.
	pollInterval = 100 * time.Millisecond
	pollPerFile  = 2 * time.Millisecond
	// rotationGrace is how long a file that has lost its name is still read, since its writer may not know yet.
	rotationGrace = 5 * time.Second
)

// lookAgain notices followed files that are new, renamed or gone.
func (s *scan) lookAgain() {
	entries, _ := s.set.connector.list(s.set.options.path) // there may be none in the middle of a rotation
	s.marks = nil
	byName := make(map[string]*reading, len(s.files))
	for _, r := range s.files {
		byName[r.name] = r
	}
	listed := make(map[*reading]bool, len(entries))
	for _, e := range entries {
		r := byName[e.name]
		if r == nil || !r.is(e) {
			if i := slices.IndexFunc(s.files, func(r *reading) bool { return r.is(e) }); i >= 0 {
				r = s.files[i]
			} else {
				r = &reading{}
				s.files = append(s.files, r)
			}
		}
		r.entry, r.unlisted, listed[r] = e, time.Time{}, true
	}
	for _, r := range s.files {
		if !listed[r] && r.unlisted.IsZero() {
			r.unlisted = time.Now()
			s.opened.lose()
		}
	}
	if len(entries) > 0 {
		s.files = slices.DeleteFunc(s.files, func(r *reading) bool { return r.done && !listed[r] })
	}
}

// isTruncated reports whether an open file has lost what was read of it, even if it has since grown again.
func (r *reading) isTruncated() bool {
	info, err := r.in.file.Stat()
	return err == nil && (r.in.plain && info.Size() < r.mark.Offset || !r.mark.matches(r.in))
}

// is reports whether e is this file. Once a file is closed, a new one can come to have its identity.
func (r *reading) is(e entry) bool {
	return os.SameFile(r.info, e.info) && (!r.done || r.info.ModTime().Equal(e.info.ModTime()) || r.name == e.name && r.unlisted.IsZero())
}
