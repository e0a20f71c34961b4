package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/coder/websocket"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// takeoverPingTimeout is how long a link has to answer before a new epoch replaces it.
const takeoverPingTimeout = 5 * time.Second

// ServeHTTP serves link.Path: a device's link, its streams, and the check of a
// credential.
func (b *Broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	credential, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	b.mu.Lock()
	d, closed := b.byCredential[hashCredential(credential)], b.life.Err() != nil
	revoked := b.revoked[hashCredential(credential)]
	var name string
	if d != nil && !closed {
		name = d.record.Name
		b.serving.Add(1)
		defer b.serving.Done()
	}
	b.mu.Unlock()

	switch {
	case closed:
		writeJSON(w, http.StatusServiceUnavailable, link.Refusal{Reason: link.ReasonUnavailable, Message: "the relay is shutting down"})
	case d == nil:
		w.Header().Set("WWW-Authenticate", `Bearer realm="device"`)
		refusal := link.Refusal{Reason: link.ReasonUnknown, Message: "the relay does not know this device credential"}
		if revoked {
			refusal = link.Refusal{Reason: link.ReasonRevoked, Message: removedMessage, Proof: link.RevocationProof(credential)}
		}
		writeJSON(w, http.StatusUnauthorized, refusal)
	case r.Header.Get("Upgrade") == "":
		writeJSON(w, http.StatusOK, welcome(name))
	case r.URL.Query().Has(link.StreamParameter):
		b.acceptStream(w, r, d)
	default:
		b.serveLink(w, r, d, name)
	}
}

func welcome(name string) link.Welcome {
	return link.Welcome{DeviceID: name, Build: build.Version(), Version: link.Version}
}

// welcomeLocked tells a link its device's present name.
func (b *Broker) welcomeLocked(l *deviceConn) {
	frame := link.Frame{Type: link.TypeWelcome, Welcome: welcome(l.device.record.Name)}
	frame.Welcome.FileLinkKey = b.FileLinkKey(frame.Welcome.DeviceID)
	l.send(frame)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (b *Broker) serveLink(w http.ResponseWriter, r *http.Request, d *device, name string) {
	l := &deviceConn{device: d, name: name, requests: map[string]chan protocol.Outcome{}, streams: map[string]chan *websocket.Conn{}}
	var end context.CancelFunc
	l.life, end = context.WithCancel(b.life)
	defer end()
	l.silence = time.AfterFunc(link.SilenceLimit, end)
	defer l.silence.Stop()

	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool {
		l.silence.Reset(link.SilenceLimit)
		return true
	}})
	if err != nil {
		return // Accept has answered
	}
	l.wire = link.NewConn(socket)
	defer l.wire.Close()
	defer context.AfterFunc(l.life, l.wire.Close)()

	hello, err := l.wire.Receive(context.Background())
	if err != nil {
		return
	}
	l.epoch = hello.Epoch
	if hello.Trial && checkHello(hello) == nil {
		l.wire.SendLast(link.Frame{Type: link.TypeWelcome, Epoch: l.epoch, Welcome: welcome(name)})
		_, _ = l.wire.Receive(context.Background()) // returns once that is out and the socket closed
		return
	}
	if refusal := b.attach(l, hello); refusal != nil {
		b.log.Warn("device refused", "device", name, "reason", refusal.Reason, "detail", refusal.Message)
		l.refuse(refusal.Reason, refusal.Message)
		_, _ = l.wire.Receive(context.Background()) // returns once the refusal is out and the socket closed
		return
	}
	b.log.Info("device connected", "device", name, "epoch", l.epoch)
	err = b.receive(l)
	end()
	b.detach(l)
	b.log.Info("device disconnected", "device", name, "cause", err)
}

// attach makes l its device's link, or says why not.
func (b *Broker) attach(l *deviceConn, hello link.Frame) *link.Refusal {
	if refusal := checkHello(hello); refusal != nil {
		return refusal
	}
	d := l.device
	d.attaching.Lock()
	defer d.attaching.Unlock()
	if b.heldByLiveProcess(l) {
		return &link.Refusal{Reason: link.ReasonInUse, Message: "another process is connected with this device's credential"}
	}

	var unknown []protocol.Receipt
	var open []journal.Record
	var changed bool
	err := b.changeAndWait(d, func(tx *bbolt.Tx, record *store.Device) (err error) {
		if err := journal.In(tx).Activate(l.epoch, d.key, record.Name); err != nil {
			return err
		}
		if record.Epoch != l.epoch {
			if unknown, err = retire(tx, record); err != nil {
				return err
			}
			record.Epoch, record.LastSeen = l.epoch, time.Now().UTC()
			record.Description = hello.Announcement.Description
		}
		changed = !reflect.DeepEqual(record.Description, hello.Announcement.Description)
		open, err = journal.In(tx).Open(l.epoch)
		return err
	}, func() {
		b.mu.Lock() // so that a device that has been welcomed is online
		b.welcomeLocked(l)
		replaced := d.conn
		d.conn, d.sessions = l, hello.Announcement.Sessions
		l.sessionNames = hello.Announcement.SessionNames
		b.arrivedLocked(l)
		b.mu.Unlock()
		if replaced != nil {
			go replaced.wire.Close()
		}
		b.publish(unknown...)
		b.ask(l, open)
		if changed {
			// Stored apart, so that a live epoch can come back to a full disk.
			b.announced(l, *hello.Announcement)
		}
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, journal.ErrStaleEpoch):
		return &link.Refusal{Reason: link.ReasonRetired, Message: "this epoch was retired while the device was away"}
	case errors.Is(err, errRemoved):
		return &link.Refusal{Reason: link.ReasonRevoked, Message: err.Error()}
	}
	return &link.Refusal{Reason: link.ReasonUnavailable, Message: "the relay cannot write to its database: " + err.Error()}
}

func checkHello(hello link.Frame) *link.Refusal {
	var problem string
	switch {
	case hello.Version > link.Version:
		problem = fmt.Sprintf("this device speaks link version %d and the relay only %d. Upgrade the relay", hello.Version, link.Version)
	case hello.Version < link.Version:
		problem = fmt.Sprintf("this device speaks link version %d and the relay %d. Upgrade Holdfast on the device", hello.Version, link.Version)
	case hello.Type != link.TypeHello || !hello.Epoch.Valid() || !hello.Announcement.Valid():
		problem = "the device's hello is malformed or too large. Upgrade Holdfast on the device"
	default:
		return nil
	}
	return &link.Refusal{Reason: link.ReasonVersion, Message: problem}
}

// heldByLiveProcess reports whether another process holds the device's link and is alive.
func (b *Broker) heldByLiveProcess(l *deviceConn) bool {
	b.mu.Lock()
	current := l.device.conn
	b.mu.Unlock()
	if current == nil || current.epoch == l.epoch {
		return false
	}
	ctx, cancel := context.WithTimeout(current.life, takeoverPingTimeout)
	defer cancel()
	return current.wire.Ping(ctx) == nil
}

func (b *Broker) detach(l *deviceConn) {
	b.mu.Lock()
	current := l.device.conn == l
	if current {
		l.device.conn = nil
		b.noteLinkLocked(l.device)
	}
	b.mu.Unlock()
	if current {
		b.touch(l.device)
	}
}

// touch stores that a device was seen just now. Failing to is harmless.
func (b *Broker) touch(d *device) {
	b.change(d, func(_ *bbolt.Tx, record *store.Device) error {
		record.LastSeen = time.Now().UTC()
		return nil
	}, func(error) {})
}
