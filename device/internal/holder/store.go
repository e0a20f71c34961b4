package holder

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// The records of ended shells are kept until there are too many, or they are too old.
	maxRecords     = 2048
	recordLifetime = 90 * 24 * time.Hour
	// syncDelay lets changes that come together share one flush to the disk.
	syncDelay = time.Second
	// maxSeats is more than the processes that anyone starts in one folder.
	maxSeats = 256
)

// store keeps records in home/shells/SCOPE, one JSON file for each slot. One
// process at a time writes to a scope.
//
// A file is overwritten in place, with a single write to a file that is already
// open. That takes microseconds, and a process that is killed cannot leave it
// half written. It is flushed later, so a power cut may lose the last second.
type store struct {
	folder string
	warn   func(error)
	failed bool // a warning has been given
}

// recordFile is a record's file, which is open while its shell lives.
type recordFile struct {
	*os.File
	size  int // of what was last written
	flush *time.Timer
}

func shellsFolder(home string) string { return filepath.Join(home, "shells") }

// digest names something by a hash that is safe in a file name.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:10])
}

func (s *store) path(slot Slot) string { return filepath.Join(s.folder, digest(string(slot))+".json") }

// load returns the scope's records. Their shells have all ended.
func (s *store) load() []*record {
	files, _ := os.ReadDir(s.folder) // no folder, no records
	var records []*record
	for _, file := range files {
		path, r := filepath.Join(s.folder, file.Name()), new(record)
		data, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		if json.Unmarshal(data, r) != nil || path != s.path(r.Slot) || time.Since(r.ActiveAt) > recordLifetime {
			_ = os.Remove(path) // the next start tries again
			continue
		}
		if r.End == "" {
			r.End, r.Lost = endLost, true
		}
		callers := map[CallerID]*knowledge{}
		for caller, known := range r.Callers {
			if known != nil {
				callers[caller] = known
			}
		}
		r.Callers = callers
		records = append(records, r)
	}
	return records
}

// save writes a record. With durable set, it also has it flushed soon.
func (s *store) save(r *record, durable bool) {
	err := s.write(r)
	if err != nil && !s.failed {
		s.warn(err)
	}
	s.failed = err != nil
	switch f := &r.file; {
	case r.End != "":
		f.close() // if this write is lost, the caller is only told again
	case !durable || f.File == nil:
	case f.flush == nil:
		file := f.File
		f.flush = time.AfterFunc(syncDelay, func() { _ = file.Sync() }) // it may have been closed since
	default:
		f.flush.Reset(syncDelay)
	}
}

func (s *store) write(r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	f := &r.file
	if f.File == nil {
		if err := os.MkdirAll(s.folder, 0o700); err != nil {
			return err
		}
		if f.File, err = os.OpenFile(s.path(r.Slot), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
		if info, err := f.Stat(); err == nil {
			f.size = int(info.Size())
		}
	}
	// Spaces cover what is left of a longer record.
	data = append(data, bytes.Repeat([]byte{' '}, max(0, f.size-len(data)))...)
	f.size = len(data)
	_, err = f.WriteAt(data, 0)
	return err
}

func (s *store) remove(r *record) {
	r.file.close()
	_ = os.Remove(s.path(r.Slot)) // at worst a caller is told once more
}

func (f *recordFile) close() {
	if f.flush != nil {
		f.flush.Stop()
	}
	if f.File != nil {
		_ = f.Close() // each write has reported its own error
	}
	*f = recordFile{}
}

// ClaimSeat gives a stdio server a name that no other running process has, and
// that it gets again when it is restarted: the first free one for its working
// folder. Such a server has no OAuth grant by which to know its client again.
func ClaimSeat(home string) (seat string, release func()) {
	cwd, _ := os.Getwd() // servers with no folder share a row of seats
	folder := shellsFolder(home)
	_ = os.MkdirAll(folder, 0o700) // locking reports the same failure
	for number := range maxSeats {
		seat = fmt.Sprintf("mcp-%s-%d", digest(cwd), number)
		lock := flock.New(filepath.Join(folder, seat+".lock"), flock.SetPermissions(0o600))
		if free, err := lock.TryLock(); err != nil {
			break
		} else if free {
			now := time.Now()
			_ = os.Chtimes(lock.Path(), now, now) // at worst it is swept early, while nobody holds it
			return seat, func() {
				sweepSeats(folder)
				_ = lock.Close() // it is released when the process ends, in any case
			}
		}
	}
	return "mcp-" + rand.Text(), func() {}
}

// sweepSeats removes the seats that nobody has taken for as long as a record lasts.
func sweepSeats(folder string) {
	files, _ := os.ReadDir(folder) // nothing to sweep
	for _, file := range files {
		seat, isLock := strings.CutSuffix(file.Name(), ".lock")
		if info, err := file.Info(); !isLock || err != nil || time.Since(info.ModTime()) < recordLifetime {
			continue
		}
		lock := flock.New(filepath.Join(folder, file.Name()))
		if free, _ := lock.TryLock(); free {
			scope := store{folder: filepath.Join(folder, seat)}
			unused := len(scope.load()) == 0
			if _ = lock.Close(); unused {
				_, _, _ = os.Remove(scope.folder), os.Remove(lastClientFile(folder, seat)), os.Remove(lock.Path()) // the next sweep tries again
			}
		}
	}
}
