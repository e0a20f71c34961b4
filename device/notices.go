package device

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// notices keeps what the owner should be told until the relay has told them, so
// that neither a lost link nor a restart of the relay loses any.
type notices struct {
	emit func(link.Message)

	mu      sync.Mutex
	pending []owner.Notice
}

// followNotices feeds n until the device stops.
func (d *Device) followNotices(n *notices) {
	defer d.shells.Subscribe(n.observeSession)()
	_ = d.events.Follow(d.life, func(event control.Event) error { // only this function could fail
		switch event.Kind {
		case control.KindLink:
			n.resend()
		case approval.KindRequest:
			n.change(func(owner.Notice) bool { return false }, owner.Notice{ID: event.Operation, Kind: owner.NoticeApproval})
			fallthrough // it may have been decided already
		case control.KindStart, control.KindEnd:
			n.dropDecided(d.gate)
		default:
		}
		return nil
	})
}

func (n *notices) observeSession(event holder.Event) {
	var added []owner.Notice
	switch event.Kind {
	case holder.EventAsksUnattended:
		added = append(added, owner.Notice{ID: rand.Text(), Kind: owner.NoticeQuestion, SessionID: event.Sessions[0].ID})
	case holder.EventEndedUnattended:
		added = append(added, owner.Notice{ID: rand.Text(), Kind: owner.NoticeFinished, SessionID: event.Sessions[0].ID})
	case holder.EventAttended:
	default:
		return
	}
	n.change(func(notice owner.Notice) bool { return notice.SessionID == event.Sessions[0].ID }, added...)
}

func (n *notices) dropDecided(gate *approval.Gate) {
	n.mu.Lock()
	none := len(n.pending) == 0
	n.mu.Unlock()
	if none {
		return
	}
	waiting := gate.State().Requests
	n.change(func(notice owner.Notice) bool {
		return notice.Kind == owner.NoticeApproval && !slices.ContainsFunc(waiting, func(r owner.Request) bool { return r.ID == notice.ID })
	})
}

// sent serves owner.ControlNoticesSent.
func (n *notices) sent(_ context.Context, ids []string) (control.None, error) {
	n.change(func(notice owner.Notice) bool { return slices.Contains(ids, notice.ID) })
	return control.None{}, nil
}

// change drops some notices and adds others, and tells the relay if that made a difference.
func (n *notices) change(drop func(owner.Notice) bool, added ...owner.Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	before := len(n.pending)
	if n.pending = slices.DeleteFunc(n.pending, drop); len(n.pending) < before || len(added) > 0 {
		n.pending = append(n.pending, added...)
		n.pending = n.pending[max(0, len(n.pending)-owner.MaxNotices):]
		n.emitLocked()
	}
}

func (n *notices) resend() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.pending) > 0 {
		n.emitLocked()
	}
}

func (n *notices) emitLocked() {
	message, _ := link.NewMessage(owner.EventNotices, n.pending) // it always encodes
	n.emit(message)
}
