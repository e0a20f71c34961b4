package broker

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/store"
)

const (
	// CredentialPrefix starts every device credential, for people and secret
	// scanners to recognise.
	CredentialPrefix = "hfd_"
	// builtInKey is the key of the device that shares the relay's process.
	builtInKey = "built-in"

	removedMessage = "the owner removed this device from the relay"
)

// ErrNameTaken refuses a name that another device has.
var ErrNameTaken = errors.New("that name is taken")

var errRemoved = errors.New("the device was removed")

type device struct {
	key       string
	attaching sync.Mutex // held while a new link is judged

	// Under Broker.mu:
	record   store.Device // as last committed
	conn     *deviceConn  // nil while offline
	sessions []string
	revision uint64      // of its latest change
	history  []LinkEvent // newest first; replaced, never edited

	gate gateMirror // read it with gateLocked
}

// Device is a paired machine as the owner and callers see it.
type Device struct {
	ID       string         `json:"deviceId"`
	Online   bool           `json:"online"`
	LastSeen time.Time      `json:"lastSeen,omitzero"`
	Epoch    protocol.Epoch `json:"epoch,omitempty"`
	link.Description
}

// Devices lists the paired devices by name.
func (b *Broker) Devices() []Device {
	b.mu.Lock()
	devices := make([]Device, 0, len(b.byKey))
	for _, d := range b.byKey {
		devices = append(devices, d.viewLocked())
	}
	b.mu.Unlock()
	slices.SortFunc(devices, func(x, y Device) int { return strings.Compare(x.ID, y.ID) })
	return devices
}

// Device finds one device by name.
func (b *Broker) Device(name string) (Device, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d, err := b.namedLocked(name)
	if err != nil {
		return Device{}, err
	}
	return d.viewLocked(), nil
}

func (d *device) viewLocked() Device {
	view := Device{ID: d.record.Name, Online: d.conn != nil, LastSeen: d.record.LastSeen, Epoch: d.record.Epoch, Description: d.record.Description}
	if view.Online {
		view.LastSeen = time.Now()
	}
	view.LastSeen = view.LastSeen.UTC().Truncate(time.Second)
	return view
}

// AddDevice pairs a device and returns its credential, of which only a hash is kept.
func (b *Broker) AddDevice(name string) (string, error) {
	return b.add(rand.Text(), name)
}

// BuiltInCredential issues a new credential to the device that shares the
// relay's process, pairing it under name the first time.
func (b *Broker) BuiltInCredential(name string) (string, error) {
	b.mu.Lock()
	paired := b.byKey[builtInKey] != nil
	b.mu.Unlock()
	if !paired {
		return b.add(builtInKey, name)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// The credential is kept only in memory, so a full disk does not stop a start.
	credential, hash := newCredential()
	b.byCredential[hash] = b.byKey[builtInKey]
	return credential, nil
}

func (b *Broker) add(key, name string) (string, error) {
	b.naming.Lock()
	defer b.naming.Unlock()
	if err := b.checkName(name, nil); err != nil {
		return "", err
	}
	credential, hash := newCredential()
	record := store.Device{Key: key, Name: name, CredentialHash: hash, PairedAt: time.Now().UTC()}
	if err := b.store.Update(func(tx *bbolt.Tx) error { return store.PutDevice(tx, record) }); err != nil {
		return "", fmt.Errorf("store the device: %w", err)
	}
	b.remember(record)
	b.log.Info("device paired", "device", name)
	return credential, nil
}

// RenameDevice changes what callers know a device as. Its link, epoch and
// receipts are untouched.
func (b *Broker) RenameDevice(name, newName string) error {
	b.naming.Lock()
	defer b.naming.Unlock()
	d, err := b.named(name)
	if err != nil {
		return err
	}
	if err := b.checkName(newName, d); err != nil {
		return err
	}
	return b.changeAndWait(d, func(_ *bbolt.Tx, record *store.Device) error {
		record.Name = newName
		return nil
	}, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if d.conn != nil {
			b.welcomeLocked(d.conn) // its file links carry its name
		}
	})
}

// RemoveDevice revokes a device's credential, retires its epoch and closes its link.
func (b *Broker) RemoveDevice(name string) error {
	d, err := b.named(name)
	if err != nil {
		return err
	}
	var unknown []protocol.Receipt
	done := make(chan error, 1)
	b.store.Queue(func(tx *bbolt.Tx) error {
		record, _, err := store.GetDevice(tx, d.key)
		if err != nil {
			return err
		}
		if unknown, err = journal.In(tx).Retire(record.Epoch, time.Now()); err != nil {
			return err
		}
		return store.DeleteDevice(tx, d.key)
	}, func(err error) {
		if err == nil {
			name := d.record.Name // only this goroutine writes it
			b.forget(d)
			b.publish(unknown...)
			b.log.Info("device removed", "device", name)
		}
		done <- err
	})
	return <-done
}

// change edits a device's stored record, writing only if the edit made a
// difference. after runs in commit order, with memory already up to date.
func (b *Broker) change(d *device, edit func(*bbolt.Tx, *store.Device) error, after func(error)) {
	var record store.Device
	b.store.Queue(func(tx *bbolt.Tx) error {
		before, found, err := store.GetDevice(tx, d.key)
		if err != nil {
			return err
		}
		if !found {
			return errRemoved
		}
		record = before
		if err := edit(tx, &record); err != nil || reflect.DeepEqual(before, record) {
			return err
		}
		return store.PutDevice(tx, record)
	}, func(err error) {
		if err == nil {
			b.remember(record)
		}
		after(err)
	})
}

// changeAndWait is change that waits. committed may be nil.
func (b *Broker) changeAndWait(d *device, edit func(*bbolt.Tx, *store.Device) error, committed func()) error {
	done := make(chan error, 1)
	b.change(d, edit, func(err error) {
		if err == nil && committed != nil {
			committed()
		}
		done <- err
	})
	return <-done
}

func (b *Broker) remember(record store.Device) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.byKey[record.Key]
	if d == nil {
		d = &device{key: record.Key, gate: mirrorOf(record)}
		b.byKey[record.Key], b.byCredential[record.CredentialHash] = d, d
	}
	if !slices.Equal(d.record.Capabilities, record.Capabilities) {
		b.capabilities = nil
	}
	delete(b.byName, strings.ToLower(d.record.Name))
	b.byName[strings.ToLower(record.Name)] = d
	d.record = record
	b.changedLocked(d)
}

func (b *Broker) forget(d *device) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byKey[d.key] != d {
		return
	}
	delete(b.byKey, d.key)
	b.oversight.lastRemoval = b.changedLocked(nil)
	delete(b.byName, strings.ToLower(d.record.Name))
	for hash, other := range b.byCredential {
		if other == d {
			delete(b.byCredential, hash)
			b.revoked[hash] = true
		}
	}
	b.capabilities = nil
	if d.conn != nil {
		d.conn.refuse(link.ReasonRevoked, removedMessage)
		d.conn = nil
	}
}

func (b *Broker) checkName(name string, self *device) error {
	if err := protocol.CheckDeviceName(name); err != nil {
		return err
	}
	if other, _ := b.named(name); other != nil && other != self {
		return fmt.Errorf("%s: %w. Choose another, or remove that device first", name, ErrNameTaken)
	}
	return nil
}

// unionLocked counts terminals in until some device has spoken: a client that
// connects before the first device caches the list that it gets.
func (b *Broker) unionLocked() []protocol.Capability {
	var union []protocol.Capability
	for _, d := range b.byKey {
		union = append(union, d.record.Capabilities...)
	}
	if len(union) == 0 {
		union = append(union, protocol.Terminals)
	}
	slices.Sort(union)
	return slices.Compact(union)
}

func newCredential() (credential, hash string) {
	credential = CredentialPrefix + rand.Text() + rand.Text()
	return credential, hashCredential(credential)
}

func hashCredential(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return hex.EncodeToString(sum[:])
}
