package broker

import (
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

	// Under Broker.mu:
	stopped     bool
	grantLive   func(id string) bool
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
	// History is since the relay started, newest first.
	History []LinkEvent `json:"history,omitempty"`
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
			changes.Devices = append(changes.Devices, Presence{Device: d.viewLocked(), Key: d.key, BuiltIn: d.key == builtInKey, History: d.history})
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
	if event.Name == owner.EventChanged {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.changedLocked(l.device)
	}
}
