package broker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// deviceConn is one link of one device, in one epoch.
type deviceConn struct {
	// Fixed once it is attached:
	device  *device
	name    string // the device's name when it connected
	epoch   protocol.Epoch
	wire    *link.Conn
	life    context.Context // ends with the connection
	silence *time.Timer     // ends life when nothing has arrived for too long

	acks       acks
	askPlanned atomic.Bool
	clock      atomic.Pointer[clockReading] // the latest

	// Under Broker.mu:
	draining bool
	requests map[string]chan protocol.Outcome
	streams  map[string]chan *websocket.Conn

	sessionNames map[string]string // as last announced; also under Broker.mu
}

func (l *deviceConn) send(frame link.Frame, lanes ...link.Lane) {
	frame.Epoch = l.epoch
	l.wire.Send(frame, lanes...)
}

func (l *deviceConn) refuse(reason link.Reason, message string) {
	l.sendAcks()
	l.wire.SendLast(link.Frame{Type: link.TypeRefusal, Epoch: l.epoch, Refusal: link.Refusal{Reason: reason, Message: message}})
}

// receive handles a link's frames until it ends. It never waits for the disk,
// so pongs are always read.
func (b *Broker) receive(l *deviceConn) error {
	for {
		frame, err := l.wire.Receive(context.Background())
		if err != nil {
			return err
		}
		l.silence.Reset(link.SilenceLimit)
		if frame.Epoch != l.epoch {
			return fmt.Errorf("a frame names epoch %.40q on the link of %s", frame.Epoch, l.epoch)
		}
		switch frame.Type {
		case link.TypeReport:
			b.record(l, frame)
		case link.TypeReply:
			b.deliver(l, frame)
		case link.TypeAnnounce:
			if !frame.Announcement.Valid() {
				return errors.New("an announcement is malformed or too large")
			}
			b.announced(l, *frame.Announcement)
		case link.TypeEvent:
			b.heard(l, frame.Message)
		case link.TypeDrain:
			b.drain(l)
		default: // from a later release
		}
	}
}

func (b *Broker) announced(l *deviceConn, announcement link.Announcement) {
	b.mu.Lock()
	l.device.sessions, l.sessionNames = announcement.Sessions, announcement.SessionNames
	b.mu.Unlock()
	b.change(l.device, func(_ *bbolt.Tx, record *store.Device) error {
		if record.Epoch == l.epoch {
			record.Description = announcement.Description
		}
		return nil
	}, func(err error) {
		if err != nil {
			b.log.Error("cannot record a device's capabilities", "device", l.name, "error", err)
		}
	})
}
