package store

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
)

// operate journals finished operations with results of a size, or none for 0.
func operate(epoch protocol.Epoch, count, size int, now time.Time) func(*bbolt.Tx) error {
	outcome := protocol.Outcome{Status: protocol.StatusDone}
	if size > 0 {
		outcome.Result = &protocol.Result{Content: []protocol.Content{{Text: strings.Repeat("x", size)}}}
	}
	return func(tx *bbolt.Tx) error {
		j := journal.In(tx)
		err := j.Activate(epoch, "key", "laptop")
		for i := 0; i < count && err == nil; i++ {
			id := uuid.New()
			if _, _, err = j.Admit(journal.Record{ID: id, Epoch: epoch, Action: "terminal_run", AdmittedAt: now}); err == nil {
				_, _, err = j.Advance(epoch, journal.Report{ID: id, Outcome: outcome}, now)
			}
		}
		return err
	}
}

func mebibytes(t testing.TB, dir string) float64 {
	info, err := os.Stat(filepath.Join(dir, FileName))
	must(t, err)
	return float64(info.Size()) / (1 << 20)
}

func TestTheFileStopsGrowingUnderSteadyUse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, now, sizes := open(t, dir), time.Now(), map[int]float64{}
	for day := 1; day <= 40; day++ {
		epoch := protocol.NewEpoch()
		for range 2 {
			now = now.Add(12 * time.Hour)
			must(t, s.Update(operate(epoch, 500, 500, now)))
		}
		must(t, s.Update(func(tx *bbolt.Tx) error {
			_, err := journal.In(tx).Retire(epoch, now)
			for pass := (journal.Purge{}); err == nil && !pass.Done; {
				pass, err = journal.In(tx).Purge(pass, now)
			}
			return err
		}))
		sizes[day] = mebibytes(t, dir)
	}
	t.Logf("MiB on days 1, 15 and 40: %.1f, %.1f, %.1f", sizes[1], sizes[15], sizes[40])
	if sizes[40] > sizes[15]+1.1*growthStep/(1<<20) {
		t.Error("the file is still growing")
	}
}

// BenchmarkOpeningAFullFile gives the size of a file with a full epoch, through
// which ten times as many results have passed as are kept, and the time to verify it.
func BenchmarkOpeningAFullFile(b *testing.B) {
	dir, epoch, random := b.TempDir(), protocol.NewEpoch(), rand.New(rand.NewPCG(1, 1))
	s := open(b, dir)
	for range protocol.MaxEpochOperations / 1000 {
		must(b, s.Update(operate(epoch, 1000, 0, time.Now())))
	}
	ids, halfway := mebibytes(b, dir), 0.0
	for passed := 0; passed < 10*protocol.MaxStoredResultBytes; {
		size := 1 + random.IntN(protocol.MaxResultBytes>>random.IntN(14))
		must(b, s.Update(operate(epoch, 1, size, time.Now())))
		if passed += size; passed < 5*protocol.MaxStoredResultBytes {
			halfway = mebibytes(b, dir)
		}
	}
	must(b, s.Close())
	for b.Loop() {
		must(b, Verify(filepath.Join(dir, FileName)))
	}
	b.ReportMetric(ids, "MiB-ids")
	b.ReportMetric(halfway, "MiB-halfway")
	b.ReportMetric(mebibytes(b, dir), "MiB-end")
}
