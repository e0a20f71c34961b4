// Package localrpc carries requests between processes of one machine, as HTTP
// over a Unix socket or a named pipe. The device's local control and the relay's
// admin commands both use it.
//
// A request is POST /NAME, and its body starts with one line of JSON arguments.
// A call has nothing after that line, and gets one answer. A stream keeps its
// body open for further input, and gets output as it is written. An error is a
// [protocol.Error] in a trailer, so that it can follow any output.
//
// A [Repeater] upgrades its connections, for the one request that is made for
// every command.
package localrpc

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

const (
	// MaxArgumentBytes leaves room for the largest operation and what goes with it.
	MaxArgumentBytes = 16 << 20

	errorTrailer = "Holdfast-Error"
	// The client's buffer must hold the whole trailer, however its message is escaped.
	maxErrorBytes   = 4 << 10
	readBufferBytes = 9 * maxErrorBytes
	// headerTimeout drops a peer that connects and says nothing.
	headerTimeout = 10 * time.Second
	// closeGrace lets the last answers reach their callers when a server closes.
	closeGrace = time.Second
)

// Request is one call or stream, as its handler receives it.
type Request struct {
	Name string
	Args json.RawMessage
	// In is a stream's further input. It fails once the caller has gone or the
	// handler has returned.
	In io.Reader
	// Out sends each write to the caller at once.
	Out io.Writer
}

// Handler serves a request. It returns an answer, or writes to Out and returns
// none. Its context ends when the caller hangs up or the server closes.
type Handler func(context.Context, Request) (answer []byte, err error)

// Server serves one Handler on any number of listeners.
type Server struct {
	handle Handler
	http   *http.Server
	life   context.Context // ends at Close
	cancel context.CancelFunc

	memory      *pipeListener
	serveMemory sync.Once

	mu     sync.Mutex // orders new tasks before Close
	closed bool
	tasks  sync.WaitGroup
}

// admitKey holds a connection's func() error, which says whether it is refused.
type admitKey struct{}

// NewServer makes a server. If admit is not nil, it is asked once about each
// connection from a listener, and its error answers every request on it.
func NewServer(handle Handler, admit func(net.Conn) error) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{handle: handle, life: ctx, cancel: cancel, memory: newPipeListener()}
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serveHTTP),
		ReadHeaderTimeout: headerTimeout,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if _, inMemory := conn.(pipeConn); inMemory || admit == nil {
				return ctx
			}
			return context.WithValue(ctx, admitKey{}, sync.OnceValue(func() error { return admit(conn) }))
		},
	}
	return s
}

// Serve starts to accept connections. The listener is closed with the server.
func (s *Server) Serve(listener net.Listener) {
	if !s.beginTask() {
		listener.Close()
		return
	}
	go func() {
		defer s.tasks.Done()
		_ = s.http.Serve(listener) // it retries a failed accept, and ends with the listener
	}()
}

// Dial connects to the server in memory, with no socket and no admit.
func (s *Server) Dial(ctx context.Context) (net.Conn, error) {
	s.serveMemory.Do(func() { s.Serve(s.memory) })
	return s.memory.dial(ctx)
}

// Close cancels the requests under way, and waits until their handlers have returned.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	s.tasks.Wait()
}

func (s *Server) beginTask() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.tasks.Add(1)
	}
	return !s.closed
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.beginTask() {
		panic(http.ErrAbortHandler)
	}
	defer s.tasks.Done()
	answer, err := s.serve(w, r)
	if errors.Is(err, http.ErrHijacked) {
		return
	}
	if err != nil {
		w.Header().Set(http.TrailerPrefix+errorTrailer, base64.StdEncoding.EncodeToString(encodeError(err)))
		_ = http.NewResponseController(w).Flush() // only a chunked reply has trailers
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(answer))) // ignored after output
	w.Write(answer)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
	request := Request{Name: strings.TrimPrefix(r.URL.Path, "/"), In: http.NoBody, Out: flushWriter{w}}
	var err error
	if r.ContentLength >= 0 {
		request.Args, err = io.ReadAll(http.MaxBytesReader(w, r.Body, MaxArgumentBytes))
	} else {
		var closeInput func()
		request.Args, request.In, closeInput, err = openStream(w, r, cancel)
		defer closeInput()
	}
	if admit, check := ctx.Value(admitKey{}).(func() error); check && err == nil {
		err = admit()
	}
	if err != nil {
		return nil, err
	}
	if r.Header.Get("Upgrade") == repeatProtocol {
		return nil, s.serveRepeated(w, request.Name)
	}
	return s.handle(ctx, request)
}

func encodeError(err error) []byte {
	failure := *protocol.AsError(err)
	failure.Message = clip.Head(failure.Message, maxErrorBytes)
	encoded, _ := protocol.Marshal(failure) // an Error always encodes
	return encoded
}

func decodeError(encoded []byte) error {
	failure := new(protocol.Error)
	if err := json.Unmarshal(encoded, failure); err != nil {
		return err
	}
	return failure
}

// openStream reads a stream's arguments, and goes on reading its input in the
// background, since that is the only way to see the caller hang up.
func openStream(w http.ResponseWriter, r *http.Request, hungUp func()) (args []byte, in io.Reader, closeInput func(), err error) {
	controller := http.NewResponseController(w)
	w.Header().Set("Connection", "close")
	limited := &io.LimitedReader{R: r.Body, N: MaxArgumentBytes}
	body := bufio.NewReader(limited)
	args, err = body.ReadBytes('\n')
	if err = errors.Join(err, controller.EnableFullDuplex(), controller.Flush()); err != nil {
		return nil, nil, func() {}, err
	}
	limited.N = 1 << 62
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, body)
		writer.CloseWithError(err)
		hungUp()
	}()
	return args, reader, func() { reader.Close() }, nil
}

type flushWriter struct{ w http.ResponseWriter }

func (f flushWriter) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
