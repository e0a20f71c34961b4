package detached

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/localrpc"
	"github.com/holdfast/holdfast/protocol/owner"
)

const (
	// shutdownTimeout bounds the wait for shells to end.
	shutdownTimeout = 10 * time.Second
	// lockTimeout outlasts a client that is answering from the home's files.
	lockTimeout = time.Second
	lockPause   = 5 * time.Millisecond
)

// ErrRunning means that the home already has a holder.
var ErrRunning = errors.New("this home's holder is already running")

// Options say how to serve.
type Options struct {
	Home string
	Open Open
	// Ready is called once clients can attach.
	Ready func()
	// Timeouts, if set, replace the usual ones.
	Timeouts *Timeouts
}

type server struct {
	home     string
	shells   *holder.Holder
	timeouts Timeouts
	// endShells ends them once, and returns when they are gone.
	endShells func() error
	exit      context.CancelFunc

	// opening is held for reading by a start that may open a shell, and for
	// writing to change whose configuration and environment those get.
	opening sync.RWMutex
	applied string // under opening: the digest of those

	// Used only by timeToLive.
	wasLive bool      // a shell was alive at the latest look
	liveAt  time.Time // no shell has been alive since

	mu       sync.Mutex
	clients  map[string]*attached
	starts   map[startID]context.CancelFunc
	modes    map[string]owner.Mode
	outdated bool      // the latest device to attach is another build
	retiring bool      // no start or attachment is taken any more
	activeAt time.Time // of the latest start, attachment or detachment
	review   chan struct{}
}

// Serve is the holder's process. It returns, with every shell ended, when ctx
// ends or the holder is no longer needed. It keeps the home's lock, which the
// end of the process releases.
func Serve(ctx context.Context, options Options) error {
	lock, err := homeLock(options.Home)
	if err != nil {
		return err
	}
	waiting, stopWaiting := context.WithTimeout(ctx, lockTimeout)
	defer stopWaiting()
	if _, err := lock.TryLockContext(waiting, lockPause); errors.Is(err, context.DeadlineExceeded) {
		return ErrRunning
	} else if err != nil {
		return err
	}
	heldLock = lock

	shells, closeShells, err := options.Open()
	if err != nil {
		return err
	}
	s := &server{
		home: options.Home, shells: shells, timeouts: usualTimeouts, clients: map[string]*attached{}, starts: map[startID]context.CancelFunc{},
		activeAt: time.Now(), review: make(chan struct{}, 1),
	}
	if options.Timeouts != nil {
		s.timeouts = *options.Timeouts
	}
	ctx, s.exit = context.WithCancel(ctx)
	defer s.exit()
	s.endShells = sync.OnceValue(func() error {
		s.retire()
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		return closeShells(ctx)
	})
	listener := control.NewServer(s.requests())
	defer listener.Close()
	if err := listener.Listen(options.Home); err != nil {
		return errors.Join(err, s.endShells())
	}
	options.Ready()
	s.awaitLastUse(ctx)
	return s.endShells()
}

func (s *server) requests() control.Config {
	return control.Config{
		Role: control.RoleHolder, Refuse: s.shells.OwnsProcess, Panicked: s.recordPanic,
		Handlers: map[string]localrpc.Handler{callStart: s.start},
		Streams:  map[string]action.Stream{callAttach: s.attach},
		Duplexes: map[string]control.Duplex{callStream: s.stream},
		Controls: map[string]action.Control{
			callConfigure: control.Typed(s.configure),
			callCancel:    control.Typed(s.cancel),
			callInspect:   control.Typed(s.shells.Inspect),
			callList:      control.Typed(s.shells.List),
			callEnd:       control.Typed(s.end),
			callOwns:      control.Typed(func(_ context.Context, pid int) (bool, error) { return s.shells.OwnsProcess(pid), nil }),
			callControl: control.Typed(func(ctx context.Context, call forwarded) (json.RawMessage, error) {
				defer clear(call.Args) // they may hold a password
				return s.shells.Control(ctx, call.Name, call.Args)
			}),
			owner.ControlSessions: func(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
				return s.shells.Control(ctx, owner.ControlSessions, args)
			},
			control.Quit: control.Typed(func(ctx context.Context, _ control.None) (bool, error) { return s.end(ctx, endRequest{}) }),
		},
	}
}

func (s *server) stream(ctx context.Context, args json.RawMessage, in io.Reader, out io.Writer) error {
	call, err := control.Decode[forwarded](args)
	if err != nil {
		return err
	}
	return s.shells.Stream(ctx, call.Name, call.Args, in, out)
}

// end answers once the shells are gone.
func (s *server) end(_ context.Context, request endRequest) (ended bool, err error) {
	if request.UnlessShared && s.hasDeviceBesides(request.Client) {
		return false, nil
	}
	defer s.exit()
	return true, s.endShells()
}

func (s *server) hasDeviceBesides(client string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, other := range s.clients {
		if id != client && other.Device {
			return true
		}
	}
	return false
}
