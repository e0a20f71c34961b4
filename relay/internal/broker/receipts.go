package broker

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
)

// Receipt returns an operation's receipt, waiting until it is final or ctx ends.
func (b *Broker) Receipt(ctx context.Context, id uuid.UUID) (protocol.Receipt, error) {
	updates, stop := b.watch(id)
	defer stop()
	var receipt protocol.Receipt
	found := false
	// A snapshot can show a commit that is still being synced. The queue shows
	// only what is on disk.
	err := b.store.Update(func(tx *bbolt.Tx) (err error) {
		var record journal.Record
		if record, found, err = journal.In(tx).Lookup(id); found {
			receipt, err = journal.In(tx).Receipt(record, time.Now())
		}
		return err
	})
	if err != nil {
		return receipt, err
	}
	if !found {
		return receipt, protocol.Errorf(protocol.UnknownOperation, "the relay has no record of operation %s just now. "+
			"That does not prove that it never ran: repeat the original call with the same operationId, or look at the machine.", id)
	}
	return b.await(ctx, updates, receipt, false, protocol.Status.Final), nil
}

// EpochOf returns the epoch in which an operation was admitted, or "".
func (b *Broker) EpochOf(id uuid.UUID) (epoch protocol.Epoch, err error) {
	err = b.store.View(func(tx *bbolt.Tx) error {
		record, _, err := journal.In(tx).Lookup(id)
		epoch = record.Epoch
		return err
	})
	return epoch, err
}

// await reads updates until enough accepts the receipt's status, or ctx ends,
// and returns the latest receipt. It ignores a result that could not be stored,
// unless the action is safe to repeat.
func (b *Broker) await(ctx context.Context, updates <-chan protocol.Receipt, receipt protocol.Receipt, repeatable bool, enough func(protocol.Status) bool) protocol.Receipt {
	for !enough(receipt.Status) {
		select {
		case latest := <-updates:
			if repeatable || !latest.Unrecorded {
				receipt = latest
			}
		case <-ctx.Done():
			return receipt
		case <-b.life.Done():
			return receipt
		}
	}
	return receipt
}

// watch delivers an operation's latest receipt as each is committed.
func (b *Broker) watch(id uuid.UUID) (updates <-chan protocol.Receipt, stop func()) {
	watcher := make(chan protocol.Receipt, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watchers[id] = append(b.watchers[id], watcher)
	return watcher, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.watchers[id] = slices.DeleteFunc(b.watchers[id], func(other chan protocol.Receipt) bool { return other == watcher })
		if len(b.watchers[id]) == 0 {
			delete(b.watchers, id)
		}
	}
}

func (b *Broker) publish(receipts ...protocol.Receipt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, receipt := range receipts {
		for _, watcher := range b.watchers[receipt.ID] {
			select {
			case <-watcher: // superseded
			default:
			}
			watcher <- receipt
		}
	}
}
