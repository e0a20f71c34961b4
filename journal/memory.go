package journal

import (
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
)

// Memory is the device's journal. It is safe for concurrent use.
type Memory struct {
	mu    sync.Mutex
	epoch protocol.Epoch
	// ids holds this epoch's operations, until they are acknowledged and in the log.
	// earlier holds those of previous epochs that the log lacks. A restored relay may
	// have forgotten any of them, and could admit it again.
	ids, earlier map[uuid.UUID]entry
	count        int // of this epoch's operations
	// reports holds each latest outcome until the relay has committed a final one.
	reports map[uuid.UUID]Report
	log     *idLog // nil without KeepIn
}

// entry is a reduced Record.
type entry struct {
	digest protocol.Digest
	status byte
	logged bool // the log has it, with this status if that is final
}

func (e entry) record(id uuid.UUID) Record {
	return Record{ID: id, Digest: e.digest, Status: statuses[e.status]}
}

// abandoned is the entry as it stands once its epoch is over.
func (e entry) abandoned() entry {
	if !statuses[e.status].Final() {
		e.status, _ = statusCode(protocol.StatusUnknownOutcome)
	}
	return e
}

// Report is an outcome on its way to the relay.
type Report struct {
	ID      uuid.UUID
	Digest  protocol.Digest
	Outcome protocol.Outcome
}

// NewMemory returns an empty journal with a new epoch.
func NewMemory() *Memory {
	m := &Memory{earlier: map[uuid.UUID]entry{}}
	m.Rotate()
	return m
}

// KeepIn makes the journal note its ids in a folder, so that they outlive the
// process. Problems with the folder go to warn, and stop no operation.
func (m *Memory) KeepIn(folder string, warn func(error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log = &idLog{folder: folder, warn: warn, read: map[string]int64{}}
}

// Recall learns the ids that other processes have noted in the folder since the
// last call. Those that they left open have an unknown outcome.
func (m *Memory) Recall() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log != nil {
		m.log.recall(time.Now())
	}
}

// Close releases the folder's open file.
func (m *Memory) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log != nil {
		m.log.endEpoch()
	}
}

// Epoch returns the live epoch.
func (m *Memory) Epoch() protocol.Epoch {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.epoch
}

// Len is the number of ids in the live epoch.
func (m *Memory) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.count
}

// Rotate retires the live epoch and takes a new one.
func (m *Memory) Rotate() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.earlier)+len(m.ids) > protocol.MaxEpochOperations {
		m.earlier = map[uuid.UUID]entry{}
	}
	for id, known := range m.ids {
		if !known.logged {
			m.earlier[id] = known.abandoned()
		}
	}
	if m.log != nil {
		m.log.endEpoch()
	}
	m.epoch, m.count, m.ids, m.reports = protocol.NewEpoch(), 0, map[uuid.UUID]entry{}, map[uuid.UUID]Report{}
}

// Begin admits an id. If start is true the caller must start the operation;
// otherwise answer says what became of it.
func (m *Memory) Begin(epoch protocol.Epoch, id uuid.UUID, digest protocol.Digest) (answer Report, start bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record, verdict, err := m.admitLocked(Record{ID: id, Digest: digest, Epoch: epoch})
	if err != nil || verdict == Admitted {
		return Report{}, err == nil, err
	}
	answer = m.answerLocked(record, digest)
	answer.Outcome.Replayed = verdict == Replay
	return answer, false, nil
}

// Ask says what became of an id. One that was never seen is fenced: it is
// not_executed for good, even if its dispatch arrives later.
func (m *Memory) Ask(epoch protocol.Epoch, id uuid.UUID, digest protocol.Digest) (Report, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record, verdict, err := m.admitLocked(Record{ID: id, Digest: digest, Epoch: epoch})
	if err != nil {
		return Report{}, err
	}
	if verdict == Admitted {
		record.Status = protocol.StatusNotExecuted
		err = m.put(record)
	}
	return m.answerLocked(record, digest), err
}

// admitLocked does not start an id that may have run.
func (m *Memory) admitLocked(record Record) (Record, Verdict, error) {
	known, verdict, err := admit(m, record)
	if errors.Is(err, errMayBeKnown) {
		record.Status = protocol.StatusUnknownOutcome
		return record, Replay, nil
	}
	return known, verdict, err
}

func (m *Memory) answerLocked(record Record, digest protocol.Digest) Report {
	if record.Judge(digest) == Conflict {
		return Report{ID: record.ID, Digest: digest, Outcome: mismatch(record.Status)}
	}
	if report, kept := m.reports[record.ID]; kept {
		return report
	}
	return Report{ID: record.ID, Digest: digest, Outcome: record.bare()}
}

// mismatch answers an id that the relay has forgotten, and that now comes with
// another digest. That may well be the same call, since each relay database has
// its own key for digests. So it must not read as safe to send again.
func mismatch(earlier protocol.Status) protocol.Outcome {
	if earlier == protocol.StatusFailed || earlier == protocol.StatusNotExecuted {
		return protocol.Failure(protocol.Errorf(protocol.OperationConflict,
			"the device has seen this operationId before, in an operation that ended as %s. This call did nothing. Use a new operationId.", earlier))
	}
	return protocol.Outcome{Status: protocol.StatusUnknownOutcome, Error: protocol.Errorf(protocol.UnknownOutcome,
		"the device has had an operation with this operationId, which is %s, and the relay has lost its record of that. Nothing ran again. "+
			"If this is the same call, a new operationId could run it twice: look at the machine first.", earlier)}
}

// Advance records an outcome, and reports whether the relay should hear of it.
func (m *Memory) Advance(epoch protocol.Epoch, report Report) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	known, found := m.ids[report.ID]
	record := known.record(report.ID)
	if epoch != m.epoch || !found || !record.mayBecome(report.Outcome.Status) {
		return false
	}
	record.Status = report.Outcome.Status
	m.reports[report.ID] = report
	return m.put(record) == nil
}

// Acknowledge drops a final outcome that the relay has committed.
func (m *Memory) Acknowledge(id uuid.UUID, digest protocol.Digest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if report, kept := m.reports[id]; kept && report.Digest == digest && report.Outcome.Status.Final() {
		delete(m.reports, id)
		if m.ids[id].logged {
			delete(m.ids, id)
		}
	}
}

// Unacknowledged returns the outcomes that the relay may not have.
func (m *Memory) Unacknowledged() []Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	reports := make([]Report, 0, len(m.reports))
	for _, report := range m.reports {
		reports = append(reports, report)
	}
	return reports
}

func (m *Memory) get(id uuid.UUID) (Record, bool, error) {
	known, found := m.ids[id]
	if !found {
		known, found = m.earlier[id]
	}
	if found || m.log == nil {
		return known.record(id), found, nil
	}
	known, found, err := m.log.find(id)
	return known.abandoned().record(id), found, err
}

func (m *Memory) put(record Record) error {
	known, seen := m.ids[record.ID]
	if !seen {
		m.count++
	}
	known.digest = record.Digest
	known.status, _ = statusCode(record.Status)
	if m.log != nil && (!seen || record.Status.Final()) {
		known.logged = m.log.append(record.ID, known)
	}
	m.ids[record.ID] = known
	return nil
}

func (m *Memory) live(epoch protocol.Epoch) (bool, error) { return epoch == m.epoch, nil }
