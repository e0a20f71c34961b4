// Package reserve sets disk space aside in a home, and gives it up a little at a
// time once the disk is full. The audit log can then still take the command
// that frees space, and a job can still record how it ended.
//
// The space is one file, which all the processes of a home share.
package reserve

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

const (
	// size is enough for about a thousand commands.
	size = 1 << 20
	// step is small because a program that is still filling the disk takes
	// whatever is left over.
	step = 4 << 10
	// maxSteps keeps one large write from using everything.
	maxSteps = 32
	// refillEvery is how often a successful write checks that the file is whole.
	refillEvery = time.Minute
)

// Reserve is safe for concurrent use.
type Reserve struct {
	path string

	mu        sync.Mutex
	checkedAt time.Time
}

// In returns the reserve of a home. The space is taken by the first Do.
func In(home string) *Reserve { return &Reserve{path: filepath.Join(home, "reserve")} }

// Do calls write. For as long as that fails because the disk is full, it frees
// some space and calls it again.
func (r *Reserve) Do(write func() error) error {
	err := write()
	if err == nil {
		r.refill()
	}
	for steps := 0; atomicfile.DiskFull(err) && steps < maxSteps && r.release(); steps++ {
		err = write()
	}
	return err
}

func (r *Reserve) release() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkedAt = time.Now()
	info, err := os.Stat(r.path)
	return err == nil && info.Size() > 0 && os.Truncate(r.path, max(0, info.Size()-step)) == nil
}

// refill takes as much of the missing space as it can get.
func (r *Reserve) refill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checkedAt) < refillEvery {
		return
	}
	r.checkedAt = time.Now()
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	if held, err := file.Seek(0, io.SeekEnd); err == nil && held < size {
		// Zeros would take no space on a disk that compresses.
		_, _ = io.CopyN(file, rand.NewChaCha8([32]byte{}), size-held)
	}
}
