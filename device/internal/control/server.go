// Package control is the owner's local API to a running Holdfast process.
//
// Several processes share one home: the device, and a stdio server for each
// client. Each has a [Server] on a Unix socket or named pipe of its own, and
// leaves an entry in the home by which [List] finds it. Both ends check the
// other's user, and a server refuses its own shells. The process's visible
// console is a [Client] like any other, joined in memory.
package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
)

// The controls that every process's runtime supplies. Neither takes arguments.
const (
	// Reload reads the configuration again and answers with a Reloaded.
	Reload = "reload"
	// Quit starts the process's shutdown and answers at once.
	Quit = "quit"
)

// Reloaded is the answer to Reload.
type Reloaded struct {
	// Summary is one line for the owner, such as the profiles now on offer.
	Summary string `json:"summary"`
}

const (
	// requestTimeout drops a peer that connects and says nothing.
	requestTimeout = 10 * time.Second
	// farewellTimeout lets last answers, such as Quit's, reach their callers.
	farewellTimeout = time.Second
	// acceptPause keeps a process that is out of descriptors from spinning.
	acceptPause = 250 * time.Millisecond
)

// Duplex is a stream that also reads from its caller. Reads of in fail once the
// caller has gone or the Duplex has returned.
type Duplex func(ctx context.Context, args json.RawMessage, in io.Reader, out io.Writer) error

// Config is what a Server serves. The maps share one space of names, and must
// not change afterwards.
type Config struct {
	// Role is the command that this process runs: device, up or mcp.
	Role     string
	Controls map[string]action.Control
	Streams  map[string]action.Stream
	Duplexes map[string]Duplex
	Events   *Feed
	// Refuse reports whether a process belongs to one of this process's shells.
	Refuse func(pid int) bool
}

// Server answers the owner's requests, one on each connection.
type Server struct {
	config  Config
	process Process
	ctx     context.Context
	cancel  context.CancelFunc
	tasks   sync.WaitGroup

	mu       sync.Mutex // orders new tasks before Close, and guards withdraw
	withdraw func()
}

// NewServer makes a server that only its own Client reaches until Listen.
func NewServer(config Config) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	process := Process{PID: os.Getpid(), Role: config.Role, Started: time.Now()}
	return &Server{config: config, process: process, ctx: ctx, cancel: cancel}
}

// Listen opens the server to the user's other processes that share home. Call
// it once. If it fails, the server's own Client still works.
func (s *Server) Listen(home string) error {
	listener, withdraw, err := register(home, s.process)
	if err != nil {
		return fmt.Errorf("open local control: %w", err)
	}
	s.mu.Lock()
	s.withdraw = withdraw
	s.mu.Unlock()
	if !s.spawn(func() { s.accept(listener) }) {
		withdraw()
		return net.ErrClosed
	}
	s.spawn(func() { sweep(s.ctx, home) })
	return nil
}

// Client returns a client that is joined to s in memory.
func (s *Server) Client() *Client {
	return &Client{Process: s.process, dial: func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		if !s.spawn(func() { s.serve(far, nil) }) {
			return nil, ErrGone
		}
		return near, nil
	}}
}

// Close withdraws the server, cancels its requests and waits for them.
func (s *Server) Close() {
	s.mu.Lock()
	s.cancel()
	withdraw := s.withdraw
	s.withdraw = nil
	s.mu.Unlock()
	if withdraw != nil {
		withdraw()
	}
	s.tasks.Wait()
}

func (s *Server) spawn(task func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.tasks.Go(task)
	return true
}

func (s *Server) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err == nil {
			if !s.spawn(func() { s.serve(conn, s.admit(conn)) }) {
				conn.Close()
			}
			continue
		}
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(acceptPause):
		}
	}
}

func (s *Server) admit(conn net.Conn) error {
	pid, err := checkClient(conn)
	if err != nil {
		return protocol.Errorf(protocol.Forbidden, "%v.", err)
	}
	if s.config.Refuse != nil && s.config.Refuse(pid) {
		return protocol.Errorf(protocol.Forbidden,
			"a Holdfast process takes no controls from its own shells. Use a terminal of your own.")
	}
	return nil
}

// serve answers one request, with the refusal if there is one. Even then it
// reads the request, since closing on unread data can lose the answer.
func (s *Server) serve(conn net.Conn, refusal error) {
	defer conn.Close()
	hangUp := func() { conn.Close() }
	silence := time.AfterFunc(requestTimeout, hangUp)
	defer context.AfterFunc(s.ctx, func() { time.AfterFunc(farewellTimeout, hangUp) })()

	in := bufio.NewReader(conn)
	request, err := readRequest(in)
	silence.Stop()
	if err == nil {
		err = refusal
	}
	if err == nil {
		err = s.handle(request, in, dataWriter{conn})
	}
	_ = writeEnd(conn, err) // fails only if the caller has gone
}

func (s *Server) handle(request request, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	// The caller's hanging up is seen only by reading.
	input, relay := io.Pipe()
	defer input.Close()
	go func() {
		_, err := io.Copy(relay, in)
		relay.CloseWithError(err)
		cancel()
	}()

	if duplex := s.config.Duplexes[request.Name]; duplex != nil {
		return duplex(ctx, request.Args, input, out)
	}
	if stream := s.config.Streams[request.Name]; stream != nil {
		return stream(ctx, request.Args, out)
	}
	if control := s.config.Controls[request.Name]; control != nil {
		answer, err := control(ctx, request.Args)
		if err == nil {
			_, err = out.Write(answer)
		}
		return err
	}
	if request.Name == eventStream && s.config.Events != nil {
		return s.config.Events.stream(ctx, out)
	}
	return protocol.Errorf(protocol.InvalidArgument,
		"%s has no control %.40q. If Holdfast was upgraded, restart that process.", s.process, request.Name)
}

// None is the arguments or answer of a control that has none.
type None struct{}

// Typed makes a control from a function of decoded arguments.
func Typed[A, R any](serve func(context.Context, A) (R, error)) action.Control {
	return func(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
		args, err := Decode[A](raw)
		if err != nil {
			return nil, err
		}
		answer, err := serve(ctx, args)
		if err != nil {
			return nil, err
		}
		return protocol.Marshal(answer)
	}
}

// Decode reads a control's or stream's arguments. Absent ones give the zero value.
func Decode[A any](raw json.RawMessage) (A, error) {
	var args A
	// The decoder's own message may quote the arguments, which may be a secret.
	if len(raw) > 0 && json.Unmarshal(raw, &args) != nil {
		return args, protocol.Errorf(protocol.InvalidArgument, "the arguments are not a valid %T.", args)
	}
	return args, nil
}

// Message is an error's text for the owner, who has no use for its code.
func Message(err error) string {
	if coded, ok := errors.AsType[*protocol.Error](err); ok {
		return coded.Message
	}
	return err.Error()
}
