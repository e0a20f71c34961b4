package detached

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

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
	_, err := use(ctx, c, func(shells backend) (control.None, error) { return control.None{}, shells.Configure(ctx, config) })
	if err != nil && c.beginChange(c.life) == nil {
		c.config = before
		c.endChange()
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
	if _, attached := shells.(*connection); attached {
		release() // a stream has its own socket, and must not keep a retiring holder
	} else {
		defer release()
	}
	return shells.Stream(ctx, name, args, in, out)
}

// OwnsProcess reports whether a process belongs to any session. If the holder
// does not answer, it has to assume so.
func (c *Client) OwnsProcess(pid int) bool {
	ctx, cancel := context.WithTimeout(c.life, attachTimeout)
	defer cancel()
	c.mu.Lock()
	current, local := c.current, c.local
	c.mu.Unlock()
	if current == nil {
		return local != nil && local.OwnsProcess(pid)
	}
	owns, err := control.Call[bool](ctx, current.client, callOwns, pid)
	return owns || err != nil && !holderLeft(err)
}

// Modes returns the approval modes that the holder was given before this Client
// attached, or nil if there is no holder.
func (c *Client) Modes(ctx context.Context) (map[string]owner.Mode, error) {
	for _, process := range control.Holders(c.options.Home) {
		probe, _, err := attach(ctx, process, false)
		if err == nil {
			probe.close()
			return probe.modes, nil
		}
		if !holderLeft(err) {
			return nil, err
		}
	}
	return nil, nil
}

// Fate is what becomes of the shells when a Client closes.
type Fate int

// The fates.
const (
	// Keep leaves them for the next client.
	Keep Fate = iota
	// EndUnlessShared ends them unless another device is attached.
	EndUnlessShared
	// End ends them.
	End
)

// Close detaches, once the requests under way have their answers. If the shells
// end, it returns when they and the holder are gone.
func (c *Client) Close(ctx context.Context, fate Fate) (err error) {
	c.stop()
	if err := c.beginChange(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	current, closeLocal := c.current, c.closeLocal
	c.current = nil
	c.mu.Unlock()
	c.endChange()
	if closeLocal != nil {
		return closeLocal(ctx)
	}
	if current != nil {
		if fate != Keep {
			err = endHolder(ctx, c.options.Home, current.client, endRequest{Client: current.id, UnlessShared: fate == EndUnlessShared})
		}
		current.users.Wait()
		current.close()
	}
	c.watching.Wait()
	return err
}

// EndShells ends the shells of a home's holder, if it has one, and waits until it has exited.
func EndShells(ctx context.Context, home string, fate Fate) (err error) {
	for _, process := range control.Holders(home) {
		err = errors.Join(err, endHolder(ctx, home, process.Client(0), endRequest{UnlessShared: fate == EndUnlessShared}))
	}
	return err
}

func endHolder(ctx context.Context, home string, client *control.Client, request endRequest) error {
	ended, err := control.Call[bool](ctx, client, callEnd, request)
	if holderLeft(err) {
		return nil
	}
	if !ended && err == nil {
		return nil
	}
	// The lock is free once the process is gone, unless another has taken it.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if lock, lockErr := homeLock(home); lockErr == nil {
		_, _ = lock.TryLockContext(ctx, lockPause)
		_ = lock.Close()
	}
	return err
}
