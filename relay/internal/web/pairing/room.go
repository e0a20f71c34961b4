package pairing

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	// capacity bounds the machines that wait before the owner has named them.
	capacity = 128
	// recall is how long a machine that was turned away may take to ask again.
	recall = 8 * time.Second
)

var (
	errCrowded = errors.New("too many machines are waiting")
	errSpent   = errors.New("that code has been used")
	errAbsent  = errors.New("no machine is waiting with that code")
)

// A guest is a machine that is waiting for the owner.
type guest struct {
	ticket
	// life ends when the machine leaves or its ticket expires. leave ends it.
	life  context.Context
	leave context.CancelFunc

	ready  chan struct{} // closed by the machine's request, once socket is set
	socket *websocket.Conn
	stored chan struct{} // closed by the machine's request, when it says so
}

// A room holds the waiting machines. Anyone may enter, so it is small; but a
// machine whose code the owner has typed gets in however full it is.
type room struct {
	capacity int

	mu         sync.Mutex
	guests     map[code]*guest
	turnedAway time.Time
	// Only the owner adds to these. Each entry has the time at which it lapses.
	wanted, spent map[code]time.Time
	arrival       chan struct{} // closed and replaced when a wanted machine enters
}

func newRoom() *room {
	return &room{
		capacity: capacity, guests: map[code]*guest{},
		wanted: map[code]time.Time{}, spent: map[code]time.Time{}, arrival: make(chan struct{}),
	}
}

// enter admits a guest, in place of its own earlier connection if there is one.
func (r *room) enter(g *guest) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, earlier := time.Now(), r.guests[g.code]
	switch {
	case now.Before(r.spent[g.code]), earlier != nil && earlier.Nonce != g.Nonce:
		return errSpent
	case earlier != nil:
		earlier.leave()
	case now.Before(r.wanted[g.code]):
		close(r.arrival)
		r.arrival = make(chan struct{})
	case len(r.guests) >= r.capacity:
		r.turnedAway = now
		return errCrowded
	}
	r.guests[g.code] = g
	return nil
}

func (r *room) exit(g *guest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.guests[g.code] == g {
		delete(r.guests, g.code)
	}
}

// find returns the machine with a code. If machines are being turned away, it
// keeps a place for that one and waits for it.
func (r *room) find(ctx context.Context, c code) (*guest, error) {
	ctx, cancel := context.WithTimeout(ctx, recall)
	defer cancel()
	for {
		g, arrival, err := r.look(c)
		if arrival == nil {
			return g, err
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, errAbsent
		}
	}
}

func (r *room) look(c code) (g *guest, arrival <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	lapsed := func(_ code, until time.Time) bool { return !now.Before(until) }
	maps.DeleteFunc(r.wanted, lapsed)
	maps.DeleteFunc(r.spent, lapsed)
	switch g := r.guests[c]; {
	case !r.spent[c].IsZero():
		return nil, nil, errSpent
	case g != nil && g.life.Err() == nil:
		return g, nil, nil
	case now.Sub(r.turnedAway) < recall:
		r.wanted[c] = now.Add(lifetime)
		return nil, r.arrival, nil
	}
	return nil, nil, errAbsent
}

// spend uses up a guest's code.
func (r *room) spend(g *guest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent[g.code] = g.Expires
}
