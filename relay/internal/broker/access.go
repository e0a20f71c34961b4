package broker

import (
	"context"
	"encoding/json"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// gateMirror is what the relay knows of a device's approval gate, and what that
// gate has yet to confirm hearing. It is stored, if the disk allows. Broker.mu guards it.
type gateMirror struct {
	store.Gate
	stopUnheard bool

	told      uint64 // counts the changes that the gate must hear
	announced uint64 // counts the device's own reports of its periods
}

func mirrorOf(record store.Device) gateMirror {
	mirror := gateMirror{Gate: record.Gate}
	if mirror.Epoch != record.Epoch {
		mirror.Gate = store.Gate{Epoch: record.Epoch}
	}
	mirror.stopUnheard = record.UnheardStop != "" && record.UnheardStop == record.Epoch
	return mirror
}

// gateLocked returns a device's mirror. A new epoch starts with an empty one.
func (d *device) gateLocked() *gateMirror {
	if d.gate.Epoch != d.record.Epoch {
		d.gate = gateMirror{Gate: store.Gate{Epoch: d.record.Epoch}, told: d.gate.told + 1}
	}
	return &d.gate
}

func (g *gateMirror) behind() bool {
	return g.stopUnheard || g.RevocationUnheard || len(g.EndPeriods) > 0
}

// tellLocked applies change to a device's mirror, and sends the device the
// resulting state, now or when it next connects.
func (b *Broker) tellLocked(d *device, change func(*gateMirror)) {
	gate := d.gateLocked()
	if gate.Epoch == "" {
		return // no process holds anything
	}
	gate.told++
	change(gate)
	b.storeGateLocked(d)
	if d.conn != nil {
		b.sendAccessLocked(d.conn, b.oversight.stopped)
		b.confirmLocked(d.conn)
	}
}

func (b *Broker) sendAccessLocked(l *deviceConn, stopped bool) {
	access := owner.Access{Stopped: stopped, EndPeriods: l.device.gateLocked().EndPeriods}
	if b.oversight.liveGrants != nil {
		access.Grants = append([]string{}, b.oversight.liveGrants()...) // nil would mean all
	}
	l.send(link.Frame{Type: link.TypeEvent, Message: event(owner.EventAccess, access)})
}

func (b *Broker) storeGateLocked(d *device) {
	gate := *d.gateLocked()
	b.changedLocked(d)
	b.change(d, func(_ *bbolt.Tx, record *store.Device) error {
		if record.Gate, record.UnheardStop = gate.Gate, ""; gate.stopUnheard {
			record.UnheardStop = gate.Epoch
		}
		return nil
	}, func(error) {})
}

// arrivedLocked runs in the step that makes l its device's link, so that no
// dispatch or change of access comes between.
func (b *Broker) arrivedLocked(l *deviceConn) {
	gate := l.device.gateLocked()
	if gate.stopUnheard && !b.oversight.stopped {
		// It has been lifted, but must still end what the device held at the time.
		b.sendAccessLocked(l, true)
	}
	b.sendAccessLocked(l, b.oversight.stopped)
	if gate.behind() || b.oversight.liveGrants != nil {
		b.confirmLocked(l)
	}
	b.noteLinkLocked(l.device)
}

// confirmLocked asks a device for its state. Frames are handled in order, so an
// answer shows that the device has heard all that was sent before. It waits for
// as long as the link lasts; the next link asks again.
func (b *Broker) confirmLocked(l *deviceConn) {
	before, liveGrants := *l.device.gateLocked(), b.oversight.liveGrants
	b.serving.Go(func() {
		data, err := b.askState(l)
		var state owner.State
		if err != nil || len(data) > 0 && json.Unmarshal(data, &state) != nil {
			return
		}
		state.Periods, err = b.catchUp(l, state, before.EndPeriods, liveGrants)
		b.mu.Lock()
		defer b.mu.Unlock()
		if gate := l.device.gateLocked(); err == nil && gate.told == before.told && l.device.conn == l {
			gate.stopUnheard, gate.RevocationUnheard, gate.EndPeriods = false, false, nil
			if gate.announced == before.announced {
				gate.Periods = state.Periods
			}
			if before.behind() || !slices.Equal(before.Periods, gate.Periods) {
				b.storeGateLocked(l.device)
			}
		}
	})
}

func (b *Broker) askState(l *deviceConn) (json.RawMessage, error) {
	return controlData(b.request(context.Background(), l, link.Frame{Type: link.TypeControl, Message: link.Message{Name: owner.ControlState}}))
}

// catchUp ends, one by one, whatever a device still holds against the Access that
// it was sent. The first release reads only Stopped there. It returns the periods left.
func (b *Broker) catchUp(l *deviceConn, state owner.State, endPeriods []string, liveGrants func() []string) (left []owner.Period, err error) {
	revoked := func(grant string) bool {
		gone := liveGrants != nil && !slices.Contains(liveGrants(), grant)
		if gone {
			l.send(link.Frame{Type: link.TypeEvent, Message: event(owner.EventRevoked, owner.Revocation{Grant: grant})})
		}
		return gone
	}
	for _, request := range state.Requests {
		revoked(request.Grant)
	}
	for _, period := range state.Periods {
		switch {
		case revoked(period.Grant):
		case slices.Contains(endPeriods, period.Grant):
			end := link.Frame{Type: link.TypeControl, Message: event(owner.ControlEndPeriod, owner.Revocation{Grant: period.Grant})}
			if _, err := b.request(context.Background(), l, end); err != nil {
				return nil, err
			}
		default:
			left = append(left, period)
		}
	}
	return left, nil
}

// notePeriodsLocked takes a device's own report of its periods.
func (b *Broker) notePeriodsLocked(d *device, periods []owner.Period) {
	const most = 256 // one for each grant; a device cannot fill the disk with more
	gate := d.gateLocked()
	gate.announced++
	periods = slices.DeleteFunc(periods[:min(len(periods), most)], func(p owner.Period) bool { return len(p.Grant)+len(p.Client) > 1<<10 })
	if !slices.Equal(gate.Periods, periods) {
		gate.Periods = periods
		b.storeGateLocked(d)
	}
}

// EndPeriod ends a client's period on a device: at once, or before anything else
// reaches that device. The device's Presence says when it has heard.
func (b *Broker) EndPeriod(deviceID, grant string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	d, err := b.namedLocked(deviceID)
	if err != nil {
		return err
	}
	b.tellLocked(d, func(gate *gateMirror) {
		if !slices.Contains(gate.EndPeriods, grant) {
			gate.EndPeriods = append(slices.Clip(gate.EndPeriods), grant)
		}
	})
	return nil
}

func event[T owner.Access | owner.Revocation](name string, data T) link.Message {
	message, _ := link.NewMessage(name, data) // these types always encode
	return message
}
