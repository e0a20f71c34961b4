package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
)

func restarted(t *testing.T, folder string) *Memory {
	m := NewMemory()
	m.KeepIn(folder, func(err error) { t.Error(err) })
	t.Cleanup(m.Close)
	m.Recall()
	return m
}

// begin returns the status with which an id is refused, or "" if it starts.
func begin(t *testing.T, m *Memory, id uuid.UUID) protocol.Status {
	t.Helper()
	answer, _, err := m.Begin(m.Epoch(), id, protocol.Digest{1})
	if err != nil {
		t.Fatal(err)
	}
	return answer.Outcome.Status
}

func TestIDsOutliveAProcessThatWasKilled(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "ids")
	first, beside := restarted(t, folder), restarted(t, folder)
	want := map[uuid.UUID]protocol.Status{}
	for _, status := range []protocol.Status{protocol.StatusDone, protocol.StatusFailed, protocol.StatusAwaitingApproval, protocol.StatusPending} {
		id := uuid.New()
		begin(t, first, id)
		first.Advance(first.Epoch(), Report{ID: id, Digest: protocol.Digest{1}, Outcome: protocol.Outcome{Status: status}})
		if want[id] = status; !status.Final() {
			want[id] = protocol.StatusUnknownOutcome
		}
	}
	fenced := uuid.New()
	if _, err := first.Ask(first.Epoch(), fenced, protocol.Digest{1}); err != nil {
		t.Fatal(err)
	}
	want[fenced] = protocol.StatusNotExecuted
	// What a power cut may leave: zeros, and part of a record.
	if _, err := first.log.file.WriteAt(make([]byte, 2*idRecordSize+7), first.log.size); err != nil {
		t.Fatal(err)
	}

	beside.Recall()
	if got := begin(t, beside, uuid.UUID{}); got != "" {
		t.Errorf("the zeros were read as an id that is %q", got)
	}
	for _, m := range []*Memory{beside, restarted(t, folder)} {
		for id, status := range want {
			if got := begin(t, m, id); got != status {
				t.Errorf("got %q, want %q", got, status)
			}
			// A relay with a new database gives the same call another digest.
			answer, start, err := m.Begin(m.Epoch(), id, protocol.Digest{2})
			hadNoEffect := status == protocol.StatusFailed || status == protocol.StatusNotExecuted
			if got := answer.Outcome.Status; start || err != nil || hadNoEffect != (got == protocol.StatusFailed) || !got.Final() {
				t.Errorf("with another digest, an id that is %q gives %q, %v", status, got, err)
			}
		}
	}
}

// finish takes an id as far as the relay's acknowledgement.
func finish(t *testing.T, m *Memory, id uuid.UUID) {
	t.Helper()
	if got := begin(t, m, id); got != "" {
		t.Fatalf("a new id is refused as %q", got)
	}
	m.Advance(m.Epoch(), Report{ID: id, Digest: protocol.Digest{1}, Outcome: protocol.Outcome{Status: protocol.StatusDone}})
	m.Acknowledge(id, protocol.Digest{1})
}

func TestFinishedIDsLeaveMemoryAndAreStillRefused(t *testing.T) {
	folder := t.TempDir()
	m, ids := restarted(t, folder), make([]uuid.UUID, 1100) // more than one read of the file
	for i := range ids {
		ids[i] = uuid.New()
		finish(t, m, ids[i])
	}
	if len(m.ids) != 0 || m.Len() != len(ids) {
		t.Errorf("%d entries are in memory, and the epoch counts %d", len(m.ids), m.Len())
	}
	wantDone := func(m *Memory) {
		t.Helper()
		for i := 0; i < len(ids); i += 7 {
			if got := begin(t, m, ids[i]); got != protocol.StatusDone {
				t.Fatalf("id %d is %q", i, got)
			}
		}
	}
	wantDone(m)
	m.Rotate()
	wantDone(m)
	wantDone(restarted(t, folder))

	sameFingerprint := uuid.New()
	m.log.known.add(sameFingerprint)
	finish(t, m, sameFingerprint)
}

func TestAnIDWhoseFileHasGoneDoesNotStartAgain(t *testing.T) {
	m, id, folder, warnings := NewMemory(), uuid.New(), t.TempDir(), 0
	m.KeepIn(folder, func(error) { warnings++ })
	defer m.Close()
	finish(t, m, id)
	m.Rotate()
	if err := os.RemoveAll(folder); err != nil {
		t.Fatal(err)
	}
	if got := begin(t, m, id); got != protocol.StatusUnknownOutcome || warnings != 1 {
		t.Errorf("it is %q, with %d warnings", got, warnings)
	}
	finish(t, m, uuid.New())
}

func TestOldIDsAreDroppedByAgeAndSizeButNeverTheLatest(t *testing.T) {
	const day = 24 * time.Hour
	type file struct {
		age  time.Duration
		size int64
		kept bool
	}
	for _, files := range [][]file{
		{{400 * day, idRecordSize, true}},
		{{13 * day, idRecordSize, true}, {15 * day, idRecordSize, true}, {16 * day, idRecordSize, false}},
		{{day, idRecordSize, true}, {2 * day, idLogLimit, true}, {3 * day, idRecordSize, false}},
	} {
		folder := t.TempDir()
		var paths []string
		for i, f := range files {
			path := filepath.Join(folder, fmt.Sprint(time.Now().Add(-f.age).UnixNano(), idLogSuffix))
			record := make([]byte, idRecordSize)
			record[0], record[16] = byte(i+1), 1
			if os.WriteFile(path, record, 0o600) != nil || os.Truncate(path, f.size) != nil {
				t.Fatal("cannot write", path)
			}
			paths = append(paths, path)
		}
		m := restarted(t, folder)
		for i, f := range files {
			_, err := os.Stat(paths[i])
			if known := begin(t, m, uuid.UUID{byte(i + 1)}) != ""; known != f.kept || (err == nil) != f.kept {
				t.Errorf("file %d of %v: its id is known: %v, and the file gives %v", i, files, known, err)
			}
		}
	}
}

func TestAnUnwritableLogWarnsOnceAndStopsNothing(t *testing.T) {
	folder, warnings := filepath.Join(t.TempDir(), "ids"), 0
	if err := os.WriteFile(folder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	m, id := NewMemory(), uuid.New()
	m.KeepIn(folder, func(error) { warnings++ })
	if begin(t, m, id) != "" || begin(t, m, uuid.New()) != "" || begin(t, m, id) != protocol.StatusPending || warnings != 1 {
		t.Errorf("operations did not start once each, or there were %d warnings", warnings)
	}
	unlogged := uuid.New()
	finish(t, m, unlogged)
	if m.Rotate(); begin(t, m, unlogged) != protocol.StatusDone || begin(t, m, id) != protocol.StatusUnknownOutcome {
		t.Error("an id that could not be written was forgotten")
	}
}

// BenchmarkRecallingAFullEpoch measures the log of a full epoch: what it adds to a
// start, and to the admission of an id.
func BenchmarkRecallingAFullEpoch(b *testing.B) {
	folder, records := b.TempDir(), make([]byte, 0, idLogLimit)
	for range protocol.MaxEpochOperations {
		id := uuid.New()
		records = append(append(append(records, id[:]...), id[:]...), 0)
		records = append(append(append(records, id[:]...), id[:]...), 2)
	}
	if err := os.WriteFile(filepath.Join(folder, "1"+idLogSuffix), records, 0o600); err != nil {
		b.Fatal(err)
	}
	recall := func() *Memory {
		m := NewMemory()
		m.KeepIn(folder, func(err error) { b.Error(err) })
		m.Recall()
		return m
	}
	b.Run("start", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			recall()
		}
	})
	for name, id := range map[string]func() uuid.UUID{"new id": uuid.New, "known id": func() uuid.UUID { return uuid.UUID(records) }} {
		b.Run(name, func(b *testing.B) {
			for m := recall(); b.Loop(); {
				_, _, _ = m.get(id())
			}
		})
	}
}
