package broker

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

// FileLinkKey returns the key for links under a name, whether or not a device
// has it. It is derived, so links outlast a restart of the relay.
func (b *Broker) FileLinkKey(name string) protocol.FileLinkKey {
	key := b.digest([]byte("\x00file links\x00" + strings.ToLower(name)))
	return protocol.FileLinkKey(hex.EncodeToString(key[:]))
}

// Stream asks a device for bulk or live data, which it sends on a second
// WebSocket. The reader gives io.EOF only if the device finished the stream. It
// ends with ctx or the device's link, and the caller closes it.
func (b *Broker) Stream(ctx context.Context, deviceID string, message link.Message) (io.ReadCloser, error) {
	l, err := b.connTo(Address{DeviceID: deviceID})
	if err != nil {
		return nil, err
	}
	request, arrival := rand.Text(), make(chan *websocket.Conn, 1)
	b.mu.Lock()
	l.streams[request] = arrival
	b.mu.Unlock()
	l.send(link.Frame{Type: link.TypeStream, Request: request, Message: message})

	waiting, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	select {
	case socket := <-arrival:
		return l.wire.ReadStream(socket, ctx.Done(), l.life.Done()), nil
	case <-waiting.Done():
	case <-l.life.Done():
	}
	b.mu.Lock()
	delete(l.streams, request)
	b.mu.Unlock()
	select {
	case late := <-arrival:
		_ = late.CloseNow()
	default:
	}
	return nil, unanswered(l)
}

// acceptStream hands a second socket to the Stream call that asked its device for it.
func (b *Broker) acceptStream(w http.ResponseWriter, r *http.Request, d *device) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	request := r.URL.Query().Get(link.StreamParameter)
	b.mu.Lock()
	var arrival chan *websocket.Conn
	if d.conn != nil {
		arrival = d.conn.streams[request]
		delete(d.conn.streams, request)
	}
	if arrival != nil {
		arrival <- socket
	}
	b.mu.Unlock()
	if arrival == nil {
		_ = socket.CloseNow()
	}
}
