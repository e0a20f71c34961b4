// Package journal decides whether an operation may run, and remembers what came
// of it.
//
// There is one state machine with two stores: [Bolt] on the relay, where a
// record is on disk before its operation is dispatched, and [Memory] on the
// device, where it guards against a relay that has forgotten and leaves its ids
// in a log for the next process. In both, an id is admitted at most once and a
// final status never changes.
package journal

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/failpoint"
)

// Record is what the journal knows of an operation. It holds none of its text.
type Record struct {
	ID         uuid.UUID
	Digest     protocol.Digest
	Status     protocol.Status
	Epoch      protocol.Epoch
	Action     string
	AdmittedAt time.Time

	body uint64 // the number of its body, or 0
}

// Verdict is the journal's answer to a request for admission.
type Verdict int

const (
	// Admitted: the id is new, and the caller must now start it, once.
	Admitted Verdict = iota + 1
	// Replay: the id is known with the same payload.
	Replay
	// Conflict: the id is known with another payload.
	Conflict
)

// ErrStaleEpoch refuses a new id whose epoch is not live.
var ErrStaleEpoch = errors.New("the epoch is not live")

// statuses gives each status its stored code. The order is part of the
// relay's file format, and of the device's id log.
var statuses = []protocol.Status{
	protocol.StatusPending, protocol.StatusAwaitingApproval, protocol.StatusDone,
	protocol.StatusFailed, protocol.StatusNotExecuted, protocol.StatusUnknownOutcome,
}

// table is storage under a lock or transaction that the caller holds.
type table interface {
	get(id uuid.UUID) (record Record, found bool, err error)
	put(record Record) error
	live(epoch protocol.Epoch) (bool, error)
}

// admit looks the id up before anything else, so a retry gets its answer
// whatever has become of its epoch. It returns the record now stored.
func admit(t table, record Record) (Record, Verdict, error) {
	known, found, err := t.get(record.ID)
	if err != nil {
		return Record{}, 0, err
	}
	if found && !failpoint.On(failpoint.ForgetIDs) {
		return known, known.Judge(record.Digest), nil
	}
	live, err := t.live(record.Epoch)
	if err != nil {
		return Record{}, 0, err
	}
	if !live {
		return Record{}, 0, ErrStaleEpoch
	}
	record.Status = protocol.StatusPending
	return record, Admitted, t.put(record)
}

// Judge returns the verdict on another call with this record's id: Replay or
// Conflict.
func (r Record) Judge(digest protocol.Digest) Verdict {
	if r.Digest == digest {
		return Replay
	}
	return Conflict
}

// mayBecome is the transition rule: an open operation may take any other
// status, and a final one none.
func (r Record) mayBecome(status protocol.Status) bool {
	_, known := statusCode(status)
	return known && !r.Status.Final() && r.Status != status
}

func statusCode(status protocol.Status) (byte, bool) {
	for code, known := range statuses {
		if known == status {
			return byte(code), true
		}
	}
	return 0, false
}

// bare is the outcome of a record whose body was never kept, or is gone.
func (r Record) bare() protocol.Outcome {
	outcome := protocol.Outcome{Status: r.Status}
	switch r.Status {
	case protocol.StatusDone, protocol.StatusFailed:
		outcome.Error = protocol.Errorf(protocol.ResultExpired,
			"the operation ended as %s, but its result is no longer kept. terminal_read shows a session's present state.", r.Status)
	case protocol.StatusNotExecuted:
		outcome.Error = protocol.Errorf(protocol.NotExecuted,
			"the operation never reached the device, and now never can. It is safe to send it again under a new operationId.")
	case protocol.StatusUnknownOutcome:
		outcome.Error = protocol.Errorf(protocol.UnknownOutcome,
			"the device restarted or was removed before it reported, so the operation may or may not have run. "+
				"Look at the machine before sending it again: after a restart, terminal_read still shows what its shell has done.")
	case protocol.StatusPending, protocol.StatusAwaitingApproval:
	}
	return outcome
}
