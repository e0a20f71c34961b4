package device

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// notices keeps what the owner should be told until the relay has told them, so
// that neither a lost link nor a restart of the relay loses any. Those about
// sessions are copies of the holder's, which outlast this process.
type notices struct {
	shells holder.Shells
	emit   func(link.Message)

	mu      sync.Mutex
	pending []owner.Notice
}

// followNotices feeds n until the device stops.
func (d *Device) followNotices(n *notices) {
	var copying sync.WaitGroup
	defer copying.Wait()
	copying.Go(func() { n.followSessions(d.life) })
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

// followSessions copies the holder's notices whenever they may have changed, until ctx ends.
func (n *notices) followSessions(ctx context.Context) {
	changed := make(chan struct{}, 1)
	defer n.shells.Subscribe(func(event holder.Event) {
		switch {
		case event.Kind == holder.EventSnapshot && len(event.Sessions) == 0:
			n.change(aboutSession)
		case event.Kind == holder.EventSnapshot, event.Kind == holder.EventNotices:
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})()
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		var unsent []owner.Notice
		// If the holder has gone, a snapshot follows.
		if answer, err := n.shells.Control(ctx, holder.ControlNotices, nil); err == nil && json.Unmarshal(answer, &unsent) == nil {
			n.change(aboutSession, unsent...)
		}
	}
}

func aboutSession(notice owner.Notice) bool { return notice.SessionID != "" }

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
func (n *notices) sent(ctx context.Context, ids []string) (control.None, error) {
	n.change(func(notice owner.Notice) bool { return slices.Contains(ids, notice.ID) })
	args, _ := json.Marshal(ids) // they always encode
	_, err := n.shells.Control(ctx, owner.ControlNoticesSent, args)
	return control.None{}, err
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

// resend also sends an empty list, since the relay may still have an earlier process's.
func (n *notices) resend() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.emitLocked()
}

func (n *notices) emitLocked() {
	message, _ := link.NewMessage(owner.EventNotices, n.pending) // it always encodes
	n.emit(message)
}
