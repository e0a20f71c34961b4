package jobs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdfast/holdfast/protocol"
)

// Log is one run of a job, being written. Its owner calls Abandon or Finish once.
type Log struct {
	store    Store
	folder   string
	lock     *flock.Flock
	status   Status
	previous *Status // the run that this one replaces

	file *os.File // the last segment
	room int      // bytes left in it
	end  int64
}

// Begin claims a name for a command that is about to start. The name's earlier
// log is kept until the new one has output or ends.
func (s Store) Begin(name string) (*Log, error) {
	folder, err := s.folder(name)
	if err != nil {
		return nil, err
	}
	if err := s.reserve.Do(func() error { return os.MkdirAll(folder, 0o700) }); err != nil {
		return nil, err
	}
	lock, err := claim(folder, name)
	if err != nil {
		return nil, err
	}
	l := &Log{store: s, folder: folder, lock: lock}
	if previous, err := readStatus(folder); err == nil {
		l.previous, l.end = &previous, previous.Start
	}
	if kept := segments(folder); len(kept) > 0 {
		l.end = max(l.end, kept[len(kept)-1].end)
	}
	l.status = Status{Name: strings.ToLower(name), State: Running, StartedAt: time.Now().UTC(), Start: l.end}
	if err := s.writeStatus(folder, l.status); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return l, nil
}

// claim takes a job's lock, outwaiting a reader's brief look at it.
func claim(folder, name string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(folder, lockFile))
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = protocol.Errorf(protocol.SessionBusy, "job %q is still running, so this call did nothing. Wait for it, or use another job name.", name)
	}
	return lock, err
}

// Abandon undoes Begin, for a command that did not start.
func (l *Log) Abandon() error {
	if l.previous == nil {
		return remove(l.folder, l.lock)
	}
	return errors.Join(l.store.writeStatus(l.folder, *l.previous), l.lock.Unlock())
}

// Write appends output. If the disk refuses it, the status says so and the rest
// is dropped, so that the command's exit status is still recorded.
func (l *Log) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0 && l.status.Problem == ""; {
		n, err := l.append(rest)
		if rest = rest[n:]; err != nil {
			l.status.Problem = fmt.Sprintf("the log stops at cursor %d: %v", l.end, err)
		}
	}
	return len(text), nil
}

func (l *Log) append(text []byte) (int, error) {
	if l.room == 0 {
		if err := l.nextSegment(); err != nil {
			return 0, err
		}
	}
	n, err := l.file.Write(text[:min(len(text), l.room)])
	l.room, l.end = l.room-n, l.end+int64(n)
	return n, err
}

func (l *Log) nextSegment() (err error) {
	keep := keptSegments - 1
	if l.file == nil {
		keep = 0 // what is there is the earlier run's
	} else if err := l.closeSegment(); err != nil {
		return err
	}
	_ = dropSegments(l.folder, keep) // on Windows a reader can hold one; the next segment tries again
	if l.file, err = os.OpenFile(segmentPath(l.folder, l.end), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		l.room = segmentBytes
	}
	return err
}

func (l *Log) closeSegment() error {
	file := l.file
	l.file = nil
	return errors.Join(file.Sync(), file.Close())
}

// Finish records the run's end. A nil exit code means that it was interrupted.
func (l *Log) Finish(exitCode *int) error {
	var err error
	if l.file != nil {
		err = l.closeSegment()
	} else if l.end == l.status.Start {
		err = dropSegments(l.folder, 0)
	}
	l.status.State, l.status.ExitCode, l.status.EndedAt = Exited, exitCode, time.Now().UTC()
	if exitCode == nil {
		l.status.State = Interrupted
	}
	return errors.Join(err, l.store.writeStatus(l.folder, l.status), l.lock.Unlock())
}

// Prune forgets the oldest jobs that have ended, while there are too many.
func (s Store) Prune() {
	list := s.List()
	excess := len(list) - maxJobs
	for _, status := range list {
		if excess > 0 && status.State != Running && s.Forget(status.Name) == nil {
			excess--
		}
	}
}
