package detached

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/owner"
)

// ClientOptions say how a Client reaches its home's holder.
type ClientOptions struct {
	Home string
	// Open makes a Holder in this process, for the times when there is no other.
	Open Open
	// Command starts a process that calls Serve, and then Announce.
	Command []string
	// Device says that this process serves a relay.
	Device bool
}

// Client is the holder.Shells of a home's holder process.
type Client struct {
	options  ClientOptions
	life     context.Context // ends at Close
	stop     context.CancelFunc
	watching sync.WaitGroup

	// changing has one token. Its owner may change how the shells are reached, or
	// use the home's files in place of a holder.
	changing chan struct{}
	config   holder.Config // under changing

	mu         sync.Mutex
	current    *connection    // nil while not attached
	lastID     string         // of the latest attachment, whose end the holder may not have seen yet
	local      *holder.Holder // set for good if no holder's process could be started
	closeLocal func(context.Context) error

	watchHome   sync.Once
	publishing  sync.Mutex
	subscribers []*func(holder.Event)
	directory   holder.Directory // as the events so far describe it
	snapshot    *holder.Event    // the latest event, if that was a snapshot
}

var _ holder.Shells = (*Client)(nil)

// backend is a connection, or a Holder in this process.
type backend interface {
	Configure(ctx context.Context, config holder.Config) error
	Start(ctx context.Context, request holder.Request) (holder.Started, holder.Wait, error)
	Inspect(ctx context.Context, request holder.Request) (holder.Inspection, error)
	List(ctx context.Context, caller holder.CallerID) (owner.Listing, error)
	Control(ctx context.Context, name string, args json.RawMessage) (json.RawMessage, error)
	Stream(ctx context.Context, name string, args json.RawMessage, in io.Reader, out io.Writer) error
}

// NewClient returns a Client that attaches at its first use.
func NewClient(options ClientOptions) *Client {
	c := &Client{options: options, changing: make(chan struct{}, 1)}
	c.life, c.stop = context.WithCancel(context.Background())
	return c
}

// use calls do on the shells, and again if the holder exits before it answers.
// So do must be safe to repeat.
func use[R any](ctx context.Context, c *Client, do func(backend) (R, error)) (answer R, err error) {
	for {
		shells, release, err := c.acquire(ctx, false)
		if err != nil {
			return answer, err
		}
		answer, err = do(shells)
		release()
		if !c.dropIfLeft(shells, err) {
			return answer, err
		}
	}
}

// Configure implements holder.Shells.
func (c *Client) Configure(ctx context.Context, config holder.Config) error {
	if err := c.beginChange(ctx); err != nil {
		return err
	}
	before := c.config
	c.config = config
	c.endChange()
	var silent *connection
	_, err := use(ctx, c, func(shells backend) (control.None, error) {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		err := shells.Configure(ctx, config)
		if current, attached := shells.(*connection); attached && isSilence(err) {
			silent, err = current, errSilent(current.client.Process)
		}
		return control.None{}, err
	})
	if err != nil && c.beginChange(c.life) == nil {
		c.config = before
		c.endChange()
	}
	if silent != nil {
		// It may yet take the new configuration. The next attachment gives it the old one.
		silent.stream.Close()
		c.drop(silent)
	}
	return err
}

// Start implements holder.Shells. A request that may open a shell starts the holder.
func (c *Client) Start(ctx context.Context, request holder.Request) (holder.Started, holder.Wait, error) {
	for {
		shells, release, err := c.acquire(ctx, mayOpen(request))
		if err != nil {
			return holder.Started{}, nil, err
		}
		started, wait, err := shells.Start(ctx, request)
		if wait != nil {
			return started, func(ctx context.Context) (holder.Reply, error) {
				defer release()
				return wait(ctx)
			}, nil
		}
		release()
		if !c.dropIfLeft(shells, err) { // an error from Start means that nothing was done
			return started, nil, err
		}
	}
}

// Inspect implements holder.Shells.
func (c *Client) Inspect(ctx context.Context, request holder.Request) (holder.Inspection, error) {
	return use(ctx, c, func(shells backend) (holder.Inspection, error) { return shells.Inspect(ctx, request) })
}

// List implements holder.Shells.
func (c *Client) List(ctx context.Context, caller holder.CallerID) (owner.Listing, error) {
	return use(ctx, c, func(shells backend) (owner.Listing, error) { return shells.List(ctx, caller) })
}

// Control implements holder.Shells. A control names a session by its id or by a
// token, which the next holder does not have, so none takes effect twice.
func (c *Client) Control(ctx context.Context, name string, args json.RawMessage) (json.RawMessage, error) {
	return use(ctx, c, func(shells backend) (json.RawMessage, error) { return shells.Control(ctx, name, args) })
}

// Stream implements holder.Shells.
func (c *Client) Stream(ctx context.Context, name string, args json.RawMessage, in io.Reader, out io.Writer) error {
	shells, release, err := c.acquire(ctx, false)
	if err != nil {
		return err
	}
	// A stream may last for days, so it must keep neither a retiring holder nor the
	// home's lock. It has a socket of its own, or else only reads a job's log.
	release()
	return shells.Stream(ctx, name, args, in, out)
}

// OwnsProcess reports whether a process belongs to any session.
func (c *Client) OwnsProcess(pid int) (bool, error) {
	c.mu.Lock()
	current, local := c.current, c.local
	c.mu.Unlock()
	if local != nil && local.OwnsProcess(pid) {
		return true, nil
	}
	if current != nil {
		return ownsProcess(c.life, current.client, pid)
	}
	for _, process := range control.Holders(c.options.Home) { // one that another client has started
		if owns, err := ownsProcess(c.life, process.Client(0), pid); owns || err != nil {
			return owns, err
		}
	}
	return false, nil
}

// HasOwnShells reports whether any shell would end with this process, because no
// holder could be started.
func (c *Client) HasOwnShells() bool {
	c.mu.Lock()
	local := c.local
	c.mu.Unlock()
	return local != nil && hasLiveShell(c.life, local)
}

// Modes returns the approval modes that the holder was given before this Client
// attached, or nil if there is no holder.
func (c *Client) Modes(ctx context.Context) (map[string]owner.Mode, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for _, process := range control.Holders(c.options.Home) {
		switch probe, _, err := attach(ctx, process, false); {
		case err == nil:
			probe.close()
			return probe.modes, nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return nil, errSilent(process)
		case !holderLeft(err):
			return nil, err
		}
	}
	return nil, nil
}
