package link

import (
	"slices"

	"github.com/google/uuid"
)

// Lane names frames that must arrive in the order sent. A frame may be in several.
type Lane string

// OperationLane is the lane of the frames about one operation.
func OperationLane(id uuid.UUID) Lane { return Lane("operation " + string(id[:])) }

// RequestLane is the lane of one query, or of its reply.
func RequestLane(request string) Lane { return Lane("request " + request) }

// transfer is a frame that waits for its turn, or is on its way.
type transfer struct {
	frame     Frame
	lanes     []Lane
	estimate  int    // its share of backlog.bytes
	encoded   bool   // frame has become rest; that is put off to save memory
	rest      []byte // what is still to be sent
	withdrawn bool
}

func (t *transfer) size() int {
	if t.encoded {
		return len(t.rest)
	}
	return t.estimate
}

// backlog orders the frames that cannot be written at once: the smallest goes
// first, unless an earlier one shares a lane with it. The zero value is empty.
type backlog struct {
	waiting []*transfer // in the order sent
	started []*transfer // each has interrupted the one before it
	// bytes and lanes count a frame until the peer has all of it.
	bytes int
	lanes map[Lane]int
}

func (b *backlog) add(t *transfer) {
	if b.lanes == nil {
		b.lanes = map[Lane]int{}
	}
	for _, lane := range t.lanes {
		b.lanes[lane]++
	}
	b.waiting, b.bytes = append(b.waiting, t), b.bytes+t.estimate
}

func (b *backlog) release(t *transfer) {
	for _, lane := range t.lanes {
		if b.lanes[lane]--; b.lanes[lane] == 0 {
			delete(b.lanes, lane)
		}
	}
	b.bytes -= t.estimate
}

func (b *backlog) holds(lane Lane) bool { return b.lanes[lane] > 0 }

// withdraw drops a lane's waiting frames, and marks those that have begun.
func (b *backlog) withdraw(lane Lane) {
	if !b.holds(lane) {
		return
	}
	for _, t := range b.started {
		t.withdrawn = t.withdrawn || slices.Contains(t.lanes, lane)
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(t *transfer) bool {
		inLane := slices.Contains(t.lanes, lane)
		if inLane {
			b.release(t)
		}
		return inLane
	})
}

// next returns the frame that should send the next chunk, or nil. A frame
// interrupts only one with twice as much left, which bounds the receiver's memory.
func (b *backlog) next() *transfer {
	var best, current *transfer
	taken := map[Lane]bool{}
	isTaken := func(lane Lane) bool { return taken[lane] }
	for _, current = range b.started {
		for _, lane := range current.lanes {
			taken[lane] = true
		}
	}
	for _, t := range b.waiting {
		if (best == nil || t.size() < best.size()) && !slices.ContainsFunc(t.lanes, isTaken) {
			best = t
		}
		for _, lane := range t.lanes {
			taken[lane] = true
		}
	}
	if current != nil && (best == nil || current.withdrawn || 2*best.size() > current.size()) {
		return current
	}
	return best
}

// take removes up to limit bytes from the frame that next returned, once it is encoded.
func (b *backlog) take(t *transfer, limit int) (flags byte, data []byte) {
	if i := slices.Index(b.waiting, t); i >= 0 {
		b.waiting, b.started = slices.Delete(b.waiting, i, i+1), append(b.started, t)
		flags = chunkFirst
	}
	switch {
	case t.withdrawn:
		flags = chunkAbandon
	case len(t.rest) <= limit:
		flags, data = flags|chunkLast, t.rest
	default:
		data, t.rest = t.rest[:limit], t.rest[limit:]
		return flags, data
	}
	t.rest, b.started = nil, slices.Delete(b.started, len(b.started)-1, len(b.started))
	return flags, data
}
