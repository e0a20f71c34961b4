package detached

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/localrpc"
	"github.com/holdfast/holdfast/protocol/owner"
)

// idleConnections are kept for starts, and as many for other calls, since each
// input is inspected first. They are enough for a crowd of callers: a new one is
// slow, because the holder checks its process against every session.
const idleConnections = 64

// connection is one attachment to a holder's process.
type connection struct {
	client  *control.Client
	starts  *localrpc.Repeater
	id      string
	serial  atomic.Uint64
	modes   map[string]owner.Mode
	stream  *control.Conn
	notices *json.Decoder
	// users counts the requests under way. The connection is closed only after them.
	users sync.WaitGroup
}

// attach connects to a holder, and returns the first of its events.
func attach(ctx context.Context, process control.Process, device bool) (c *connection, snapshot holder.Event, err error) {
	client := process.Client(idleConnections)
	c = &connection{client: client, starts: client.Repeater(callStart, idleConnections), id: rand.Text()}
	lasting, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, hangUp)()
	hello := attachment{Version: version, Build: build.String(), Client: c.id, Device: device, Env: os.Environ()}
	if c.stream, err = control.Open(lasting, c.client, callAttach, hello); err != nil {
		return nil, snapshot, err
	}
	c.notices = json.NewDecoder(c.stream)
	var answer welcome
	var first notice
	if err = c.notices.Decode(&answer); err == nil && answer.Version > version {
		err = fmt.Errorf("the shells are held by a later release of Holdfast (process %d). Upgrade this copy, or end them with `holdfast stop`", process.PID)
	}
	for err == nil && first.Event.Kind != holder.EventSnapshot {
		if err = c.notices.Decode(&first); first.Retiring {
			err = errRetiring
		}
	}
	if err != nil {
		c.close()
		return nil, snapshot, err
	}
	c.modes = answer.Modes
	return c, first.Event, nil
}

func (c *connection) close() {
	c.stream.Close()
	c.starts.Close()
	c.client.Close()
}

// notDone reports whether an error is proof that the holder did not act.
func notDone(err error) bool {
	_, unsent := errors.AsType[localrpc.DialError](err)
	_, refused := errors.AsType[*protocol.Error](err)
	return unsent || refused
}

// holderLeft reports whether an error means that the holder has exited or is about to.
func holderLeft(err error) bool {
	refusal, refused := errors.AsType[*protocol.Error](err)
	return refused && refusal.Code == codeRetiring || errors.Is(err, control.ErrGone) || errors.Is(err, io.EOF)
}

func (c *connection) Configure(ctx context.Context, config holder.Config) error {
	_, err := control.Call[control.None](ctx, c.client, callConfigure, configuration{Client: c.id, Config: config})
	return err
}

func (c *connection) Inspect(ctx context.Context, request holder.Request) (holder.Inspection, error) {
	return control.Call[holder.Inspection](ctx, c.client, callInspect, request)
}

func (c *connection) List(ctx context.Context, caller holder.CallerID) (owner.Listing, error) {
	return control.Call[owner.Listing](ctx, c.client, callList, caller)
}

func (c *connection) Control(ctx context.Context, name string, args json.RawMessage) (json.RawMessage, error) {
	return control.Call[json.RawMessage](ctx, c.client, callControl, forwarded{Name: name, Args: args})
}

func (c *connection) Stream(ctx context.Context, name string, args json.RawMessage, in io.Reader, out io.Writer) error {
	stream, err := control.Open(ctx, c.client, callStream, forwarded{Name: name, Args: args})
	if err != nil {
		return err
	}
	defer stream.Close()
	if in != nil {
		go func() { _, _ = io.Copy(stream, in) }() // when in fails, ctx ends too
	}
	_, err = io.Copy(out, stream)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

const (
	// cancelTimeout bounds the wait for the reply to a start that was cancelled.
	cancelTimeout = 2 * time.Second
	// lateness is how long after its deadline a start may still begin, and how
	// long after that its reply may take.
	lateness = 5 * time.Second
)

// errMayHaveRun is the outcome of a start whose answer never came.
var errMayHaveRun = protocol.Errorf(protocol.SessionExited, "the process that holds the shells was killed or stopped answering during this call, "+
	"so it may have taken effect. Look at what it would have changed before sending it again.")

// Start gives an error only if nothing was done.
func (c *connection) Start(ctx context.Context, request holder.Request) (holder.Started, holder.Wait, error) {
	id := startID{Client: c.id, Serial: c.serial.Add(1)}
	expires := time.Now().Add(max(time.Until(request.Deadline), 0) + lateness) // it may have used up its time in a queue
	// The request outlasts ctx, since a wait that is cut short still has a reply.
	sending, hangUp := context.WithDeadline(context.WithoutCancel(ctx), expires.Add(lateness))
	cancelWhenDone := func(ctx context.Context) (stop func() bool) {
		return context.AfterFunc(ctx, func() {
			time.AfterFunc(cancelTimeout, hangUp)
			_, _ = control.Call[bool](sending, c.client, callCancel, id) // otherwise the hang-up ends it
		})
	}
	defer cancelWhenDone(ctx)()
	exchange, err := localrpc.Repeat(sending, c.starts, start{ID: id, Request: request, Expires: expires})
	var answer progress
	next := func() error {
		line, err := exchange.Next()
		if err != nil {
			return err
		}
		return protocol.Unmarshal(line, &answer)
	}
	finish := hangUp
	if err == nil {
		err = next()
		finish = func() {
			exchange.Close()
			hangUp()
		}
	}
	switch {
	case err != nil && notDone(err):
		finish()
		return holder.Started{}, nil, err
	case err != nil || answer.Started == nil:
		finish()
		return holder.Started{}, func(context.Context) (holder.Reply, error) { return holder.Reply{}, errMayHaveRun }, nil
	case answer.Started.Refusal != nil:
		finish()
		return *answer.Started, nil, nil
	}
	return *answer.Started, func(ctx context.Context) (holder.Reply, error) {
		defer finish()
		if answer.Reply == nil {
			defer cancelWhenDone(ctx)()
			if next() != nil || answer.Reply == nil {
				return holder.Reply{}, errMayHaveRun
			}
		}
		if answer.Error != nil {
			return *answer.Reply, answer.Error
		}
		return *answer.Reply, nil
	}, nil
}
