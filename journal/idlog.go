package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
)

// An id log is how a device remembers operations across its restarts. It is a
// folder with a file for each epoch that had any, named for the time of the
// first, in Unix nanoseconds. A file is a series of records: id (16), digest (16),
// status (1). An id has one before its operation starts, and one when it is final.
//
// Only the ids' fingerprints stay in memory. Nearly every id that is looked up is
// new, and the files are searched for the few whose fingerprint is known.
const (
	idLogSuffix  = ".ids"
	idRecordSize = 16 + 16 + 1

	// idLogLifetime is how long a file is kept once a later one exists. The relay
	// may take OfflineEpochLifetime to retire an epoch, and keeps its ids after that.
	idLogLifetime = protocol.OfflineEpochLifetime + protocol.RetiredIDLifetime
	// idLogLimit deletes a file early, once the newer files hold this many bytes.
	idLogLimit = 2 * idRecordSize * protocol.MaxEpochOperations
	// syncDelay is how much a power cut can lose. A killed process loses nothing,
	// since each record is written before anything depends on it.
	syncDelay = 5 * time.Second
)

// idLog is used under Memory's lock.
type idLog struct {
	folder string
	warn   func(error)

	file    *os.File // the live epoch's, once it has a record
	size    int64
	syncing *time.Timer
	syncDue time.Time
	failing bool

	known fingerprints
	read  map[string]int64 // by file name: the bytes whose ids are in known
}

// append adds a record, and reports whether it could. A failure does not stop the
// operation: with a full disk, the owner still needs a shell to free space with.
// After a restart, only the relay's journal then prevents a second run.
func (l *idLog) append(id uuid.UUID, known entry) bool {
	err := l.write(append(append(append(make([]byte, 0, idRecordSize), id[:]...), known.digest[:]...), known.status))
	if err != nil && !l.failing {
		l.warn(fmt.Errorf("cannot note operation ids for the next start: %w", err))
	}
	if l.failing = err != nil; !l.failing {
		l.known.add(id)
	}
	return !l.failing
}

func (l *idLog) write(record []byte) error {
	now := time.Now()
	if l.file == nil {
		if err := l.create(now); err != nil {
			return err
		}
	}
	// Writing at an offset lets the next record replace one that was cut short.
	if _, err := l.file.WriteAt(record, l.size); err != nil {
		return err
	}
	l.size += idRecordSize
	l.read[filepath.Base(l.file.Name())] = l.size
	if file := l.file; now.After(l.syncDue) {
		l.syncDue = now.Add(syncDelay)
		l.syncing = time.AfterFunc(syncDelay, func() { _ = file.Sync() })
	}
	return nil
}

func (l *idLog) create(now time.Time) (err error) {
	if err := os.MkdirAll(l.folder, 0o700); err != nil {
		return err
	}
	// A clock that was set back must not make the newest file look like the oldest.
	number := now.UnixNano()
	if files, _ := l.list(); len(files) > 0 {
		number = max(number, files[0].began.UnixNano()+1)
	}
	l.file, err = os.OpenFile(filepath.Join(l.folder, strconv.FormatInt(number, 10)+idLogSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}

// endEpoch closes the live file, so that the next record starts another.
func (l *idLog) endEpoch() {
	if l.file == nil {
		return
	}
	if l.syncing != nil && l.syncing.Stop() {
		_ = l.file.Sync() // the records are in the system's hands either way
	}
	_ = l.file.Close()
	l.file, l.size, l.syncDue = nil, 0, time.Time{}
}

type idFile struct {
	name  string
	began time.Time
	size  int64
}

// list returns the files, newest first.
func (l *idLog) list() ([]idFile, error) {
	entries, err := os.ReadDir(l.folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []idFile
	for _, entry := range entries {
		digits, isLog := strings.CutSuffix(entry.Name(), idLogSuffix)
		nanoseconds, badName := strconv.ParseInt(digits, 10, 64)
		if info, gone := entry.Info(); isLog && badName == nil && gone == nil {
			files = append(files, idFile{entry.Name(), time.Unix(0, nanoseconds), info.Size()})
		}
	}
	slices.SortFunc(files, func(a, b idFile) int { return b.began.Compare(a.began) })
	return files, err
}

// recall deletes the files that are no longer needed, and learns the ids in the
// others that it has not read before.
func (l *idLog) recall(now time.Time) {
	files, err := l.list()
	kept := 0
	for later := int64(0); kept < len(files) && later < idLogLimit; kept++ {
		if kept > 0 && now.Sub(files[kept-1].began) > idLogLifetime {
			break
		}
		later += files[kept].size
	}
	for _, file := range files[kept:] {
		_ = os.Remove(filepath.Join(l.folder, file.name)) // or else at the next start
		if _, isRead := l.read[file.name]; isRead {
			l.known, l.read = fingerprints{}, map[string]int64{} // single fingerprints cannot be taken out
		}
	}
	var unread int64
	for _, file := range files[:kept] {
		unread += file.size - l.read[file.name]
	}
	l.known.reserve(int(min(unread, 2*idLogLimit) / (2 * idRecordSize)))
	for _, file := range files[:kept] {
		if file.size-l.read[file.name] >= idRecordSize {
			end, failure := l.readFile(file.name, l.read[file.name], func(record []byte) { l.known.add(uuid.UUID(record)) })
			l.read[file.name], err = end, errors.Join(err, failure)
		}
	}
	if err != nil {
		l.warn(fmt.Errorf("cannot read the operation ids of earlier starts: %w", err))
	}
}

// errMayBeKnown means that an id's fingerprint is known, and that a file which may
// have its record cannot be read.
var errMayBeKnown = errors.New("the id may be in a file that cannot be read")

// find returns an id's latest record. An id's records are all in one file.
func (l *idLog) find(id uuid.UUID) (latest entry, found bool, err error) {
	if !l.known.mayHave(id) {
		return entry{}, false, nil
	}
	for name := range l.read {
		_, failure := l.readFile(name, 0, func(record []byte) {
			if uuid.UUID(record) == id {
				latest, found = entry{digest: protocol.Digest(record[16:]), status: record[32], logged: true}, true
			}
		})
		if found {
			return latest, true, nil
		}
		if failure != nil {
			l.warn(fmt.Errorf("cannot tell whether operation %s has run before: %w", id, failure))
			err = errMayBeKnown
		}
	}
	return entry{}, false, err
}

// readFile calls visit with each record from an offset on, and returns the offset after the last.
func (l *idLog) readFile(name string, offset int64, visit func(record []byte)) (int64, error) {
	file, err := os.Open(filepath.Join(l.folder, name))
	if err != nil {
		return offset, err
	}
	defer file.Close()
	for buffer := make([]byte, 2048*idRecordSize); err == nil && offset < 2*idLogLimit; {
		var n int
		n, err = file.ReadAt(buffer, offset)
		n -= n % idRecordSize
		for record := range slices.Chunk(buffer[:n], idRecordSize) {
			// A power cut can leave zeros in place of records.
			if status := int(record[32]); status < len(statuses) && (status != 0 || protocol.Digest(record[16:]) != protocol.Digest{}) {
				visit(record)
			}
		}
		offset += int64(n)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return offset, err
}
