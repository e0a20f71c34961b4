package link

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/holdfast/holdfast/protocol"
)

const (
	// smallFrame is the most payload that is written without waiting its turn.
	smallFrame = 4 << 10
	// maxUnreadBytes bounds the small frames of a peer that has stopped reading.
	// Past it the link is cut, and reconciliation settles whatever was queued.
	maxUnreadBytes = 3 * protocol.MaxFrameBytes
)

// Conn carries frames. One goroutine receives; any number may send.
//
// Small frames arrive in the order sent, and no frame arrives before a small one
// that was sent earlier. A frame with large arguments or a large result can be
// overtaken by any that is not in one of its lanes.
type Conn struct {
	socket   *websocket.Conn
	incoming assembly // used only by Receive

	mu        sync.Mutex
	queue     []message // to be written before any chunk
	queued    int       // bytes in queue
	backlog   backlog
	window    window
	chunked   bool      // the peer understands chunks
	lastChunk time.Time // when one last arrived
	writing   bool      // a flush goroutine is running
	closing   bool      // close the socket once the queue is empty
}

// message is one WebSocket message.
type message struct {
	kind websocket.MessageType
	data []byte
}

// NewConn takes over a WebSocket.
func NewConn(socket *websocket.Conn) *Conn {
	socket.SetReadLimit(protocol.MaxFrameBytes)
	return &Conn{socket: socket}
}

// Receive returns the next frame. After an error the link is finished.
func (c *Conn) Receive(ctx context.Context) (Frame, error) {
	var frame Frame
	for {
		kind, data, err := c.socket.Read(ctx)
		if err == nil && kind == websocket.MessageBinary {
			data, err = c.receiveChunk(data)
		}
		if err != nil {
			return frame, err
		}
		if data == nil {
			continue
		}
		if err := protocol.Unmarshal(data, &frame); err != nil {
			return frame, fmt.Errorf("decode frame: %w", err)
		}
		if frame.Chunks {
			c.mu.Lock()
			c.chunked = true
			c.mu.Unlock()
		}
		return frame, nil
	}
}

// receiveChunk handles a chunk or a credit, and returns the frame that it completes, if any.
func (c *Conn) receiveChunk(data []byte) ([]byte, error) {
	if len(data) == 0 {
		return nil, errBadChunk
	}
	c.mu.Lock()
	if data[0] == chunkCredit {
		defer c.mu.Unlock()
		arrived, err := c.window.credit(time.Now())
		if arrived != nil {
			c.backlog.release(arrived)
		}
		c.wakeLocked()
		return nil, err
	}
	c.lastChunk = time.Now()
	c.enqueueLocked(message{websocket.MessageBinary, []byte{chunkCredit}})
	c.mu.Unlock()
	return c.incoming.add(data[0], data[1:])
}

// Send queues a frame, and never blocks. It will arrive after every earlier
// frame in its lanes. If it cannot be delivered the link is cut, which Receive
// reports. Large frames are queued without limit: see [Conn.Backlog].
func (c *Conn) Send(frame Frame, lanes ...Lane) {
	frame.Chunks = frame.Type == TypeHello || frame.Type == TypeWelcome
	size := frame.payloadSize()
	var data []byte
	if size <= smallFrame {
		data = encode(frame)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closing:
	case size <= smallFrame && !slices.ContainsFunc(lanes, c.backlog.holds):
		c.enqueueLocked(message{websocket.MessageText, data})
	default:
		c.backlog.add(&transfer{frame: frame, lanes: lanes, estimate: size + envelopeSize})
		c.wakeLocked()
	}
}

// SendLast sends a small frame and then closes the link. Large frames that have
// not left by then are lost.
func (c *Conn) SendLast(frame Frame) {
	data := encode(frame)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueueLocked(message{websocket.MessageText, data})
	c.closing = true
}

// Sending reports whether a large frame in a lane, or one behind it, has yet to arrive.
func (c *Conn) Sending(lane Lane) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.backlog.holds(lane)
}

// Withdraw gives up those frames of a lane that have not left whole.
func (c *Conn) Withdraw(lane Lane) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.backlog.withdraw(lane)
	c.wakeLocked()
}

// Backlog is about how many bytes of large frames have yet to arrive. A sender
// keeps it bounded by refusing work.
func (c *Conn) Backlog() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.backlog.bytes
}

// Busy reports whether large frames are making their way across, in either direction.
func (c *Conn) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return min(time.Since(c.lastChunk), time.Since(c.window.lastCredit)) < windowLifetime
}

// enqueueLocked cuts the link for a frame that could not be encoded.
func (c *Conn) enqueueLocked(m message) {
	switch {
	case c.closing:
	case m.data == nil || c.queued+len(m.data) > maxUnreadBytes:
		c.closing = true
		go c.Close()
	default:
		c.queue, c.queued = append(c.queue, m), c.queued+len(m.data)
		c.wakeLocked()
	}
}

// Ping waits for the peer's pong. Someone must be in Receive meanwhile.
func (c *Conn) Ping(ctx context.Context) error { return c.socket.Ping(ctx) }

// Close cuts the link at once. It may be called more than once.
func (c *Conn) Close() { _ = c.socket.CloseNow() }

// KeepAlive pings every PingInterval until ctx ends. If dead is not nil it is
// called when a ping goes unanswered for PingTimeout.
func KeepAlive(ctx context.Context, ping func(context.Context) error, dead func()) {
	ticker := time.NewTicker(PingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		waiting, cancel := context.WithTimeout(ctx, PingTimeout)
		err := ping(waiting)
		cancel()
		if err != nil && dead != nil {
			dead()
			return
		}
	}
}
