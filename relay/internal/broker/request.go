package broker

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

// Query runs an action that is not journalled.
func (b *Broker) Query(ctx context.Context, to Address, operation protocol.Operation) (protocol.Outcome, error) {
	l, err := b.connTo(to)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if protocol.CarriesDecision(operation.Action) {
		return b.queryInTime(ctx, l, operation)
	}
	return b.request(ctx, l, link.Frame{Type: link.TypeQuery, Operation: operation})
}

// Control sends a request of the owner's to a device. It has a frame type of
// its own, so no action's name or arguments can reach a control.
func (b *Broker) Control(ctx context.Context, deviceID string, message link.Message) (json.RawMessage, error) {
	l, err := b.connTo(Address{DeviceID: deviceID})
	if err != nil {
		return nil, err
	}
	return controlData(b.request(ctx, l, link.Frame{Type: link.TypeControl, Message: message}))
}

func controlData(outcome protocol.Outcome, err error) (json.RawMessage, error) {
	switch {
	case err != nil:
		return nil, err
	case outcome.Error != nil:
		return nil, outcome.Error
	case outcome.Result == nil:
		return nil, nil
	}
	return outcome.Result.Data, nil
}

func (b *Broker) connTo(to Address) (*deviceConn, error) {
	var owner journal.EpochRecord
	if to.Epoch != "" {
		err := b.store.View(func(tx *bbolt.Tx) (err error) {
			owner, _, err = journal.In(tx).Epoch(to.Epoch)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	d, err := b.routeLocked(to, owner.Device)
	if err != nil {
		return nil, err
	}
	return d.onlineLocked()
}

func (b *Broker) request(ctx context.Context, l *deviceConn, frame link.Frame) (protocol.Outcome, error) {
	if len(frame.Operation.Args) > smallRequest {
		if err := l.checkRoom(frame.Operation); err != nil {
			return protocol.Outcome{}, err
		}
	}
	frame.Request = rand.Text()
	reply := make(chan protocol.Outcome, 1)
	b.mu.Lock()
	l.requests[frame.Request] = reply
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(l.requests, frame.Request)
	}()

	l.send(frame, link.RequestLane(frame.Request))
	select {
	case outcome := <-reply:
		return outcome, nil
	case <-l.life.Done():
	case <-ctx.Done():
		l.wire.Withdraw(link.RequestLane(frame.Request))
		l.send(link.Frame{Type: link.TypeCancel, Request: frame.Request})
		if frame.Type == link.TypeQuery && l.wire.Busy() {
			return protocol.Outcome{}, protocol.Errorf(protocol.Capacity,
				"the link to %s is too slow to carry this in time beside its other large transfers. Ask for less, or for one at a time.", l.name)
		}
	}
	return protocol.Outcome{}, unanswered(l)
}

func unanswered(l *deviceConn) error {
	return protocol.Errorf(protocol.DeviceOffline, "%s did not answer: its link was lost or is too slow. Try again in a few seconds.", l.name)
}

func (b *Broker) deliver(l *deviceConn, frame link.Frame) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if reply := l.requests[frame.Request]; reply != nil {
		reply <- frame.Outcome
		delete(l.requests, frame.Request)
	}
}
