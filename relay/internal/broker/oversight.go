package broker

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// historyLength is how many of a device's connects and disconnects are remembered.
const historyLength = 8

// oversight is what the owner's pages watch and set.
type oversight struct {
	switching sync.Mutex // held while Stop is changed and stored
	stoppedAt time.Time  // under switching: when Stop was last pressed

	// Under Broker.mu:
	takeNotices func(key, name string, notices []owner.Notice)
	stopped     bool
	liveGrants  func() []string
	calls       map[*context.CancelCauseFunc]string // those under way, and their grants
	revision    uint64
	lastRemoval uint64        // the revision at which a device was last removed
	changed     chan struct{} // closed at the next change; nil while nobody waits
}

// LinkEvent is a connect or a disconnect.
type LinkEvent struct {
	At     time.Time `json:"at"`
	Online bool      `json:"online"`
}

// Presence is a Device with what only the owner sees.
type Presence struct {
	Device
	// Key outlasts a rename.
	Key string `json:"key"`
	// BuiltIn marks the device that shares the relay's process.
	BuiltIn bool `json:"builtIn,omitempty"`
	// Behind, which the dashboard sets, is the version that an upgrade would give it.
	Behind string `json:"behind,omitempty"`
	// History is since the relay started, newest first.
	History []LinkEvent `json:"history,omitempty"`
	// Periods are as the device last reported them, so they outlast its link.
	Periods []owner.Period `json:"periods,omitempty"`
	Unheard *Unheard       `json:"unheard,omitempty"`
}

// Unheard is what the owner has withdrawn, and a device has not confirmed hearing.
type Unheard struct {
	Stop       bool     `json:"stop,omitempty"`
	Revocation bool     `json:"revocation,omitempty"`
	EndPeriods []string `json:"endPeriods,omitempty"`
}

// keyPrefix marks a device's key where a name is expected. No name can have it.
const keyPrefix = "@"

// KeyAddress returns what stands for a device wherever its name would, and goes on
// doing so after a rename.
func KeyAddress(key string) string { return keyPrefix + key }

// Identify returns the key and the present name of the device with a name or a KeyAddress.
func (b *Broker) Identify(address string) (key, name string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d, err := b.namedLocked(address)
	if err != nil {
		return "", "", err
	}
	return d.key, d.record.Name, nil
}

func (d *device) presenceLocked() Presence {
	gate := d.gateLocked()
	presence := Presence{Device: d.viewLocked(), Key: d.key, BuiltIn: d.key == builtInKey, History: d.history, Periods: gate.Periods}
	if gate.behind() {
		presence.Unheard = &Unheard{Stop: gate.stopUnheard, Revocation: gate.RevocationUnheard, EndPeriods: gate.EndPeriods}
	}
	return presence
}

// Changes is what has happened to the devices since some revision.
type Changes struct {
	// Devices have changed, or have said that their sessions or approvals have.
	Devices []Presence
	// Whole means that Devices holds them all, and any other has been removed.
	Whole   bool
	Stopped bool
	// Revision is what to ask with once Next is closed, which a broadcast does too.
	Revision uint64
	Next     <-chan struct{}
}

// ChangesSince returns the changes after a revision, or everything for 0.
func (b *Broker) ChangesSince(revision uint64) Changes {
	b.mu.Lock()
	defer b.mu.Unlock()
	o := &b.oversight
	if o.changed == nil {
		o.changed = make(chan struct{})
	}
	changes := Changes{Whole: revision == 0 || revision < o.lastRemoval, Stopped: o.stopped, Revision: o.revision, Next: o.changed}
	for _, d := range b.byKey {
		if changes.Whole || d.revision > revision {
			changes.Devices = append(changes.Devices, d.presenceLocked())
		}
	}
	return changes
}

// changedLocked starts a new revision, in which d has changed unless it is nil.
func (b *Broker) changedLocked(d *device) uint64 {
	o := &b.oversight
	if o.revision++; d != nil {
		d.revision = o.revision
	}
	if o.changed != nil {
		close(o.changed)
		o.changed = nil
	}
	return o.revision
}

func (b *Broker) noteLinkLocked(d *device) {
	event := LinkEvent{At: time.Now().UTC(), Online: d.conn != nil}
	d.history = append([]LinkEvent{event}, d.history[:min(len(d.history), historyLength-1)]...)
	b.changedLocked(d)
}

func (b *Broker) heard(l *deviceConn, event link.Message) {
	if event.Name == owner.EventNotices {
		b.heardNotices(l, event.Data)
	}
	if event.Name == owner.EventChanged {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.changedLocked(l.device)
		var changed owner.Changed
		if json.Unmarshal(event.Data, &changed) == nil && l.device.conn == l {
			b.notePeriodsLocked(l.device, changed.Periods)
		}
	}
}
