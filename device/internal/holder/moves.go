package holder

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

const (
	// moveDelay is how long the news of a move is held back. A model sends calls
	// together, and what arrives meanwhile was written for the old place.
	moveDelay = 500 * time.Millisecond
	// keepMoves outlasts any call's wait for approval and for its turn.
	keepMoves = 2 * owner.RequestLifetime
)

// A move is news that a caller's next run goes somewhere else. The caller counts
// as told at once, so the refusal is kept for its calls that came too early to know.
type move struct {
	refusal Refusal
	toldAt  time.Time
}

type callerSlot struct {
	caller CallerID
	slot   Slot
}

// moveLocked notes that a caller is being told of a move, and returns the refusal.
func (h *Holder) moveLocked(caller CallerID, slot Slot, refusal *Refusal) *Refusal {
	maps.DeleteFunc(h.moves, func(_ callerSlot, old move) bool { return time.Since(old.toldAt) > keepMoves })
	refusal.moved = true
	h.moves[callerSlot{caller, slot}] = move{*refusal, time.Now().Add(cmp.Or(h.options.MoveDelay, moveDelay))}
	return refusal
}

// checkMoveLocked refuses a request that was sent without knowing of a move.
func (h *Holder) checkMoveLocked(request Request, slot Slot) error {
	if latest, found := h.moves[callerSlot{request.Caller, slot}]; found && request.received.Before(latest.toldAt) {
		return &latest.refusal
	}
	return nil
}

// noteNewsLocked comes before a reply, a listing or a line on other sessions
// tells a caller of a record's state. It notes a move if a run would have been
// refused until now.
func (h *Holder) noteNewsLocked(r *record, caller CallerID, state sessions.State) {
	run := Request{Action: protocol.TerminalRun, Caller: caller}
	switch known := r.Callers[caller]; {
	case known == nil:
	case state != sessions.StateExited:
		_ = h.checkPlaceLocked(r, state, run)
	case known.Session != r.ID || !known.Ended:
		_ = h.tellEndLocked(r, run)
	}
}

// leaves reports whether a shell that ends during a request was meant to.
func (r Request) leaves() bool {
	return r.Action == protocol.TerminalInput || exitCommand.MatchString(strings.TrimSpace(r.Args.Command))
}

// holdNews delays an answer to a caller while it may hold the news of a move.
func (h *Holder) holdNews(ctx context.Context, caller CallerID) {
	var left time.Duration
	h.mu.Lock()
	for key, move := range h.moves {
		if key.caller == caller {
			left = max(left, time.Until(move.toldAt))
		}
	}
	h.mu.Unlock()
	if left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}
