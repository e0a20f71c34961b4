package broker

import (
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// sweepInterval also delays the first sweep, so that devices are back before a
// relay that was itself away judges how long they have been.
const sweepInterval = 15 * time.Minute

// expiryInterval is how long an expired result that nobody asks for can stay readable.
const expiryInterval = time.Minute

func (b *Broker) sweepLoop() {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	expiry := time.NewTicker(expiryInterval)
	defer expiry.Stop()
	for {
		select {
		case <-expiry.C:
			b.expireResults()
		case now := <-ticker.C:
			if err := b.sweep(now); err != nil {
				b.log.Error("cannot tidy the database", "error", err)
			}
		case <-b.life.Done():
			return
		}
	}
}

func (b *Broker) expireResults() {
	if err := b.store.ExpireResults(time.Now()); err != nil {
		b.log.Error("cannot erase expired results", "error", err)
	}
}

// sweep retires the epochs of long-absent devices, and drops old ids.
func (b *Broker) sweep(now time.Time) error {
	var online, absent []*device
	b.mu.Lock()
	for _, d := range b.byKey {
		if d.conn != nil {
			online = append(online, d)
		} else if d.record.Epoch != "" && now.Sub(d.record.LastSeen) > protocol.OfflineEpochLifetime {
			absent = append(absent, d)
		}
	}
	b.mu.Unlock()
	for _, d := range online {
		b.touch(d)
	}
	for _, d := range absent {
		if err := b.retireAbsent(d); err != nil {
			return err
		}
	}
	for pass := (journal.Purge{}); !pass.Done && b.life.Err() == nil; {
		step := pass
		err := b.store.Update(func(tx *bbolt.Tx) (err error) {
			pass, err = journal.In(tx).Purge(step, now)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Broker) retireAbsent(d *device) error {
	d.attaching.Lock()
	defer d.attaching.Unlock()
	b.mu.Lock()
	back := d.conn != nil
	b.mu.Unlock()
	if back {
		return nil
	}
	var unknown []protocol.Receipt
	return b.changeAndWait(d, func(tx *bbolt.Tx, record *store.Device) (err error) {
		unknown, err = retire(tx, record)
		return err
	}, func() { b.publish(unknown...) })
}
