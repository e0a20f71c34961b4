package main

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay/relaytest"
)

// ledger is a relay's store with one live epoch.
type ledger struct {
	*relaytest.Store
	epoch protocol.Epoch
}

func (b *bench) ids() {
	emptyRelay, fullRelay := rig.NewRelay(b), rig.NewRelay(b)
	empty, filled := b.openLedger(emptyRelay.Data), b.openLedger(fullRelay.Data)
	b.fill(filled)
	times := b.byTurns(max(b.calls/2, 1), b.admission(empty), b.admission(filled))
	b.reportGrowth(fmt.Sprintf("Admission with %d ids stored, p50", b.stored), times)
	rig.Must(b, empty.Close())
	rig.Must(b, filled.Close())

	emptyStart, fullStart := timed(emptyRelay.Start), timed(fullRelay.Start)
	times = b.byTurns(max(b.calls/2, 1), b.echoHi(b.startRemote(emptyRelay, nil).Client), b.echoHi(b.startRemote(fullRelay, nil).Client))
	b.reportGrowth("`echo hi` through that relay, p50", times)
	b.report(row{what: "That relay's start", floor: span(emptyStart) + " (empty store)", ours: span(fullStart)})
}

func (b *bench) reportGrowth(what string, times []timings) {
	empty, filled := times[0].p50(), times[1].p50()
	b.report(row{what: what, floor: span(empty) + " (empty store)", ours: against(filled, empty), target: "1.5×", met: ratio(filled, empty) <= 1.5})
}

func (b *bench) openLedger(dir string) ledger {
	opened, err := relaytest.OpenStore(dir)
	rig.Must(b, err)
	l := ledger{opened, protocol.NewEpoch()}
	rig.Must(b, l.Update(func(tx *bbolt.Tx) error { return journal.In(tx).Activate(l.epoch, "earlier", "earlier") }))
	return l
}

// fill stores finished operations under random ids. Each batch rewrites most
// pages, which leaves as many free as dropping an old epoch's ids would.
func (b *bench) fill(l ledger) {
	const batches = 10
	ids := make([]uuid.UUID, b.stored/batches)
	for range batches {
		for i := range ids {
			ids[i] = uuid.New()
		}
		slices.SortFunc(ids, func(x, y uuid.UUID) int { return bytes.Compare(x[:], y[:]) })
		rig.Must(b, l.Update(func(tx *bbolt.Tx) (err error) {
			for i := 0; i < len(ids) && err == nil; i++ {
				if err = l.admit(tx, ids[i]); err == nil {
					err = l.finish(tx, ids[i])
				}
			}
			return err
		}))
	}
}

// admission times the commit that admits one operation, without the call around it.
func (b *bench) admission(l ledger) step {
	return func() time.Duration {
		id := uuid.New()
		took := timed(func() { rig.Must(b, l.Update(func(tx *bbolt.Tx) error { return l.admit(tx, id) })) })
		rig.Must(b, l.Update(func(tx *bbolt.Tx) error { return l.finish(tx, id) }))
		return took
	}
}

func (l ledger) admit(tx *bbolt.Tx, id uuid.UUID) error {
	_, _, err := journal.In(tx).Admit(journal.Record{ID: id, Epoch: l.epoch, Action: "terminal_run", AdmittedAt: time.Now()})
	return err
}

func (l ledger) finish(tx *bbolt.Tx, id uuid.UUID) error {
	_, changed, err := journal.In(tx).Advance(l.epoch, journal.Report{ID: id, Outcome: protocol.Outcome{Status: protocol.StatusDone}}, time.Now())
	if err == nil && !changed {
		return fmt.Errorf("operation %s was not open", id)
	}
	return err
}
