package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
)

func unamended(*bbolt.Tx) error { return nil }

// saveAfter changes the database in dir, and returns a backup of the result.
func saveAfter(t *testing.T, dir string, change func(*bbolt.Tx) error) string {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	file := filepath.Join(t.TempDir(), "backup")
	must(t, errors.Join(s.Update(change), SaveBackup(file, s.Snapshot), s.Close()))
	return file
}

func restore(t *testing.T, dir, file string) Restored {
	t.Helper()
	restored, err := Restore(dir, file, unamended)
	must(t, err)
	return restored
}

func pair(tx *bbolt.Tx, key, name string, epoch protocol.Epoch) error {
	err := PutDevice(tx, Device{Key: key, CredentialHash: key, Name: name, Epoch: epoch})
	if epoch != "" {
		err = errors.Join(err, journal.In(tx).Activate(epoch, key, name))
	}
	return err
}

// Restoring Monday's backup and then Tuesday's once brought back what was removed on Tuesday.
func TestRemovalsAndNamesHoldWhicheverFileIsLater(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	monday := saveAfter(t, source, func(tx *bbolt.Tx) error {
		return errors.Join(pair(tx, "stolen", "laptop", ""), pair(tx, "sold", "spare", ""), pair(tx, "old", "desk", ""))
	})
	tuesday := saveAfter(t, source, func(tx *bbolt.Tx) error {
		return errors.Join(DeleteDevice(tx, "stolen"), DeleteDevice(tx, "sold"),
			pair(tx, "bought", "laptop", ""), pair(tx, "old", "attic", ""), pair(tx, "new", "desk", ""))
	})
	for _, order := range [][2]string{{monday, tuesday}, {tuesday, monday}} {
		dir := t.TempDir()
		restore(t, dir, order[0])
		restore(t, dir, order[1])
		var got []string
		must(t, inspect(filepath.Join(dir, FileName), func(tx *bbolt.Tx) error {
			devices, err := Devices(tx)
			for _, device := range devices {
				got = append(got, device.Key+" "+device.Name)
			}
			return err
		}))
		if want := []string{"bought laptop", "new desk", "old attic"}; !slices.Equal(got, want) {
			t.Errorf("the devices are %q, want %q", got, want)
		}
	}
}

// A device that has restarted remembers nothing, so only the relay can stop a second run.
func TestOperationsAndRetirementsOutliveARestore(t *testing.T) {
	t.Parallel()
	source, now := t.TempDir(), time.Now()
	first, second := protocol.NewEpoch(), protocol.NewEpoch()
	finished, abandoned, later, running := uuid.New(), uuid.New(), uuid.New(), uuid.New()
	admit := func(tx *bbolt.Tx, epoch protocol.Epoch, id uuid.UUID) error {
		_, _, err := journal.In(tx).Admit(journal.Record{ID: id, Epoch: epoch, AdmittedAt: now})
		return err
	}
	finish := func(tx *bbolt.Tx, id uuid.UUID) error {
		_, _, err := journal.In(tx).Advance(first, journal.Report{ID: id, Outcome: protocol.Outcome{Status: protocol.StatusDone}}, now)
		return err
	}
	monday := saveAfter(t, source, func(tx *bbolt.Tx) error {
		return errors.Join(pair(tx, "key", "laptop", first), admit(tx, first, finished), admit(tx, first, abandoned))
	})
	tuesday := saveAfter(t, source, func(tx *bbolt.Tx) error {
		err := errors.Join(finish(tx, finished), admit(tx, first, later), finish(tx, later))
		_, retiring := journal.In(tx).Retire(first, now)
		return errors.Join(err, retiring, pair(tx, "key", "laptop", second), admit(tx, second, running))
	})
	for _, order := range [][2]string{{monday, tuesday}, {tuesday, monday}} {
		dir := t.TempDir()
		restore(t, dir, order[0])
		must(t, Stage(dir, order[1]))
		_, _, err := RestoreStaged(dir, unamended)
		must(t, err)
		must(t, open(t, dir).Update(func(tx *bbolt.Tx) error {
			for id, want := range map[uuid.UUID]protocol.Status{
				finished: protocol.StatusDone, later: protocol.StatusDone, abandoned: protocol.StatusUnknownOutcome, running: protocol.StatusPending,
			} {
				record, verdict, err := journal.In(tx).Admit(journal.Record{ID: id, Epoch: second})
				if err != nil || verdict != journal.Replay || record.Status != want {
					t.Errorf("an operation that was %s is %s, with verdict %d (%v)", want, record.Status, verdict, err)
				}
			}
			device, _, err := GetDevice(tx, "key")
			if stale := journal.In(tx).Activate(first, "key", "laptop"); device.Epoch != second || !errors.Is(stale, journal.ErrStaleEpoch) {
				t.Errorf("the device has epoch %q, want %q, and its retired one gives %v", device.Epoch, second, stale)
			}
			return errors.Join(err, journal.In(tx).Check())
		}))
	}
}

// Two files that came of one backup each saw the device start.
func TestARestoreLeavesADeviceOneLiveEpoch(t *testing.T) {
	t.Parallel()
	source, dir, lost, live := t.TempDir(), t.TempDir(), protocol.NewEpoch(), protocol.NewEpoch()
	restore(t, dir, saveAfter(t, source, func(tx *bbolt.Tx) error { return pair(tx, "key", "laptop", "") }))
	saveAfter(t, dir, func(tx *bbolt.Tx) error { return pair(tx, "key", "laptop", live) })
	restore(t, dir, saveAfter(t, source, func(tx *bbolt.Tx) error { return pair(tx, "key", "laptop", lost) }))
	must(t, open(t, dir).Update(func(tx *bbolt.Tx) error {
		if err := journal.In(tx).Activate(lost, "key", "laptop"); !errors.Is(err, journal.ErrStaleEpoch) {
			t.Errorf("the backup's epoch gives %v", err)
		}
		return journal.In(tx).Activate(live, "key", "laptop")
	}))
}

func TestAnInterruptedRestoreIsNotLeftForTheNextStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file, abandoned := saveAfter(t, dir, put("key")), filepath.Join(dir, "."+stagedName+".partial-1")
	must(t, os.WriteFile(abandoned, nil, 0o600))
	_, err := Restore(dir, file, func(*bbolt.Tx) error {
		for _, path := range []string{filepath.Join(dir, stagedName), abandoned} {
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s exists during a restore (%v)", path, err)
			}
		}
		return nil
	})
	must(t, err)
}

func TestARestoreThatCannotWorkSaysWhyOfTheFileThatWasNamed(t *testing.T) {
	t.Parallel()
	dir, later := t.TempDir(), filepath.Join(t.TempDir(), "later")
	good := saveAfter(t, dir, put("key"))
	var file bytes.Buffer
	s := open(t, t.TempDir())
	must(t, s.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket(metaBucket).Put(formatKey, binary.BigEndian.AppendUint64(nil, 99))
	}))
	must(t, errors.Join(s.Snapshot(&file), os.WriteFile(later, file.Bytes(), 0o600)))
	for want, err := range map[string]error{
		"it has format 99": Stage(dir, later), "it is a folder": Stage(dir, dir), "cannot make a file in": Stage(filepath.Join(dir, "missing"), good),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "partial") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestABackupStagedDuringARestoreIsAmendedToo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("on Windows an open file cannot be replaced")
	}
	t.Parallel()
	dir := t.TempDir()
	file := saveAfter(t, dir, put("key"))
	must(t, Stage(dir, file))
	again := sync.OnceValue(func() error { return Stage(dir, file) })
	_, _, err := RestoreStaged(dir, func(tx *bbolt.Tx) error { return errors.Join(again(), DeleteDevice(tx, "key")) })
	must(t, err)
	must(t, open(t, dir).View(func(tx *bbolt.Tx) error {
		_, found, err := GetDevice(tx, "key")
		if found {
			t.Error("the file that was installed had not been amended")
		}
		return err
	}))
}
