package uplink

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

// farewellTimeout is how long a device that is stopping waits for the relay to
// commit its last results.
const farewellTimeout = 2 * time.Second

var errNoPong = errors.New("the relay stopped answering pings")

// connection is one WebSocket, in one epoch.
type connection struct {
	link  *Link
	conn  *link.Conn
	epoch protocol.Epoch
	// life ends with the connection, and with it the queries and streams that
	// came on it. Operations belong to work, which lasts as long as the epoch.
	life     context.Context
	work     work
	draining sync.Once

	queries sync.Map // request → context.CancelFunc, until it is answered or cancelled

	announcing sync.Mutex
	announced  link.Announcement
}

// connect serves one connection from dialling to its end, which err explains.
func (l *Link) connect(ctx context.Context, work work) (welcomed bool, err error) {
	c := &connection{link: l, epoch: l.journal.Epoch(), work: work}
	c.announced = l.config.Describe()
	var welcome link.Welcome
	if c.conn, welcome, err = l.config.Relay.greet(ctx, link.Frame{Epoch: c.epoch, Announcement: &c.announced}); err != nil {
		return false, err
	}
	defer c.conn.Close()
	// The connection outlives ctx by the time it takes to say farewell.
	life, end := context.WithCancelCause(context.Background())
	defer end(nil)
	c.life = life
	context.AfterFunc(life, c.conn.Close)
	defer context.AfterFunc(ctx, func() {
		c.drain()
		time.AfterFunc(farewellTimeout, func() { end(nil) })
	})()

	l.journal.Recall() // only now, since another process may have had the link until this one took it
	l.setWelcome(welcome)
	l.setCurrent(c)
	defer l.setCurrent(nil)
	l.config.Events.Publish(control.Event{Kind: control.KindLink, Text: fmt.Sprintf("connected to %s as %s", l.config.Relay.URL, welcome.DeviceID)})
	for _, report := range l.journal.Unacknowledged() {
		c.report(report)
	}
	go link.KeepAlive(life, c.conn.Ping, func() { end(errNoPong) })
	go c.announceChanges()

	err = c.receive()
	if errors.Is(context.Cause(life), errNoPong) {
		err = errNoPong
	}
	return true, cause(err)
}

func (l *Link) setCurrent(c *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = c
}

func (l *Link) setWelcome(welcome link.Welcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.welcome = welcome
}

func (c *connection) send(frame link.Frame, lanes ...link.Lane) {
	frame.Epoch = c.epoch
	c.conn.Send(frame, lanes...)
}

// report does not block. An operation's reports arrive in order.
func (c *connection) report(report journal.Report) {
	operation := protocol.Operation{ID: report.ID, Digest: report.Digest}
	c.send(link.Frame{Type: link.TypeReport, Operation: operation, Outcome: report.Outcome}, link.OperationLane(report.ID))
}

// drain asks the relay to admit no more, and to retire the epoch once what is
// open has been reported. Whatever is still open after a call's time is cut short.
func (c *connection) drain() {
	c.draining.Do(func() {
		c.send(link.Frame{Type: link.TypeDrain})
		cutOff := time.AfterFunc(protocol.CallTimeout, c.work.drop)
		context.AfterFunc(c.life, func() { cutOff.Stop() })
	})
}

func (c *connection) announceChanges() {
	for {
		select {
		case <-c.link.wake:
			c.announce()
		case <-c.life.Done():
			return
		}
	}
}

func (c *connection) announce() {
	c.announcing.Lock()
	defer c.announcing.Unlock()
	if !c.link.stale.Swap(false) {
		return
	}
	if now := c.link.config.Describe(); !reflect.DeepEqual(now, c.announced) {
		c.announced = now
		c.send(link.Frame{Type: link.TypeAnnounce, Announcement: &now})
	}
}
