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
	// defaultMoveDelay is how long the news of a move is held back. A model sends calls
	// together, and what arrives meanwhile was written for the old place.
	defaultMoveDelay = 500 * time.Millisecond
	// keepMoves outlasts any call's wait for approval and for its turn.
	keepMoves = 2 * owner.RequestLifetime
)

// A move is news that a caller's next run goes somewhere else. The caller counts
// as told at once, so the refusal is kept for its calls that came too early to know.
//
// It is stored with the caller's knowledge, since the call that tells of a lost
// shell is often served by a holder that lasts only as long as that call.
type move struct {
	Slot    Slot      `json:"slot"`
	Refusal Refusal   `json:"refusal"`
	ToldAt  time.Time `json:"toldAt"`
}

type callerSlot struct {
	caller CallerID
	slot   Slot
}

func (h *Holder) moveDelay() time.Duration { return cmp.Or(h.options.MoveDelay, defaultMoveDelay) }

// loadMoves takes over the moves that an earlier holder told of.
func (h *Holder) loadMoves(r *record) {
	for caller, known := range r.Callers {
		if m := known.Move; m != nil && time.Since(m.ToldAt) < keepMoves {
			h.moves[callerSlot{caller, m.Slot}] = *m
		}
	}
}

// moveLocked notes that a caller is being told that its next run in a slot goes
// elsewhere, and returns the refusal. r, if not nil, is the record that it knows.
func (h *Holder) moveLocked(r *record, caller CallerID, slot Slot, refusal *Refusal) *Refusal {
	maps.DeleteFunc(h.moves, func(_ callerSlot, old move) bool { return time.Since(old.ToldAt) > keepMoves })
	// Only the wall clock is the same for every process.
	m := move{slot, *refusal, time.Now().Add(h.moveDelay()).Round(0)}
	if h.moves[callerSlot{caller, slot}] = m; r != nil && r.Callers[caller] != nil {
		r.Callers[caller].Move = &m
		h.store.save(r, false)
	}
	return refusal
}

// isVoid reports whether the clock has been set back since a move.
func (h *Holder) isVoid(m move) bool { return time.Until(m.ToldAt) > h.moveDelay() }

// checkMoveLocked refuses a request that was sent without knowing of a move.
func (h *Holder) checkMoveLocked(request Request, slot Slot) error {
	latest, found := h.moves[callerSlot{request.Caller, slot}]
	if !found || !request.Received.Before(latest.ToldAt) || h.isVoid(latest) {
		return nil
	}
	return &latest.Refusal
}

// noteNewsLocked comes before a reply, a listing or a line on other sessions
// tells a caller of a record's state. It notes a move if a run would have been
// refused until now.
func (h *Holder) noteNewsLocked(r *record, caller CallerID, state sessions.State) {
	run := Request{Action: protocol.TerminalRun, Caller: caller}
	switch known := r.Callers[caller]; {
	case known == nil:
	case state != sessions.StateExited && r.session != nil:
		_ = h.checkPlaceLocked(r, state, run)
	case state == sessions.StateExited && (known.Session != r.ID || !known.Ended):
		_ = h.tellEndLocked(r, run)
	}
}

// leaves reports whether a shell that ends during a request was meant to.
func (r Request) leaves() bool {
	return r.Action == protocol.TerminalInput || exitCommand.MatchString(strings.TrimSpace(r.Args.Command))
}

// newsHeldFor is how much longer answers to a caller may hold the news of a move.
func (h *Holder) newsHeldFor(caller CallerID) (longest time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, m := range h.moves {
		if key.caller == caller && !h.isVoid(m) {
			longest = max(longest, time.Until(m.ToldAt))
		}
	}
	return longest
}

// holdNews delays an answer to a caller for that long.
func (h *Holder) holdNews(ctx context.Context, caller CallerID) {
	if left := h.newsHeldFor(caller); left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}
