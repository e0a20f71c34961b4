package link

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/coder/websocket"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

// A stream is binary messages from the device, ended by a normal close. If it
// failed, the close has this status, with the error's code and text as its reason.
const statusStreamFailed websocket.StatusCode = 4000

// WriteStream runs produce against a stream's socket, and closes it with the
// outcome. produce's context ends when the reader goes away.
func WriteStream(ctx context.Context, socket *websocket.Conn, produce func(context.Context, io.Writer) error) {
	defer func() { _ = socket.CloseNow() }()
	ctx, cancel := context.WithCancel(socket.CloseRead(ctx))
	defer cancel()
	go KeepAlive(ctx, socket.Ping, nil)

	err := produce(ctx, streamWriter{ctx, socket})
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

type streamWriter struct {
	ctx    context.Context
	socket *websocket.Conn
}

func (w streamWriter) Write(data []byte) (int, error) {
	if err := w.socket.Write(w.ctx, websocket.MessageBinary, data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// ReadStream returns a stream's bytes. It gives io.EOF only for a stream that
// was finished, and is cut when either channel closes.
func ReadStream(socket *websocket.Conn, caller, line <-chan struct{}) io.ReadCloser {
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
	return &streamReader{socket: socket, close: cancel}
}

type streamReader struct {
	socket  *websocket.Conn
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
			r.message = nil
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
