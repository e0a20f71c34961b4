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
	// retryWindow is how long a machine that was turned away may take to ask again.
	retryWindow = 8 * time.Second
)

var (
	errListFull = errors.New("too many machines are waiting")
	errSpent    = errors.New("that code has been used")
	errAbsent   = errors.New("no machine is waiting with that code")
)

// A waitingMachine has shown its code, and waits for the owner to confirm it.
type waitingMachine struct {
	ticket
	// life ends when the machine leaves or its ticket expires. leave ends it.
	life  context.Context
	leave context.CancelFunc

	ready  chan struct{} // closed by the machine's request, once socket is set
	socket *websocket.Conn
	stored chan struct{} // closed by the machine's request, when it says so
}

// A waitList holds the waiting machines. Anyone can join it, so it is bounded.
// A machine whose code the owner has typed is admitted even when it is full.
type waitList struct {
	capacity int

	mu         sync.Mutex
	machines   map[code]*waitingMachine
	turnedAway time.Time
	// Only the owner adds to these. Each entry has the time at which it lapses.
	reserved, spent map[code]time.Time
	arrival         chan struct{} // closed and replaced when a reserved machine enters
}

func newWaitList() *waitList {
	return &waitList{
		capacity: capacity, machines: map[code]*waitingMachine{},
		reserved: map[code]time.Time{}, spent: map[code]time.Time{}, arrival: make(chan struct{}),
	}
}

// enter admits a machine, in place of its own earlier connection if there is one.
func (r *waitList) enter(m *waitingMachine) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, earlier := time.Now(), r.machines[m.code]
	switch {
	case now.Before(r.spent[m.code]), earlier != nil && earlier.Nonce != m.Nonce:
		return errSpent
	case earlier != nil:
		earlier.leave()
	case now.Before(r.reserved[m.code]):
		close(r.arrival)
		r.arrival = make(chan struct{})
	case len(r.machines) >= r.capacity:
		r.turnedAway = now
		return errListFull
	}
	r.machines[m.code] = m
	return nil
}

func (r *waitList) exit(m *waitingMachine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.machines[m.code] == m {
		delete(r.machines, m.code)
	}
}

// find returns the machine with a code. If machines are being turned away, it
// keeps a place for that one and waits for it.
func (r *waitList) find(ctx context.Context, c code) (*waitingMachine, error) {
	ctx, cancel := context.WithTimeout(ctx, retryWindow)
	defer cancel()
	for {
		m, arrival, err := r.look(c)
		if arrival == nil {
			return m, err
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, errAbsent
		}
	}
}

func (r *waitList) look(c code) (m *waitingMachine, arrival <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	lapsed := func(_ code, until time.Time) bool { return !now.Before(until) }
	maps.DeleteFunc(r.reserved, lapsed)
	maps.DeleteFunc(r.spent, lapsed)
	switch m := r.machines[c]; {
	case !r.spent[c].IsZero():
		return nil, nil, errSpent
	case m != nil && m.life.Err() == nil:
		return m, nil, nil
	case now.Sub(r.turnedAway) < retryWindow:
		r.reserved[c] = now.Add(lifetime)
		return nil, r.arrival, nil
	}
	return nil, nil, errAbsent
}

// spend uses up a machine's code.
func (r *waitList) spend(m *waitingMachine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent[m.code] = m.Expires
}
