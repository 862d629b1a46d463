package file

import (
	"context"
	"os"
	"slices"
	"sync"
)

// opened remembers the files that a scan has read, until one of them is known to have lost rows.
type opened struct {
	lock  sync.Mutex
	files []os.FileInfo
	lost  bool
}

func (o *opened) add(file os.FileInfo) {
	o.lock.Lock()
	defer o.lock.Unlock()
	if !o.lost {
		o.files = append(o.files, file)
	}
}

func (o *opened) lose() {
	o.lock.Lock()
	defer o.lock.Unlock()
	o.files, o.lost = nil, true
}

// Intact implements catalog.Perishable. Whether a pipe can be read again is for its Inference to say.
func (s *scan) Intact(context.Context) bool {
	s.opened.lock.Lock()
	defer s.opened.lock.Unlock()
	if len(s.opened.files) == 0 {
		return !s.opened.lost
	}
	entries, _ := s.set.connector.list(s.set.options.path) // with none, every file is missing
	return !slices.ContainsFunc(s.opened.files, func(file os.FileInfo) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return os.SameFile(file, e.info) && e.size() >= file.Size() })
	})
}
