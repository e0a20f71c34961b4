package link

import (
	"errors"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// A large frame crosses the link in chunks, which are binary messages: one byte
// of flags, then a piece of the frame's JSON. A frame that has begun can be
// interrupted by another, which then ends first. So chunks need no ids: each
// belongs to the latest unfinished frame.
//
// The receiver answers each chunk with a credit. The sender limits the bytes that
// lack one, so that they wait in its own queue, where a small frame can overtake
// them, and not in the buffers of the network.
const (
	chunkFirst byte = 1 << iota
	chunkLast
	chunkAbandon // drop the unfinished frame; there is no data
	chunkCredit  // not a chunk: the oldest chunk that had no credit has arrived
)

// deepestNesting is more than a sender can reach, since a frame interrupts only
// one that is twice its size.
const deepestNesting = 32

var errBadChunk = errors.New("the peer sent a malformed chunk")

// assembly is the unfinished frames of a peer, oldest first.
type assembly struct {
	frames [][]byte
	bytes  int
}

// add takes a chunk, and returns the frame that it completes, if any.
func (a *assembly) add(flags byte, data []byte) (frame []byte, err error) {
	if flags&chunkFirst != 0 {
		a.frames = append(a.frames, nil)
	}
	top := len(a.frames) - 1
	a.bytes += len(data)
	if top < 0 || top >= deepestNesting || len(a.frames[top])+len(data) > protocol.MaxFrameBytes || a.bytes > 2*protocol.MaxFrameBytes {
		return nil, errBadChunk
	}
	a.frames[top] = append(a.frames[top], data...)
	if flags&(chunkLast|chunkAbandon) == 0 {
		return nil, nil
	}
	frame, a.frames[top] = a.frames[top], nil
	a.frames, a.bytes = a.frames[:top], a.bytes-len(frame)
	if flags&chunkAbandon != 0 {
		return nil, nil
	}
	return frame, nil
}

const (
	// targetDelay is how long chunks may wait in the network, and so how long they
	// can delay a small frame.
	targetDelay = 150 * time.Millisecond
	// The first window takes 0.4 s at 1 Mbit/s, and holds a usual result whole.
	firstWindow    = 48 << 10
	smallestWindow = 8 << 10
	largestWindow  = 8 << 20
	// windowLifetime is the pause after which the network is measured afresh.
	windowLifetime = 5 * time.Second
)

// window decides how many bytes may be without a credit: what the link delivers
// in its shortest round trip plus targetDelay. The zero value is ready to use.
type window struct {
	size       int
	unanswered []sentChunk // oldest first
	inFlight   int         // their bytes
	shortest   time.Duration
	lastCredit time.Time
}

type sentChunk struct {
	at       time.Time
	bytes    int
	inFlight int       // when it was sent, with its own bytes
	ends     *transfer // the frame whose last chunk it is, or nil
}

// room returns the size of the next chunk, or 0 if it must wait for a credit.
func (w *window) room(now time.Time) int {
	if len(w.unanswered) == 0 && now.Sub(w.lastCredit) > windowLifetime {
		w.size, w.shortest = firstWindow, 0
	}
	if w.inFlight >= w.size {
		return 0
	}
	return min(max(w.size/8, 4<<10), 128<<10)
}

func (w *window) sent(bytes int, ends *transfer, now time.Time) {
	w.inFlight += bytes
	w.unanswered = append(w.unanswered, sentChunk{now, bytes, w.inFlight, ends})
}

// credit returns the frame that has now arrived whole, if any.
func (w *window) credit(now time.Time) (*transfer, error) {
	if len(w.unanswered) == 0 {
		return nil, errBadChunk
	}
	chunk := w.unanswered[0]
	w.unanswered[0] = sentChunk{}
	w.unanswered, w.inFlight, w.lastCredit = w.unanswered[1:], w.inFlight-chunk.bytes, now

	trip := max(now.Sub(chunk.at), time.Microsecond)
	if w.shortest == 0 || trip < w.shortest {
		w.shortest = trip
	}
	// All that was in flight arrived within this trip, which gives the link's rate.
	allowed := w.shortest + targetDelay
	fits := int(min(float64(chunk.inFlight)*allowed.Seconds()/trip.Seconds(), largestWindow))
	if trip <= allowed {
		// The link may have more room than was used. Growth is gradual, since a
		// rate limiter lets a first burst through at full speed.
		w.size = max(w.size, min(fits, w.size+2*chunk.bytes))
	} else {
		w.size = max(min(w.size, fits), smallestWindow)
	}
	return chunk.ends, nil
}
