package broker

import (
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/failpoint"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// askInterval is how often a device is asked about operations that stay open.
// It is also how soon a result is stored after a full disk has been cleared.
const askInterval = 3 * time.Second

// record commits a device's report. Only then do callers see it, and only then
// may the device let go of it.
func (b *Broker) record(l *deviceConn, frame link.Frame) {
	report := journal.Report{ID: frame.Operation.ID, Digest: frame.Operation.Digest, Outcome: frame.Outcome}
	if report.Outcome.Status.Final() {
		failpoint.Crash(failpoint.Reported)
	}
	var record journal.Record
	var changed bool
	b.store.Queue(func(tx *bbolt.Tx) (err error) {
		record, changed, err = journal.In(tx).Advance(l.epoch, report, time.Now())
		return err
	}, func(err error) {
		if err != nil {
			b.log.Error("cannot record a result; the device keeps it", "device", l.name, "operation", report.ID, "error", err)
			if changed && record.Status.Final() {
				receipt := record.Receipt(report.Outcome)
				receipt.Unrecorded = true
				b.publish(receipt)
			}
			return
		}
		if changed {
			failpoint.Crash(failpoint.Committed)
			b.publish(record.Receipt(report.Outcome))
		}
		if report.Outcome.Status.Final() {
			l.acknowledge(protocol.Operation{ID: report.ID, Digest: report.Digest})
			b.retireIfSettled(l)
		}
	})
}

// ask sends a question about each open operation, and goes on asking for as
// long as there are any. It must run in a commit's callback.
func (b *Broker) ask(l *deviceConn, open []journal.Record) {
	for _, record := range open {
		// A question that overtook its dispatch would make the operation not_executed.
		if !l.wire.Sending(link.OperationLane(record.ID)) {
			l.send(link.Frame{Type: link.TypeAsk, Operation: protocol.Operation{ID: record.ID, Digest: record.Digest}})
		}
	}
	if len(open) > 0 {
		b.askLater(l)
	}
}

func (b *Broker) askLater(l *deviceConn) {
	if !l.askPlanned.CompareAndSwap(false, true) {
		return
	}
	time.AfterFunc(askInterval, func() {
		l.askPlanned.Store(false)
		if l.life.Err() != nil {
			return
		}
		var open []journal.Record
		b.store.Queue(func(tx *bbolt.Tx) (err error) {
			open, err = journal.In(tx).Open(l.epoch)
			return err
		}, func(err error) {
			if err != nil {
				b.askLater(l)
				return
			}
			b.ask(l, open)
		})
	})
}

// drain stops admitting for a device that is quitting or has filled its epoch.
func (b *Broker) drain(l *deviceConn) {
	b.mu.Lock()
	l.draining = true
	b.mu.Unlock()
	b.retireIfSettled(l)
}

// retireIfSettled retires a draining link's epoch once nothing in it is open,
// so an orderly stop leaves no unknown outcome.
func (b *Broker) retireIfSettled(l *deviceConn) {
	b.mu.Lock()
	draining := l.draining
	b.mu.Unlock()
	if !draining {
		return
	}
	var settled bool
	b.change(l.device, func(tx *bbolt.Tx, record *store.Device) error {
		open, err := journal.In(tx).Open(l.epoch)
		if settled = err == nil && len(open) == 0 && record.Epoch == l.epoch; !settled {
			return err
		}
		_, err = retire(tx, record)
		return err
	}, func(error) {
		if settled {
			// If that could not be stored, the next epoch's arrival retires this one.
			l.refuse(link.ReasonRetired, "the epoch is settled")
		}
	})
}

// retire ends a device's live epoch, if it has one.
func retire(tx *bbolt.Tx, record *store.Device) ([]protocol.Receipt, error) {
	unknown, err := journal.In(tx).Retire(record.Epoch, time.Now())
	record.Epoch = ""
	return unknown, err
}
