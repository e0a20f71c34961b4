package broker

import (
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

// ackDelay lets the caller's reply leave before the acknowledgement, and those of
// quick calls leave together. Until then the device only keeps the result.
const ackDelay = 50 * time.Millisecond

// acks are the recorded results that a device has yet to be told of.
type acks struct {
	mu  sync.Mutex
	due []protocol.Operation
}

// acknowledge soon tells the device that it may let go of a result.
func (l *deviceConn) acknowledge(operation protocol.Operation) {
	l.acks.mu.Lock()
	defer l.acks.mu.Unlock()
	if l.acks.due = append(l.acks.due, operation); len(l.acks.due) == 1 {
		time.AfterFunc(ackDelay, l.sendAcks)
	}
}

func (l *deviceConn) sendAcks() {
	l.acks.mu.Lock()
	defer l.acks.mu.Unlock()
	for _, operation := range l.acks.due {
		l.send(link.Frame{Type: link.TypeAck, Operation: operation})
	}
	l.acks.due = nil
}
