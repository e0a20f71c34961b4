package link

import (
	"context"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/holdfast/holdfast/protocol"
)

// envelopeSize is about what a frame takes beside its payload.
const envelopeSize = 256

func (f Frame) payloadSize() int { return len(f.Operation.Args) + f.Outcome.Result.Size() }

// encode returns nil for a frame that cannot be sent. Escaping can make a result
// too large for the peer, which would drop the link each time that it was sent,
// so an error goes in its place.
func encode(frame Frame) []byte {
	data, err := protocol.Marshal(frame)
	if err == nil && len(data) <= protocol.MaxFrameBytes {
		return data
	}
	if frame.Outcome.Result == nil {
		return nil
	}
	frame.Outcome.Result, frame.Outcome.Error = nil, protocol.AsError(err)
	if err == nil {
		frame.Outcome.Error = protocol.Errorf(protocol.Capacity,
			"the result takes %d bytes as JSON, and the limit is %d. Ask for less at a time.", len(data), protocol.MaxFrameBytes)
	}
	return encode(frame)
}

// wakeLocked starts the writer. It runs only while there is something to write,
// so an idle link costs one goroutine.
func (c *Conn) wakeLocked() {
	if !c.writing && len(c.queue)+len(c.backlog.waiting)+len(c.backlog.started) > 0 {
		c.writing = true
		go c.flush()
	}
}

func (c *Conn) flush() {
	for {
		c.mu.Lock()
		batch, closing := c.nextBatchLocked(), c.closing
		c.writing = len(batch) > 0
		c.mu.Unlock()
		if len(batch) == 0 {
			if closing {
				_ = c.socket.Close(websocket.StatusNormalClosure, "")
			}
			return
		}
		for _, m := range batch {
			if m.data == nil || c.write(m) != nil {
				c.Close()
				c.mu.Lock()
				c.closing, c.queue = true, nil // writing stays set, so no writer starts again
				c.mu.Unlock()
				return
			}
		}
	}
}

// nextBatchLocked returns the queue, or else one chunk. It releases the lock while it encodes.
func (c *Conn) nextBatchLocked() []message {
	for len(c.queue) == 0 && !c.closing {
		room := protocol.MaxFrameBytes
		if c.chunked {
			room = c.window.room(time.Now())
		}
		if room == 0 {
			return nil
		}
		t := c.backlog.next()
		if t == nil {
			return nil
		}
		if t.encoded {
			return []message{c.takeLocked(t, room)}
		}
		c.mu.Unlock()
		data := encode(t.frame)
		c.mu.Lock()
		if data == nil {
			return []message{{}}
		}
		t.frame, t.rest, t.encoded = Frame{}, data, true
	}
	batch := c.queue
	c.queue, c.queued = nil, 0
	return batch
}

// takeLocked makes a message of a frame's next chunk, or of all of it for a peer
// that knows no chunks.
func (c *Conn) takeLocked(t *transfer, room int) message {
	flags, data := c.backlog.take(t, room)
	if !c.chunked {
		c.backlog.release(t)
		return message{websocket.MessageText, data}
	}
	var ends *transfer
	if flags&(chunkLast|chunkAbandon) != 0 {
		ends = t
	}
	c.window.sent(len(data), ends, time.Now())
	return message{websocket.MessageBinary, append([]byte{flags}, data...)}
}

// write sends a large text message in fragments, between which pings can pass,
// so a slow link is not taken for a dead one.
func (c *Conn) write(m message) error {
	const fragment = 64 << 10
	if m.kind == websocket.MessageBinary || len(m.data) <= fragment {
		return c.socket.Write(context.Background(), m.kind, m.data)
	}
	writer, err := c.socket.Writer(context.Background(), m.kind)
	if err != nil {
		return err
	}
	for piece := range slices.Chunk(m.data, fragment) {
		if _, err := writer.Write(piece); err != nil {
			return err
		}
	}
	return writer.Close()
}
