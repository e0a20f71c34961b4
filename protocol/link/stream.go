package link

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

// A stream is binary messages from the device, ended by a normal close. If it
// failed, the close has this status, with the error's code and text as its reason.
//
// A stream has its own socket, but shares the network's buffers with the link. So
// where the link has chunks, a stream is paced as they are: the reader answers each
// message with a credit, and the writer keeps a [window].
const statusStreamFailed websocket.StatusCode = 4000

// WriteStream runs produce against the socket of one of the link's streams, and
// closes it with the outcome. produce's context ends when the reader goes away.
func (c *Conn) WriteStream(ctx context.Context, socket *websocket.Conn, produce func(context.Context, io.Writer) error) {
	defer func() { _ = socket.CloseNow() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	out := &streamWriter{ctx: ctx, socket: socket, paced: c.peerKnowsChunks(), credited: make(chan struct{}, 1)}
	go func() {
		defer cancel()
		out.readCredits()
	}()
	go KeepAlive(ctx, socket.Ping, nil)

	err := produce(ctx, out)
	if err == nil {
		// Close gives up after seconds, but a slow reader may have much still to
		// read. Its pong says that it has.
		err = socket.Ping(ctx)
	}
	if err == nil {
		_ = socket.Close(websocket.StatusNormalClosure, "")
		return
	}
	const longestReason = 123
	reason := protocol.AsError(err).Error()
	_ = socket.Close(statusStreamFailed, strings.ToValidUTF8(clip.Head(reason, longestReason), ""))
}

func (c *Conn) peerKnowsChunks() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.chunked
}

type streamWriter struct {
	ctx      context.Context
	socket   *websocket.Conn
	paced    bool
	credited chan struct{} // wakes a Write that waits for room

	mu     sync.Mutex
	window window
}

func (w *streamWriter) Write(data []byte) (written int, err error) {
	for written < len(data) {
		size := w.reserve(len(data) - written)
		if size == 0 {
			select {
			case <-w.credited:
				continue
			case <-w.ctx.Done():
				return written, w.ctx.Err()
			}
		}
		if err := w.socket.Write(w.ctx, websocket.MessageBinary, data[written:written+size]); err != nil {
			return written, err
		}
		written += size
	}
	return written, nil
}

// reserve returns how many of the wanted bytes may be sent now, and counts them as sent.
func (w *streamWriter) reserve(wanted int) int {
	if !w.paced {
		return wanted
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	size := min(wanted, w.window.room(time.Now()))
	if size > 0 {
		w.window.sent(size, nil, time.Now())
	}
	return size
}

// readCredits returns when the socket closes, or has a credit that is not due.
func (w *streamWriter) readCredits() {
	for {
		_, _, err := w.socket.Read(w.ctx)
		if err == nil {
			w.mu.Lock()
			_, err = w.window.credit(time.Now())
			w.mu.Unlock()
		}
		if err != nil {
			return
		}
		select {
		case w.credited <- struct{}{}:
		default:
		}
	}
}

// ReadStream returns the bytes of one of the link's streams. It gives io.EOF only
// for a stream that was finished, and is cut when either channel closes.
func (c *Conn) ReadStream(socket *websocket.Conn, caller, line <-chan struct{}) io.ReadCloser {
	socket.SetReadLimit(-1) // messages are read piecemeal
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		select {
		case <-caller:
		case <-line:
		case <-ctx.Done():
		}
		_ = socket.CloseNow()
	}()
	return &streamReader{socket: socket, paced: c.peerKnowsChunks(), close: cancel}
}

type streamReader struct {
	socket  *websocket.Conn
	paced   bool
	close   context.CancelFunc
	message io.Reader // the one being read, if any
	end     error
}

func (r *streamReader) Read(buffer []byte) (int, error) {
	for r.end == nil {
		if r.message == nil {
			_, message, err := r.socket.Reader(context.Background())
			if err != nil {
				r.end = streamEnd(err)
				break
			}
			r.message = message
		}
		n, err := r.message.Read(buffer)
		if err == io.EOF { // a wrapped EOF is a cut connection, not the message's end
			if r.message = nil; r.paced {
				_ = r.socket.Write(context.Background(), websocket.MessageBinary, []byte{chunkCredit}) // the next read reports a failure
			}
		} else if err != nil {
			r.end = streamEnd(err)
		}
		if n > 0 || len(buffer) == 0 {
			return n, nil
		}
	}
	return 0, r.end
}

func (r *streamReader) Close() error {
	r.close()
	return nil
}

func streamEnd(err error) error {
	closed, isClose := errors.AsType[websocket.CloseError](err)
	switch {
	case isClose && closed.Code == websocket.StatusNormalClosure:
		return io.EOF
	case isClose && closed.Code == statusStreamFailed:
		code, message, _ := strings.Cut(closed.Reason, ": ")
		return &protocol.Error{Code: protocol.Code(code), Message: message}
	}
	return protocol.Errorf(protocol.DeviceOffline, "the stream was cut: %v", err)
}
