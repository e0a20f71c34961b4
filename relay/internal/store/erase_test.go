package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
)

// readableResults counts the results that a file gives as of a time.
func readableResults(t *testing.T, path string, now time.Time) (count int) {
	t.Helper()
	must(t, inspect(path, func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("operations")).ForEach(func(id, _ []byte) error {
			record, _, err := journal.In(tx).Lookup([16]byte(id))
			must(t, err)
			receipt, err := journal.In(tx).Receipt(record, now)
			if receipt.Result != nil {
				count++
			}
			return err
		})
	}))
	return count
}

func TestABackupHasOnlyUnexpiredResultsAndAReplacedFileNone(t *testing.T) {
	t.Parallel()
	dir, epoch, now := t.TempDir(), protocol.NewEpoch(), time.Now()
	then := now.Add(-protocol.ResultLifetime - time.Minute)
	backup := saveAfter(t, dir, func(tx *bbolt.Tx) error {
		return errors.Join(operate(epoch, 5, 100, then)(tx), operate(epoch, 2, 100, then.Add(time.Hour))(tx))
	})
	// Turning the clock back would show any that was only hidden.
	if count := readableResults(t, backup, then); count != 2 {
		t.Errorf("the backup gives %d results, want 2", count)
	}
	replaced := restore(t, dir, backup).Replaced
	s := open(t, dir)
	must(t, errors.Join(s.EraseReplacedResults(), s.Close()))
	if kept, aside := readableResults(t, filepath.Join(dir, FileName), now), readableResults(t, replaced, then); kept != 2 || aside != 0 {
		t.Errorf("the database gives %d results and the replaced file %d, want 2 and 0", kept, aside)
	}
}

// writeFirstFormat makes a file as the first release did, with results in use,
// deleted ones in free pages, and one past the last page.
func writeFirstFormat(t *testing.T, path, marker string) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(createFirstFormat(tx), tx.Bucket(metaBucket).Put(formatKey, binary.BigEndian.AppendUint64(nil, 1)))
	}))
	for i := uint64(1); i <= 40; i++ {
		must(t, db.Update(func(tx *bbolt.Tx) error {
			value := binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMilli()))
			value = fmt.Appendf(value, `{"status":"done","result":{"content":[{"text":%q}]}}`, strings.Repeat(marker, int(i*i)))
			bodies := tx.Bucket([]byte("bodies"))
			return errors.Join(bodies.Put(binary.BigEndian.AppendUint64(nil, i), value), bodies.Delete(binary.BigEndian.AppendUint64(nil, i-10)), bodies.SetSequence(i))
		}))
	}
	must(t, db.Close())
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteString(strings.Repeat(marker, 100_000))
	must(t, errors.Join(err, file.Close()))
}

func TestMigrationLeavesNoResultInClearAnywhereInTheFolder(t *testing.T) {
	t.Parallel()
	const marker = "launch codes"
	for _, interrupted := range []bool{false, true} {
		dir := t.TempDir()
		paths := []string{filepath.Join(dir, FileName), filepath.Join(dir, replacedPrefix+"earlier")}
		for _, path := range paths {
			writeFirstFormat(t, path, marker)
		}
		if interrupted { // between the migration's commit and the wipe
			db, err := bbolt.Open(paths[0], 0o600, nil)
			must(t, err)
			must(t, errors.Join(db.Update(func(tx *bbolt.Tx) error { return applySteps(tx, migrations[1:]) }), db.Close()))
		}
		s := open(t, dir)
		must(t, errors.Join(s.EraseReplacedResults(), s.Close()))
		for _, path := range paths {
			file, err := os.ReadFile(path)
			if must(t, errors.Join(err, Verify(path))); bytes.Contains(file, []byte(marker)) {
				t.Errorf("%s still has a result (interrupted: %v)", filepath.Base(path), interrupted)
			}
		}
	}
}
