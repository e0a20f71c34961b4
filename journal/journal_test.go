package journal_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line overrides it
		panic(err)
	}
	os.Exit(m.Run())
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newBolt returns a journal in one open transaction, with one live epoch.
func newBolt(t *testing.T) (journal.Bolt, protocol.Epoch) {
	db, err := bbolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, nil)
	must(t, err)
	tx, err := db.Begin(true)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(tx.Commit(), db.Close())) })
	epoch := protocol.NewEpoch()
	must(t, errors.Join(journal.Create(tx), journal.EncryptBodies(tx), journal.In(tx).Activate(epoch, "key", "laptop")))
	return journal.In(tx), epoch
}

func admit(t *testing.T, j journal.Bolt, epoch protocol.Epoch) uuid.UUID {
	t.Helper()
	record, verdict, err := j.Admit(journal.Record{ID: uuid.New(), Epoch: epoch, Action: "act", AdmittedAt: start})
	if err != nil || verdict != journal.Admitted {
		t.Fatal(verdict, err)
	}
	return record.ID
}

func done(id uuid.UUID, text string) journal.Report {
	return journal.Report{ID: id, Outcome: protocol.Outcome{Status: protocol.StatusDone, Result: &protocol.Result{
		Content: []protocol.Content{{Text: text}}, Meta: protocol.Meta{"nonce": []byte(`"n"`)},
	}}}
}

func finish(t *testing.T, j journal.Bolt, epoch protocol.Epoch, text string) uuid.UUID {
	t.Helper()
	id := admit(t, j, epoch)
	_, _, err := j.Advance(epoch, done(id, text), start)
	must(t, err)
	return id
}

func receipt(t *testing.T, j journal.Bolt, id uuid.UUID, now time.Time) protocol.Receipt {
	t.Helper()
	record, found, err := j.Lookup(id)
	if err != nil || !found {
		t.Fatalf("%s is not in the journal: %v", id, err)
	}
	got, err := j.Receipt(record, now)
	must(t, err)
	return got
}

// Both journals follow one model: an id starts once, and a final status stays.
func TestBothJournalsAgreeWithTheModel(t *testing.T) {
	disk, _ := newBolt(t)
	statuses := []protocol.Status{protocol.StatusPending, protocol.StatusAwaitingApproval, protocol.StatusDone, protocol.StatusFailed}
	rapid.Check(t, func(t *rapid.T) {
		memory := journal.NewMemory()
		epoch := memory.Epoch()
		must(t, disk.Activate(epoch, "key", "laptop"))
		ids := []uuid.UUID{uuid.New(), uuid.New(), uuid.New()}
		model := map[uuid.UUID]*journal.Record{}
		t.Repeat(map[string]func(*rapid.T){
			"admit": func(t *rapid.T) {
				record := journal.Record{ID: rapid.SampledFrom(ids).Draw(t, "id"), Digest: protocol.Digest{rapid.ByteMax(1).Draw(t, "digest")}, Epoch: epoch}
				want := journal.Admitted
				if known := model[record.ID]; known == nil {
					record.Status = protocol.StatusPending
					model[record.ID] = &record
				} else if want = journal.Conflict; known.Digest == record.Digest {
					want = journal.Replay
				}
				stored, verdict, err := disk.Admit(record)
				answer, started, memoryErr := memory.Begin(epoch, record.ID, record.Digest)
				must(t, errors.Join(err, memoryErr))
				if verdict != want || stored.Status != model[record.ID].Status || started != (want == journal.Admitted) || answer.Outcome.Replayed != (want == journal.Replay) {
					t.Fatalf("want verdict %d; disk gives %d, memory %v %+v", want, verdict, started, answer)
				}
			},
			"advance": func(t *rapid.T) {
				known := model[rapid.SampledFrom(ids).Draw(t, "id")]
				if known == nil {
					t.Skip()
				}
				status := rapid.SampledFrom(statuses).Draw(t, "status")
				want := !known.Status.Final() && known.Status != status
				if want {
					known.Status = status
				}
				report := journal.Report{ID: known.ID, Digest: known.Digest, Outcome: protocol.Outcome{Status: status}}
				_, changed, err := disk.Advance(epoch, report, start)
				must(t, err)
				if inMemory := memory.Advance(epoch, report); changed != want || inMemory != want {
					t.Fatalf("want changed %v; disk %v, memory %v", want, changed, inMemory)
				}
			},
			"": func(t *rapid.T) {
				open, err := disk.Open(epoch)
				must(t, err)
				want := 0
				for _, known := range model {
					if !known.Status.Final() {
						want++
					}
				}
				if len(open) != want {
					t.Fatalf("%d are open, want %d", len(open), want)
				}
			},
		})
	})
}

func TestStartingAndFencingExcludeEachOther(t *testing.T) {
	memory := journal.NewMemory()
	for range 2000 {
		id := uuid.New()
		var starts, fences atomic.Int32
		var racers sync.WaitGroup
		for range 2 {
			racers.Go(func() {
				if _, started, _ := memory.Begin(memory.Epoch(), id, protocol.Digest{}); started {
					starts.Add(1)
				}
			})
		}
		racers.Go(func() {
			if answer, _ := memory.Ask(memory.Epoch(), id, protocol.Digest{}); answer.Outcome.Status == protocol.StatusNotExecuted {
				fences.Add(1)
			}
		})
		racers.Wait()
		if starts.Load()+fences.Load() != 1 {
			t.Fatalf("%d starts and %d fences", starts.Load(), fences.Load())
		}
	}
}

func TestDeviceKeepsAResultUntilAcknowledgedAndItsIDForLonger(t *testing.T) {
	memory, id := journal.NewMemory(), uuid.New()
	old := memory.Epoch()
	_, _, err := memory.Begin(old, id, protocol.Digest{})
	must(t, err)
	memory.Advance(old, done(id, "out"))
	memory.Acknowledge(id, protocol.Digest{1})
	if kept := memory.Unacknowledged(); len(kept) != 1 || kept[0].Outcome.Result == nil {
		t.Fatalf("kept %+v", kept)
	}
	memory.Acknowledge(id, protocol.Digest{})
	if kept := memory.Unacknowledged(); len(kept) != 0 {
		t.Fatalf("kept %+v after the acknowledgement", kept)
	}
	memory.Rotate()
	answer, started, err := memory.Begin(memory.Epoch(), id, protocol.Digest{})
	if err != nil || started || answer.Outcome.Status != protocol.StatusDone || answer.Outcome.Error.Code != protocol.ResultExpired {
		t.Fatalf("in the next epoch: started %v, %+v, %v", started, answer, err)
	}
	if _, _, err := memory.Begin(old, uuid.New(), protocol.Digest{}); !errors.Is(err, journal.ErrStaleEpoch) {
		t.Fatalf("a new id in the old epoch gives %v", err)
	}
}

func TestReportsForAnotherEpochOrPayloadChangeNothing(t *testing.T) {
	j, epoch := newBolt(t)
	id := admit(t, j, epoch)
	otherPayload, nonsense := done(id, ""), done(id, "")
	otherPayload.Digest[0], nonsense.Outcome.Status = 1, "finished"
	for _, try := range []struct {
		epoch  protocol.Epoch
		report journal.Report
	}{{protocol.NewEpoch(), done(id, "")}, {epoch, otherPayload}, {epoch, nonsense}, {epoch, done(uuid.New(), "")}} {
		if _, changed, err := j.Advance(try.epoch, try.report, start); changed || err != nil {
			t.Errorf("%+v: changed %v, %v", try, changed, err)
		}
	}
}

func TestBodiesExpireByAgeAndSizeAndNeverHoldMeta(t *testing.T) {
	j, epoch := newBolt(t)
	first := finish(t, j, epoch, "first")
	if got := receipt(t, j, first, start.Add(protocol.ResultLifetime)); got.Result.Content[0].Text != "first" || got.Result.Meta != nil {
		t.Fatalf("got %+v", got.Result)
	}
	gone := func(id uuid.UUID, now time.Time) bool {
		got := receipt(t, j, id, now)
		return got.Status == protocol.StatusDone && got.Result == nil && got.Error.Code == protocol.ResultExpired
	}
	late := start.Add(protocol.ResultLifetime + time.Second)
	if !gone(first, late) {
		t.Error("a body outlived its day")
	}
	var last uuid.UUID
	for range 8 {
		last = finish(t, j, epoch, strings.Repeat("x", protocol.MaxStoredResultBytes/8))
	}
	if !gone(first, start) || gone(last, start) {
		t.Error("the size cap did not drop the oldest body alone")
	}
	must(t, j.ExpireBodies(late))
	if !gone(last, start) {
		t.Error("an expired body is still stored")
	}
}

func TestRetirementIsForGoodAndIDsOutliveItByAWeek(t *testing.T) {
	j, epoch := newBolt(t)
	live := protocol.NewEpoch()
	must(t, j.Activate(live, "other", "desktop"))
	var finished []uuid.UUID
	for range 4500 { // several steps of a purge
		finished = append(finished, finish(t, j, epoch, ""))
	}
	open, kept := admit(t, j, epoch), finish(t, j, live, "")
	unknown, err := j.Retire(epoch, start)
	if err != nil || len(unknown) != 1 || unknown[0].ID != open || receipt(t, j, open, start).Error.Code != protocol.UnknownOutcome {
		t.Fatalf("retiring gave %+v, %v", unknown, err)
	}
	remaining := func(now time.Time) (count int) {
		for pass := (journal.Purge{}); !pass.Done; {
			pass, err = j.Purge(pass, now)
			must(t, err)
		}
		for _, id := range finished {
			if _, found, _ := j.Lookup(id); found {
				count++
			}
		}
		return count
	}
	if n := remaining(start.Add(protocol.RetiredIDLifetime)); n != len(finished) {
		t.Errorf("only %d ids lasted the week", n)
	}
	if n := remaining(start.Add(protocol.RetiredIDLifetime + time.Second)); n != 0 {
		t.Errorf("%d ids outlasted it", n)
	}
	if receipt(t, j, kept, start).Status != protocol.StatusDone {
		t.Error("a live epoch lost an id")
	}
	_, _, err = j.Admit(journal.Record{ID: uuid.New(), Epoch: epoch})
	for _, err := range []error{err, j.Activate(epoch, "key", "laptop"), j.Activate(live, "key", "laptop")} {
		if !errors.Is(err, journal.ErrStaleEpoch) {
			t.Errorf("got %v, want a stale epoch", err)
		}
	}
}
