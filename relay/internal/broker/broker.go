// Package broker joins callers to devices. It admits each effect durably,
// dispatches it at most once, and keeps asking the device until it has a final
// receipt. It knows nothing of what any action does.
//
// Every step that must agree with the journal (admitting, attaching a link,
// asking, retiring) is a write in the store's commit queue. Their callbacks run
// in commit order, which is why a session's dispatches leave in admission order
// and a question never overtakes the dispatch that it asks about.
package broker

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// Config is what a Broker needs.
type Config struct {
	Store *store.Store
	Log   *slog.Logger
}

// Broker holds the paired devices and their links. It is safe for concurrent use.
type Broker struct {
	store     *store.Store
	log       *slog.Logger
	digestKey []byte

	life    context.Context // ends at Close
	stop    context.CancelFunc
	serving sync.WaitGroup // the sweeper and each link's receive loop

	naming sync.Mutex // held from checking that a name is free until it is stored

	mu           sync.Mutex
	byKey        map[string]*device
	byName       map[string]*device // in lower case
	byCredential map[string]*device // by hash
	revoked      map[string]bool    // the hashes of removed devices' credentials
	capabilities []protocol.Capability
	watchers     map[uuid.UUID][]chan protocol.Receipt
	oversight    oversight
}

// New loads the paired devices. The caller closes the broker before the store.
func New(config Config) (*Broker, error) {
	b := &Broker{
		store: config.Store, log: config.Log,
		byKey: map[string]*device{}, byName: map[string]*device{}, byCredential: map[string]*device{},
		watchers: map[uuid.UUID][]chan protocol.Receipt{},
	}
	b.oversight.stopped = b.store.Stopped()
	var records []store.Device
	err := b.store.View(func(tx *bbolt.Tx) (err error) {
		b.digestKey, b.revoked = store.DigestKey(tx), store.RevokedCredentials(tx)
		records, err = store.Devices(tx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("load devices: %w", err)
	}
	for _, record := range records {
		b.remember(record)
	}
	b.expireResults()
	if err := b.store.EraseReplacedResults(); err != nil {
		b.log.Warn("cannot erase the results in a replaced database", "error", err)
	}
	b.life, b.stop = context.WithCancel(context.Background())
	b.serving.Go(b.sweepLoop)
	return b, nil
}

// Close ends every wait and link. Open operations stay open, to be settled
// when their devices next connect.
func (b *Broker) Close() {
	b.mu.Lock()
	b.stop()
	b.mu.Unlock()
	b.serving.Wait()
}

// Broadcast sends an event to every device that is online.
func (b *Broker) Broadcast(event link.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.broadcastLocked(event)
}

func (b *Broker) broadcastLocked(event link.Message) {
	b.changedLocked(nil)
	for _, device := range b.byKey {
		if device.conn != nil {
			device.conn.send(link.Frame{Type: link.TypeEvent, Message: event})
		}
	}
}

// Capabilities is the sorted union over paired devices, online or not. The
// caller must not change it.
func (b *Broker) Capabilities() []protocol.Capability {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.capabilities == nil {
		b.capabilities = b.unionLocked()
	}
	return b.capabilities
}
