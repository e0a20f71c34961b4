package broker

import (
	"context"
	"encoding/json"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/store"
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
	b.oversight.switching.Lock()
	defer b.oversight.switching.Unlock()
	if stopped {
		b.switchStop(true)
		if err := b.store.SetStopped(true); err != nil {
			return fmt.Errorf("Stop is on, but restarting the relay would lift it: %w. Put that right, then stop again", err)
		}
		return nil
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
	b.broadcastLocked(event(owner.EventStop, owner.Stop{Stopped: stopped}))
	if stopped {
		for _, d := range b.byKey {
			d.unheardStop = stopMark{d.record.Epoch, b.oversight.revision}
			b.storeUnheardStopLocked(d)
			if d.conn != nil {
				b.confirmStopLocked(d.conn)
			}
		}
	}
	b.mu.Unlock()
	b.log.Info("stop switched", "stopped", stopped)
}

// stopMark is one press of Stop, and the epoch whose requests and periods it must end.
type stopMark struct {
	epoch    protocol.Epoch
	revision uint64
}

// confirmStopLocked follows a Stop with a question. Frames are handled in order,
// so any answer shows that the device has heard it.
func (b *Broker) confirmStopLocked(l *deviceConn) {
	sent := l.device.unheardStop
	b.serving.Go(func() {
		_, err := b.askState(l)
		b.mu.Lock()
		defer b.mu.Unlock()
		if err == nil && l.device.unheardStop == sent {
			l.device.unheardStop = stopMark{}
			b.storeUnheardStopLocked(l.device)
		}
	})
}

// storeUnheardStopLocked lets a missed Stop outlast a restart of the relay, if
// the disk allows.
func (b *Broker) storeUnheardStopLocked(d *device) {
	epoch := d.unheardStop.epoch
	b.change(d, func(_ *bbolt.Tx, record *store.Device) error {
		record.UnheardStop = epoch
		return nil
	}, func(error) {})
}

// askState waits for as long as the link lasts. The next link asks again.
func (b *Broker) askState(l *deviceConn) (protocol.Outcome, error) {
	return b.request(context.Background(), l, link.Frame{Type: link.TypeControl, Message: link.Message{Name: owner.ControlState}})
}

// GrantEnded tells the devices to drop a client's waiting requests and timed grant.
func (b *Broker) GrantEnded(id string) {
	b.Broadcast(event(owner.EventRevoked, owner.Revocation{Grant: id}))
}

// CheckGrantsWith sets the test by which a device that connects is told of the
// grants that ended while it was away.
func (b *Broker) CheckGrantsWith(live func(id string) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.oversight.grantLive = live
}

// arrivedLocked runs in the step that makes l its device's link, so that no
// dispatch or change of Stop comes between.
func (b *Broker) arrivedLocked(l *deviceConn) {
	missed := l.device.unheardStop.epoch == l.epoch
	if missed && !b.oversight.stopped {
		// It has been lifted, but must still end what the device held at the time.
		l.send(link.Frame{Type: link.TypeEvent, Message: event(owner.EventStop, owner.Stop{Stopped: true})})
	}
	l.send(link.Frame{Type: link.TypeEvent, Message: event(owner.EventStop, owner.Stop{Stopped: b.oversight.stopped})})
	if missed {
		b.confirmStopLocked(l)
	}
	b.noteLinkLocked(l.device)
	if live := b.oversight.grantLive; live != nil {
		b.serving.Go(func() { b.dropEndedGrants(l, live) })
	}
}

func (b *Broker) dropEndedGrants(l *deviceConn, live func(string) bool) {
	outcome, err := b.askState(l)
	var state owner.State
	if err != nil || outcome.Result == nil || json.Unmarshal(outcome.Result.Data, &state) != nil {
		return
	}
	grants := map[string]bool{}
	for _, request := range state.Requests {
		grants[request.Grant] = true
	}
	for _, period := range state.Periods {
		grants[period.Grant] = true
	}
	for id := range grants {
		if !live(id) {
			l.send(link.Frame{Type: link.TypeEvent, Message: event(owner.EventRevoked, owner.Revocation{Grant: id})})
		}
	}
}

func event[T owner.Stop | owner.Revocation](name string, data T) link.Message {
	message, _ := link.NewMessage(name, data) // these types always encode
	return message
}
