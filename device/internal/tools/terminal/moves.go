package terminal

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

const (
	// moveDelay is how long the refusal that tells of a move is held back. A model
	// sends calls together, and what arrives meanwhile was written for the old place.
	moveDelay = 500 * time.Millisecond
	// keepMoves outlasts any call's wait for approval and for its turn.
	keepMoves = 2 * owner.RequestLifetime
)

// moves are the latest refusals that told callers where their next run goes. The
// holder gives each once, so they are repeated here to calls that came too early
// to know of it.
type moves struct {
	delay  time.Duration
	mu     sync.Mutex
	latest map[callerLane]move
}

type callerLane struct {
	caller holder.CallerID
	lane   string
}

type move struct {
	refusal error
	toldAt  time.Time
}

func (m *moves) add(key callerLane, refusal error) move {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.latest, func(_ callerLane, old move) bool { return time.Since(old.toldAt) > keepMoves })
	m.latest[key] = move{refusal, time.Now().Add(m.delay)}
	return m.latest[key]
}

// unknownTo returns the move that a call was sent without knowing of, if there is one.
func (m *moves) unknownTo(key callerLane, call action.Call) (move, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	latest, found := m.latest[key]
	return latest, found && call.Received.Before(latest.toldAt)
}

// tell is the Wait of a call that is refused because of the move.
func (m move) tell(ctx context.Context) (*protocol.Result, error) {
	select {
	case <-time.After(time.Until(m.toldAt)):
	case <-ctx.Done():
	}
	return nil, action.NotStarted{Err: m.refusal}
}
