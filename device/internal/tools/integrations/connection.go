package integrations

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/tools/integrations/internal/child"
	"github.com/holdfast/holdfast/protocol/build"
)

// handshakeVersion is the last MCP version that opens with "initialize". Many
// servers exit or stay silent if anything else comes first.
const handshakeVersion = "2025-11-25"

// connection is one run of a server: its process, if any, and its MCP session.
type connection struct {
	ctx    context.Context // ends with the connection; its cause says why
	cancel context.CancelCauseFunc
	ready  chan struct{} // closed once session is set, or ctx has ended
	gone   chan struct{} // closed once its processes have ended

	session *mcp.ClientSession

	mu           sync.Mutex
	began, ended time.Time // began stays zero if it never got ready
	exitDetails  string    // how the process exited, and the end of its stderr
}

func newConnection() *connection {
	c := &connection{ready: make(chan struct{}), gone: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// run owns the connection from start to clean-up.
func (c *connection) run(settings config.Integration, startLimit time.Duration, predecessor *connection, delay time.Duration) {
	defer close(c.gone)
	backOff := time.After(delay)
	if predecessor != nil {
		<-predecessor.gone
	}
	select {
	case <-backOff:
	case <-c.ctx.Done():
	}
	timeout := time.AfterFunc(startLimit, func() { c.fail(fmt.Errorf("it did not start within %s", startLimit)) })
	process, err := c.open(settings, handshakeVersion)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && c.ctx.Err() == nil &&
		(refusal.Code == jsonrpc.CodeMethodNotFound || refusal.Code == mcp.CodeUnsupportedProtocolVersion) {
		c.finish(process)
		process, err = c.open(settings, "")
	}
	timeout.Stop()
	if err != nil {
		c.fail(err)
	} else {
		go c.watch(process)
	}
	close(c.ready)
	<-c.ctx.Done()
	c.finish(process)
	if c.session != nil {
		go c.session.Close() // a remote server may be slow to answer
	}
}

func (c *connection) open(settings config.Integration, version string) (process *child.Process, err error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	var transport mcp.Transport
	if settings.URL != "" {
		transport = httpTransport(c.ctx, settings)
	} else {
		if process, err = startProgram(settings); err != nil {
			return nil, err
		}
		transport = stdioTransport(process, c.fail)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "holdfast", Version: build.Version()}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{},
		// With this on, the SDK would send a call again by itself, and a call must
		// be sent at most once.
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	c.session, err = within(c.ctx, func() (*mcp.ClientSession, error) {
		return client.Connect(c.ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	})
	return process, err
}

// watch ends the connection when its session or its process does.
func (c *connection) watch(process *child.Process) {
	c.mu.Lock()
	c.began = time.Now()
	c.mu.Unlock()
	if process != nil {
		go func() {
			<-process.Exited()
			// The server's last answer may still be in the pipe. Wait a second for
			// it, and not for the end of the pipe, which a child process can keep
			// open.
			time.AfterFunc(time.Second, func() { c.fail(errClosed) })
		}()
	}
	if err := c.session.Wait(); err != nil {
		c.fail(err)
	}
	c.fail(errClosed)
}

var errClosed = errors.New("it closed the connection")

func (c *connection) finish(process *child.Process) {
	if process == nil {
		return
	}
	process.End()
	var details string
	select {
	case <-process.Exited():
		details = " (" + process.Status() + ")"
	default:
	}
	if stderr := process.Stderr(); stderr != "" {
		details += "; its stderr ended:\n" + stderr + "\n"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.exitDetails = details
}

// fail ends the connection. Only the first cause counts.
func (c *connection) fail(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended.IsZero() {
		c.ended = time.Now()
	}
	c.cancel(cause)
}

// span returns when an ended connection was in service.
func (c *connection) span() (began, ended time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.began.IsZero() {
		return c.ended, c.ended
	}
	return c.began, c.ended
}

// explain waits for an ended connection's clean-up, and gives the reason.
func (c *connection) explain() string {
	<-c.gone
	return c.reason()
}

func (c *connection) reason() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return context.Cause(c.ctx).Error() + c.exitDetails
}

func (c *connection) offers() mcp.ServerCapabilities {
	if offers := c.session.InitializeResult().Capabilities; offers != nil {
		return *offers
	}
	return mcp.ServerCapabilities{}
}
