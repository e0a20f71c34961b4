//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/holdfast/holdfast/protocol"
)

type kind string

const (
	unanswered kind = "unanswered" // a submission whose fate its caller does not know
	admitted   kind = "admitted"   // a submission that was answered as the first
	receipt    kind = "receipt"
	absent     kind = "absent" // a refusal that the relay gives only for an id that it lacks
	nonsense   kind = "nonsense"
	backedUp   kind = "backup"
	restored   kind = "restore"
)

// event is something seen from outside, at some moment between two times.
type event struct {
	kind         kind
	status       protocol.Status
	began, ended time.Duration
	detail       string
	exited       bool // the receipt has an exit code
}

// operation is an id, and all that its caller saw of it.
type operation struct {
	id, command   string
	epoch         protocol.Epoch // the latest that it named
	earlierEpochs []protocol.Epoch

	mu     sync.Mutex
	events []event
}

func (op *operation) note(e event) {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.events = append(op.events, e)
}

func (op *operation) noteAnswer(reply answer, began, ended time.Duration) {
	e := event{kind: nonsense, status: reply.Status, began: began, ended: ended, detail: string(reply.Error.Code), exited: reply.Result.ExitCode != nil}
	refusals := []protocol.Code{protocol.StaleEpoch, protocol.DeviceOffline, protocol.Capacity, protocol.UnknownOperation}
	switch {
	case reply.Result.ExitCode != nil && !strings.Contains(reply.Result.Output, op.id):
		e.detail = fmt.Sprintf("not its result: %+v", reply.Result)
	case reply.Status != "":
		e.kind = receipt
	case slices.Contains(refusals, reply.Error.Code):
		e.kind = absent
	}
	op.note(e)
}

// ledger is the model: what is known of one id in the relay's file.
type ledger struct {
	status   protocol.Status // "" while it has not been seen there
	saved    protocol.Status // status at the latest backup
	doubtful bool            // it may be there unseen
	verdict  protocol.Status // what the device said, which no restore changes
}

func (l ledger) step(e event) (bool, ledger) {
	legal := true
	switch e.kind {
	case unanswered:
		l.doubtful = true
	case absent:
		legal = l.status == ""
	case admitted:
		legal, l.status = l.status == "", protocol.StatusPending
	case receipt:
		legal = l.status == e.status || l.status == protocol.StatusPending || l.status == "" && l.doubtful
		l.status = e.status
		if e.status.Final() && e.status != protocol.StatusUnknownOutcome {
			legal, l.verdict = legal && (l.verdict == "" || l.verdict == e.status), e.status
		}
	case backedUp:
		l.saved = l.status
	case restored: // takes the file back to the backup, and no further
		l.status, l.doubtful = l.saved, l.doubtful || l.status != ""
	case nonsense:
		legal = false
	}
	return legal, l
}

var model = porcupine.Model{
	Init: func() any { return ledger{} },
	Step: func(state, input, _ any) (bool, any) { return state.(ledger).step(input.(event)) },
}

// facts are what the harness knows without asking the product.
type facts struct {
	effects     map[string]int                   // lines in the shells' file, by id
	retired     map[protocol.Epoch]time.Duration // when it first gave an epoch cause to end
	copies      []event                          // each backup, and then its restore
	holderKills []event                          // from the kill until the next holder had started
}

// The ways in which a promise can be broken.
const (
	ranTwice     = "its effect happened more than once"
	noEffect     = "it is done, but had no effect"
	deniedEffect = "it had an effect, but its receipt says not"
	needless     = "its outcome is unknown, but its epoch was not retired"
	noReceipt    = "it has no final receipt"
	impossible   = "the model allows no such history"
)

// judge returns the promise that an operation broke, or "". Its last event is
// a look-up made after the faults had ended.
func (f facts) judge(op *operation) string {
	effects := f.effects[op.id]
	if effects > 1 {
		return ranTwice
	}
	for _, e := range op.events {
		switch {
		case e.status == protocol.StatusDone && effects == 0 && (e.exited || !f.holderKilledDuring(op)):
			return noEffect
		case (e.status == protocol.StatusNotExecuted || e.status == protocol.StatusFailed) && effects > 0:
			return deniedEffect
		case e.status == protocol.StatusUnknownOutcome && !f.retiredBy(op, e.ended):
			return needless
		}
	}
	if last := op.events[len(op.events)-1]; last.kind == receipt && !last.status.Final() || last.kind == absent && effects > 0 && !f.undone(op) {
		return noReceipt
	}
	var history []porcupine.Operation
	for _, e := range slices.Concat(op.events, f.copies) {
		history = append(history, porcupine.Operation{Input: e, Call: int64(e.began), Return: int64(e.ended)})
	}
	if !porcupine.CheckOperations(model, history) {
		return impossible
	}
	return ""
}

// holderKilledDuring reports whether an operation's shell may have been killed
// after it was handed the command, which is then done and may have had no effect.
func (f facts) holderKilledDuring(op *operation) bool {
	first := op.events[slices.IndexFunc(op.events, func(e event) bool { return e.status == protocol.StatusDone })]
	return slices.ContainsFunc(f.holderKills, func(kill event) bool { return op.events[0].began < kill.ended && kill.began < first.ended })
}

// retiredBy reports whether any epoch that an operation named had cause to end by a time.
func (f facts) retiredBy(op *operation, at time.Duration) bool {
	return slices.ContainsFunc(append(op.earlierEpochs, op.epoch), func(epoch protocol.Epoch) bool {
		retiredAt, retired := f.retired[epoch]
		return retired && retiredAt <= at
	})
}

// undone reports whether an operation may have been admitted between a backup and its restore.
func (f facts) undone(op *operation) bool {
	// A request can still be admitted just after its caller has hung up.
	const lateness = 5 * time.Second
	for pair := range slices.Chunk(f.copies, 2) {
		for _, e := range op.events {
			if e.began < pair[1].ended && (e.kind == admitted && e.ended > pair[0].began || e.kind == unanswered && e.ended+lateness > pair[0].began) {
				return true
			}
		}
	}
	return false
}

func TestTheJudgeKnowsEachBrokenPromise(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		history string
		effects int
		want    string
	}{
		{"absent unanswered pending done done", 1, ""},
		{"backup admitted done restore absent", 1, ""},
		{"admitted backup done restore pending kill unknown_outcome", 1, ""},
		{"admitted done", 2, ranTwice},
		{"admitted done", 0, noEffect},
		{"admitted not_executed", 1, deniedEffect},
		{"admitted failed", 1, deniedEffect},
		{"admitted unknown_outcome kill", 1, needless},
		{"admitted pending", 0, noReceipt},
		{"unanswered absent", 1, noReceipt},
		{"admitted pending absent", 0, impossible},
		{"admitted done admitted done", 1, impossible},
		{"absent done", 1, impossible},
		{"admitted done kill unknown_outcome", 1, impossible},
		{"admitted failed backup restore absent", 0, impossible},
		{"admitted backup failed restore not_executed", 0, impossible},
	} {
		op, f := &operation{}, facts{effects: map[string]int{"": c.effects}, retired: map[protocol.Epoch]time.Duration{}}
		for i, word := range strings.Fields(c.history) {
			e := event{kind: kind(word), began: time.Duration(2 * i), ended: time.Duration(2*i + 1)}
			switch e.kind {
			case "kill":
				f.retired[""] = e.began
			case backedUp, restored:
				f.copies = append(f.copies, e)
			case unanswered, admitted, absent:
				op.note(e)
			default:
				e.kind, e.status = receipt, protocol.Status(word)
				op.note(e)
			}
		}
		if got := f.judge(op); got != c.want {
			t.Errorf("%s, with %d effects: got %q, want %q", c.history, c.effects, got, c.want)
		}
	}
}
