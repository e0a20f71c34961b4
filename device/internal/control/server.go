// Package control is the owner's local API to a running Holdfast process.
//
// Several processes share one home: the device, and a stdio server for each
// client. Each has a [Server] on a Unix socket or named pipe of its own, and
// leaves an entry in the home by which [List] finds it. Both ends check the
// other's user, and a server refuses its own shells. The process's visible
// console is a [Client] like any other, joined in memory.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/localrpc"
)

// The controls of a process itself. None takes arguments.
const (
	// Reload reads the configuration again and answers with a Reloaded.
	Reload = "reload"
	// Quit starts the process's shutdown and answers at once.
	Quit = "quit"
	// Restart has a process that serves a relay start afresh, keeping its shells.
	Restart = "restart"
)

// Reloaded is the answer to Reload.
type Reloaded struct {
	// Summary is one line for the owner, such as the profiles now on offer.
	Summary string `json:"summary"`
}

// Duplex is a stream that also reads from its caller. Reads of in fail once the
// caller has gone or the Duplex has returned.
type Duplex func(ctx context.Context, args json.RawMessage, in io.Reader, out io.Writer) error

// Config is what a Server serves. The maps share one space of names, and must
// not change afterwards.
type Config struct {
	// Role is the command that this process runs: device, up, mcp or holder.
	Role     string
	Controls map[string]action.Control
	Streams  map[string]action.Stream
	Duplexes map[string]Duplex
	// Handlers are for requests that are none of those.
	Handlers map[string]localrpc.Handler
	Events   *Feed
	// Refuse reports whether a process belongs to one of this process's shells.
	Refuse func(pid int) bool
	// AskHolder does the same for shells that another process holds. If it fails,
	// the caller is refused with its error.
	AskHolder func(pid int) (bool, error)
	// Panicked is given the report of a request that panicked. If it is nil, Events is.
	Panicked func(report string)
}

// Server answers the owner's requests.
type Server struct {
	config  Config
	process Process
	rpc     *localrpc.Server

	// Set by Listen.
	withdraw func()
	sweeping sync.WaitGroup
}

// NewServer makes a server that only its own Client reaches until Listen.
func NewServer(config Config) *Server {
	s := &Server{config: config, withdraw: func() {}}
	s.process = Process{PID: os.Getpid(), Role: config.Role, Version: build.Version(), Started: time.Now()}
	s.rpc = localrpc.NewServer(s.handle, s.admit)
	return s
}

// Listen opens the server to the user's other processes that share home. Call
// it once, before Close. If it fails, the server's own Client still works.
func (s *Server) Listen(home string) error {
	listener, withdraw, err := register(home, s.process)
	if err != nil {
		return fmt.Errorf("open local control: %w", err)
	}
	s.withdraw = withdraw
	s.rpc.Serve(listener)
	s.sweeping.Go(func() { removeDeadEntries(context.Background(), home) })
	return nil
}

// Client returns a client that is joined to s in memory.
func (s *Server) Client() *Client {
	return &Client{Process: s.process, rpc: localrpc.NewClient(s.rpc.Dial, 0)}
}

// Close withdraws the server, cancels its requests and waits for them.
func (s *Server) Close() {
	s.withdraw()
	s.rpc.Close()
	s.sweeping.Wait()
}

func (s *Server) admit(conn net.Conn) error {
	pid, err := localrpc.CheckClient(conn)
	if err != nil {
		return protocol.Errorf(protocol.Forbidden, "%v.", err)
	}
	own := s.config.Refuse != nil && s.config.Refuse(pid)
	if s.config.AskHolder != nil && !own {
		if own, err = s.config.AskHolder(pid); err != nil {
			return protocol.Errorf(protocol.Forbidden, "%s", Message(err))
		}
	}
	if own {
		return protocol.Errorf(protocol.Forbidden,
			"a Holdfast process takes no controls from its own shells. Use a terminal of your own.")
	}
	return nil
}

// contain reports a panic, which net/http would hide. It fails the request, so that
// its caller does not take the process for gone and ask again. Only the caller of
// a Handler is hung up on, since an error would tell it that nothing was done.
func (s *Server) contain(name string, err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	report := fmt.Sprintf("the request %s panicked: %v\n%s", name, cause, debug.Stack())
	if s.config.Panicked != nil {
		s.config.Panicked(report)
	} else if s.config.Events != nil {
		s.config.Events.Warn("%s", report)
	}
	if s.config.Handlers[name] != nil {
		panic(http.ErrAbortHandler)
	}
	*err = protocol.Errorf(protocol.Internal, "%s hit a fault in Holdfast. The device's console or log has the details.", s.process)
}

func (s *Server) handle(ctx context.Context, request localrpc.Request) (_ []byte, err error) {
	defer s.contain(request.Name, &err)
	if handler := s.config.Handlers[request.Name]; handler != nil {
		return handler(ctx, request)
	}
	if duplex := s.config.Duplexes[request.Name]; duplex != nil {
		return nil, duplex(ctx, request.Args, request.In, request.Out)
	}
	if stream := s.config.Streams[request.Name]; stream != nil {
		return nil, stream(ctx, request.Args, request.Out)
	}
	if control := s.config.Controls[request.Name]; control != nil {
		return control(ctx, request.Args)
	}
	if request.Name == eventStream && s.config.Events != nil {
		return nil, s.config.Events.stream(ctx, request.Out)
	}
	return nil, protocol.Errorf(protocol.InvalidArgument,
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
