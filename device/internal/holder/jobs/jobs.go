// Package jobs keeps the output of chosen commands on disk, so that it can be
// read, with the exit status, after the device has restarted. It only keeps
// logs: it never starts, adopts or reruns a process.
//
// A job is a folder in the home's jobs folder:
//
//	status.json    a Status; later releases only add fields
//	OFFSET.log     the text from that byte offset on, one segment a file
//	lock           held by the process that is writing the log
package jobs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdfast/holdfast/device/internal/home/reserve"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

const (
	// A log keeps its last keptSegments files: between 7 and 8 MiB.
	segmentBytes = 1 << 20
	keptSegments = 8
	// maxJobs is how many logs are kept. The oldest that have ended go first.
	maxJobs = 32

	// The affixes keep names such as "con" and "a." usable on Windows.
	folderPrefix, folderSuffix = "job-", ".d"
	statusFile, lockFile       = "status.json", "lock"
)

// State is how far a job has got.
type State string

// The states of a job.
const (
	Running State = "running"
	Exited  State = "exited"
	// Interrupted means that the session or the device ended first, so there is
	// no exit status.
	Interrupted State = "interrupted"
)

// Status is what is known of a job's latest run.
type Status struct {
	Name      string    `json:"job"`
	State     State     `json:"state"`
	ExitCode  *int      `json:"exitCode,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Start is the cursor of the run's first byte. Cursors go on from one run of
	// a name to the next, so an old one never points into new output.
	Start int64 `json:"start"`
	// Problem says why the log is incomplete, if it is.
	Problem string `json:"problem,omitempty"`
}

// Store is the jobs of one home, which several processes may share.
type Store struct {
	dir     string
	reserve *reserve.Reserve
}

// Open returns a home's store. Nothing is created until a job is.
func Open(home string) Store { return Store{filepath.Join(home, "jobs"), reserve.In(home)} }

// folder checks a name, which is not case-sensitive, and gives its folder.
func (s Store) folder(name string) (string, error) {
	name = strings.ToLower(name)
	if name == "" || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") != "" {
		return "", protocol.Errorf(protocol.InvalidArgument, "%.80q cannot name a job. Use up to 64 ASCII letters, digits, dots, dashes and underscores.", name)
	}
	return filepath.Join(s.dir, folderPrefix+name+folderSuffix), nil
}

// List returns every job that can be read, oldest first.
func (s Store) List() []Status {
	entries, _ := os.ReadDir(s.dir) // no folder, no jobs
	var list []Status
	for _, entry := range entries {
		if status, err := statusIn(filepath.Join(s.dir, entry.Name())); err == nil {
			list = append(list, status)
		}
	}
	slices.SortFunc(list, func(a, b Status) int { return a.StartedAt.Compare(b.StartedAt) })
	return list
}

// Forget deletes the log of a job that has ended.
func (s Store) Forget(name string) error {
	folder, err := s.existing(name)
	if err != nil {
		return err
	}
	lock, err := claim(folder, name)
	if err != nil {
		return err
	}
	return remove(folder, lock)
}

func (s Store) existing(name string) (string, error) {
	folder, err := s.folder(name)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(folder, statusFile)); errors.Is(err, fs.ErrNotExist) {
		return "", protocol.Errorf(protocol.UnknownSession, "there is no job %q. Listing the sessions shows the jobs too.", name)
	}
	return folder, nil
}

// remove deletes a claimed folder. Windows cannot delete the lock while it is held.
func remove(folder string, lock *flock.Flock) error {
	err := errors.Join(os.Remove(filepath.Join(folder, statusFile)), dropSegments(folder, 0), lock.Unlock())
	_, _ = os.Remove(lock.Path()), os.Remove(folder) // another process may be using the name already
	return err
}

// statusIn reads a status. One that says running while nobody holds the lock
// was left by a process that died.
func statusIn(folder string) (Status, error) {
	status, err := readStatus(folder)
	if err != nil || status.State != Running {
		return status, err
	}
	probe := flock.New(filepath.Join(folder, lockFile))
	if free, err := probe.TryRLock(); err != nil || !free {
		return status, err
	}
	defer probe.Close()
	// It may have ended in good order since the first reading.
	if status, err = readStatus(folder); status.State == Running {
		status.State = Interrupted
	}
	return status, err
}

func readStatus(folder string) (Status, error) {
	var status Status
	path := filepath.Join(folder, statusFile)
	raw, err := os.ReadFile(path)
	if err != nil {
		return status, err
	}
	if err := json.Unmarshal(raw, &status); err != nil {
		return status, fmt.Errorf("%s is damaged (%w). Forget the job, or run it again", path, err)
	}
	return status, nil
}

// writeStatus draws on the reserve, so that a full disk loses no exit code.
func (s Store) writeStatus(folder string, status Status) error {
	raw, err := json.Marshal(status)
	if err != nil {
		return err
	}
	return s.reserve.Do(func() error { return atomicfile.Write(filepath.Join(folder, statusFile), raw, 0o600) })
}
