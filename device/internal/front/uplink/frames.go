package uplink

import (
	"context"
	"fmt"
	"io"
	"net/url"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

const (
	// largestBacklog is how much may wait to cross the link before replies are refused.
	largestBacklog = 64 << 20
	// smallReply is the size up to which a reply is never refused.
	smallReply = 64 << 10
)

// receive handles the relay's frames, in order, until the connection ends.
func (c *connection) receive() error {
	for {
		frame, err := c.conn.Receive(context.Background())
		if err != nil {
			return err
		}
		if frame.Epoch != c.epoch {
			return fmt.Errorf("the relay sent a frame for epoch %.40q to %s", frame.Epoch, c.epoch)
		}
		if err := c.handle(frame); err != nil {
			return err
		}
	}
}

func (c *connection) handle(frame link.Frame) error {
	operation := frame.Operation
	switch frame.Type {
	case link.TypeDispatch:
		return c.dispatch(operation)
	case link.TypeAsk:
		answer, err := c.link.journal.Ask(c.epoch, operation.ID, operation.Digest)
		if err != nil {
			return err
		}
		// On a slow link, each question would otherwise add a copy of a large result.
		if !c.conn.Sending(link.OperationLane(operation.ID)) {
			c.report(answer)
		}
	case link.TypeAck:
		c.link.journal.Acknowledge(operation.ID, operation.Digest)
	case link.TypeQuery:
		c.query(frame)
	case link.TypeCancel:
		c.cancel(frame.Request)
	case link.TypeControl:
		go c.control(frame)
	case link.TypeStream:
		go c.stream(frame)
	case link.TypeEvent:
		c.link.config.OnEvent(frame.Message)
	case link.TypeWelcome:
		c.link.setWelcome(frame.Welcome)
	case link.TypeRefusal:
		return &frame.Refusal
	default: // from a later release
	}
	return nil
}

func (c *connection) dispatch(operation protocol.Operation) error {
	l, epoch := c.link, c.epoch
	answer, start, err := l.journal.Begin(epoch, operation.ID, operation.Digest)
	if err != nil {
		return err
	}
	if !start {
		c.report(answer)
		return nil
	}
	if l.journal.Len() >= l.config.EpochOperations {
		c.drain()
	}
	id, digest := operation.ID, operation.Digest
	l.config.Executor.Submit(c.work, operation, func(outcome protocol.Outcome) {
		l.deliver(epoch, journal.Report{ID: id, Digest: digest, Outcome: outcome})
	})
	return nil
}

func (c *connection) query(frame link.Frame) {
	if !c.link.config.Executor.Repeatable(frame.Operation.Action) {
		c.reply(frame, protocol.Failure(protocol.Errorf(protocol.Forbidden, "%s is an effect, so it needs an operationId and an epoch.", frame.Operation.Action)))
		return
	}
	ctx, cancel := context.WithCancel(c.life)
	// One with an id is an effect that the relay could not record. Like any
	// other, it goes on when its caller has left.
	if frame.Operation.ID == uuid.Nil {
		c.queries.Store(frame.Request, cancel)
	}
	c.link.config.Executor.Submit(ctx, frame.Operation, func(outcome protocol.Outcome) {
		if ctx.Err() == nil {
			c.reply(frame, outcome)
		}
		if outcome.Status.Final() {
			c.queries.Delete(frame.Request)
			cancel()
		}
	})
}

// cancel ends a query that nobody waits for, and frees the link of its reply.
func (c *connection) cancel(request string) {
	if cancel, running := c.queries.LoadAndDelete(request); running {
		cancel.(context.CancelFunc)()
	}
	c.conn.Withdraw(link.RequestLane(request))
}

func (c *connection) reply(to link.Frame, outcome protocol.Outcome) {
	if size, backlog := outcome.Result.Size(), c.conn.Backlog(); size > smallReply && backlog+size > largestBacklog {
		outcome.Result, outcome.Error = nil, protocol.Errorf(protocol.Capacity,
			"%d MiB of earlier results are still on their way from the device. Ask again when they have arrived, or ask for less.", backlog>>20)
	}
	c.send(link.Frame{Type: link.TypeReply, Request: to.Request, Outcome: outcome}, link.RequestLane(to.Request))
}

func (c *connection) control(frame link.Frame) {
	serve := c.link.config.Controls[frame.Message.Name]
	if serve == nil {
		c.reply(frame, protocol.Failure(unsupported(frame.Message)))
		return
	}
	data, err := serve(c.life, frame.Message.Data)
	if err != nil {
		c.reply(frame, protocol.Failure(err))
		return
	}
	c.reply(frame, protocol.Outcome{Status: protocol.StatusDone, Result: &protocol.Result{Data: data}})
}

// stream dials a second socket, so that bulk data never queues ahead of Ctrl-C.
func (c *connection) stream(frame link.Frame) {
	dialling, cancel := context.WithTimeout(c.life, link.HandshakeTimeout)
	socket, err := c.link.config.Relay.dial(dialling, "?"+url.Values{link.StreamParameter: {frame.Request}}.Encode())
	cancel()
	if err != nil {
		return // the relay tells its caller that no stream came
	}
	c.conn.WriteStream(c.life, socket, func(ctx context.Context, out io.Writer) error {
		serve := c.link.config.Streams[frame.Message.Name]
		if serve == nil {
			return unsupported(frame.Message)
		}
		return serve(ctx, frame.Message.Data, out)
	})
}

func unsupported(message link.Message) error {
	return protocol.Errorf(protocol.InvalidArgument, "this device does not offer %.40q. Upgrade Holdfast on it.", message.Name)
}
