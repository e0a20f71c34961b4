package localrpc

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// A request that has this Upgrade header turns its connection into one for
// repeated requests of that name. Each is then one frame of arguments, and gets
// any frames of output, then one with the answer or the error.
const repeatProtocol = "holdfast-repeat"

// A frame is its kind, the length of its content in four bytes, and the content.
type frameKind byte

const (
	frameArguments frameKind = 'a'
	frameOutput    frameKind = 'o'
	frameAnswer    frameKind = 'r'
	frameError     frameKind = 'e'

	frameHeaderBytes = 5
)

func writeFrame(conn net.Conn, kind frameKind, content []byte) (written int, err error) {
	frame := append(make([]byte, 0, frameHeaderBytes+len(content)), byte(kind))
	return conn.Write(append(binary.BigEndian.AppendUint32(frame, uint32(len(content))), content...))
}

func readFrame(reader *bufio.Reader) (frameKind, []byte, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(reader, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > MaxArgumentBytes {
		return 0, nil, errTooLarge
	}
	content := make([]byte, size)
	_, err := io.ReadFull(reader, content)
	return frameKind(header[0]), content, err
}

// serveRepeated answers a connection's requests in turn, until it is closed.
// It then returns http.ErrHijacked.
func (s *Server) serveRepeated(w http.ResponseWriter, name string) error {
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	defer context.AfterFunc(s.life, func() { endSoon(conn) })()
	reader := bufio.NewReader(io.MultiReader(io.LimitReader(buffers, int64(buffers.Reader.Buffered())), conn))
	_, err = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+repeatProtocol+"\r\n\r\n")
	for err == nil {
		var args []byte
		if _, args, err = readFrame(reader); err != nil {
			break
		}
		out := &frameWriter{conn: conn, reader: reader, hungUp: cancel}
		if answer, failure := s.handle(ctx, Request{Name: name, Args: args, In: http.NoBody, Out: out}); failure != nil {
			_, err = writeFrame(conn, frameError, encodeError(failure))
		} else {
			_, err = writeFrame(conn, frameAnswer, answer)
		}
		if out.watching != nil && err == nil {
			<-out.watching
		}
	}
	return http.ErrHijacked
}

// endSoon stops a connection's reads, and gives its last answer time to leave.
func endSoon(conn net.Conn) {
	_, _ = conn.SetReadDeadline(time.Now()), conn.SetWriteDeadline(time.Now().Add(closeGrace)) // it may be closed already
}

// frameWriter is the output of a repeated request. A request that has output is
// a slow one, so the first write also starts to watch for the caller hanging up.
type frameWriter struct {
	conn     net.Conn
	reader   *bufio.Reader
	hungUp   func()
	watching chan struct{} // closed when the next request, or the end, has come
}

func (f *frameWriter) Write(data []byte) (int, error) {
	if f.watching == nil {
		f.watching = make(chan struct{})
		go func() {
			defer close(f.watching)
			if _, err := f.reader.Peek(1); err != nil {
				f.hungUp()
			}
		}()
	}
	if _, err := writeFrame(f.conn, frameOutput, data); err != nil {
		return 0, err
	}
	return len(data), nil
}

var errTooLarge = protocol.Errorf(protocol.InvalidArgument, "a message to another Holdfast process is limited to %d bytes.", MaxArgumentBytes)
