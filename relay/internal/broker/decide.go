package broker

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

const (
	// DecisionLife is the longest that a decision may take to reach its device.
	DecisionLife = 8 * time.Second
	// replyGrace is how long after a decision's deadline its answer may still arrive.
	replyGrace = 2 * time.Second
	// clockLife is how long a reading of a device's clock serves for keystrokes.
	clockLife = 30 * time.Second
)

// The ways in which a decision can fail to be answered. After either, it can no
// longer take effect.
var (
	ErrNotDelivered = errors.New("the machine is offline or did not answer in time, so nothing was done")
	ErrUnconfirmed  = errors.New("the machine did not confirm this in time. It cannot take effect any more, but may have done so just before")
)

// Decision is a control that must not take effect late.
type Decision struct {
	// Validity is by the relay's clock.
	Validity protocol.Validity
	// Message builds the control, with the validity by the device's clock.
	Message func(protocol.Validity) (link.Message, error)
	// Keystrokes saves a round trip, by using a recent reading of that clock.
	Keystrokes bool
}

// clockReading is how far a device's clock is ahead of the relay's, at least.
type clockReading struct {
	offset  time.Duration
	takenAt time.Time
}

// Decide is Control for a Decision. It does not report a lack of answer until
// the decision's deadline has passed.
func (b *Broker) Decide(ctx context.Context, deviceID string, decision Decision) (json.RawMessage, error) {
	l, err := b.connTo(Address{DeviceID: deviceID})
	if err != nil && protocol.AsError(err).Code == protocol.DeviceOffline {
		return nil, ErrNotDelivered
	}
	if err != nil {
		return nil, err
	}
	return controlData(b.sendInTime(ctx, l, decision.Validity, decision.Keystrokes, func(validity protocol.Validity) (link.Frame, error) {
		message, err := decision.Message(validity)
		return link.Frame{Type: link.TypeControl, Message: message}, err
	}))
}

// queryInTime is Query for an action that carries a decision.
func (b *Broker) queryInTime(ctx context.Context, l *deviceConn, operation protocol.Operation) (protocol.Outcome, error) {
	outcome, err := b.sendInTime(ctx, l, protocol.ValidFor(DecisionLife), false, func(validity protocol.Validity) (link.Frame, error) {
		operation.Validity = validity
		return link.Frame{Type: link.TypeQuery, Operation: operation}, nil
	})
	if errors.Is(err, ErrNotDelivered) || errors.Is(err, ErrUnconfirmed) {
		err = protocol.Errorf(protocol.DeviceOffline, "%v.", err)
	}
	return outcome, err
}

// sendInTime first reads the device's clock. So nothing is sent into a link that
// has stalled, and a link that stalls later delivers only an expired decision.
func (b *Broker) sendInTime(ctx context.Context, l *deviceConn, validity protocol.Validity, reuseClock bool,
	build func(protocol.Validity) (link.Frame, error),
) (protocol.Outcome, error) {
	if err := validity.Check(time.Time{}); err != nil {
		return protocol.Outcome{}, err
	}
	if limit := protocol.ValidFor(DecisionLife); validity.Deadline.IsZero() {
		validity = limit
	} else if validity.Deadline.After(limit.Deadline) {
		validity.Deadline = limit.Deadline
	}
	reading := l.clock.Load()
	if !reuseClock || reading == nil || time.Since(reading.takenAt) > clockLife {
		var err error
		if reading, err = b.readClock(ctx, l, validity.Deadline); err != nil {
			return protocol.Outcome{}, ErrNotDelivered
		}
	}
	frame, err := build(validity.Shift(reading.offset))
	if err != nil {
		return protocol.Outcome{}, err
	}
	waiting, cancel := context.WithDeadline(ctx, validity.Deadline.Add(replyGrace))
	defer cancel()
	outcome, err := b.request(waiting, l, frame)
	if err == nil {
		return outcome, nil
	}
	// The link may have ended with the frame still on its way.
	select {
	case <-time.After(time.Until(validity.Deadline)):
	case <-ctx.Done():
	}
	return protocol.Outcome{}, ErrUnconfirmed
}

// readClock takes any answer as a sign of life. A device that does not offer its
// clock ignores a Validity too.
func (b *Broker) readClock(ctx context.Context, l *deviceConn, deadline time.Time) (*clockReading, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	outcome, err := b.request(ctx, l, link.Frame{Type: link.TypeControl, Message: link.Message{Name: owner.ControlClock}})
	if err != nil {
		return nil, err
	}
	reading := &clockReading{takenAt: time.Now()}
	var deviceTime time.Time
	if outcome.Result != nil && json.Unmarshal(outcome.Result.Data, &deviceTime) == nil {
		reading.offset = deviceTime.Sub(reading.takenAt)
	}
	l.clock.Store(reading)
	return reading, nil
}
