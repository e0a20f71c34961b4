package broker

import (
	"fmt"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// Stopped reports whether the owner's Stop is on.
func (b *Broker) Stopped() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.oversight.stopped
}

// SetStopped turns Stop on or off. Devices enforce it, and each hears of it
// before any later dispatch. Stopping takes effect before it is stored, and even
// if it cannot be; resuming, only once it has been.
func (b *Broker) SetStopped(stopped bool) error {
	if !stopped {
		return b.Resume(protocol.Validity{})
	}
	b.oversight.switching.Lock()
	defer b.oversight.switching.Unlock()
	b.oversight.stoppedAt = time.Now()
	b.switchStop(true)
	if err := b.store.SetStopped(true); err != nil {
		return fmt.Errorf("Stop is on, but restarting the relay would lift it: %w. Put that right, then stop again", err)
	}
	return nil
}

// Resume lifts Stop, unless that decision is late or Stop was pressed again after it.
func (b *Broker) Resume(validity protocol.Validity) error {
	b.oversight.switching.Lock()
	defer b.oversight.switching.Unlock()
	if err := validity.Check(b.oversight.stoppedAt); err != nil {
		return err
	}
	if err := b.store.SetStopped(false); err != nil {
		return fmt.Errorf("Stop is still on: %w", err)
	}
	b.switchStop(false)
	return nil
}

func (b *Broker) switchStop(stopped bool) {
	b.mu.Lock()
	b.oversight.stopped = stopped
	b.changedLocked(nil)
	for _, d := range b.byKey {
		if stopped {
			b.tellLocked(d, func(gate *gateMirror) { gate.stopUnheard = true })
		} else if d.conn != nil {
			b.sendAccessLocked(d.conn, false)
		}
	}
	b.mu.Unlock()
	b.log.Info("stop switched", "stopped", stopped)
}
