package holder

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/holdfast/holdfast/sessions"
)

// defaultIdleLimit is how long a caller's own shell may go unused.
const defaultIdleLimit = 24 * time.Hour

// withRoom opens a session. At the limit, it first closes a caller's own shell
// that is idle, if there is one.
func (h *Holder) withRoom(ctx context.Context, open func() (*sessions.Operation, error)) (*sessions.Operation, error) {
	for {
		operation, err := open()
		if !errors.Is(err, sessions.ErrCapacity) {
			return operation, err
		}
		closing := h.closeLeastUsed()
		if closing == nil {
			return nil, err
		}
		select {
		case <-closing.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (h *Holder) closeLeastUsed() *sessions.Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.ownShellsLocked() {
		if h.closeIfIdleLocked(r, endForCapacity) {
			return r.session
		}
	}
	return nil
}

// ownShellsLocked returns the live shells that are callers' own, least recently used first.
func (h *Holder) ownShellsLocked() []*record {
	var own []*record
	for _, r := range h.kept {
		if r.Owner != "" && r.End == "" && h.refreshLocked(r) != sessions.StateExited {
			own = append(own, r)
		}
	}
	slices.SortFunc(own, func(a, b *record) int { return a.ActiveAt.Compare(b.ActiveAt) })
	return own
}

func (h *Holder) closeIfIdleLocked(r *record, end string) bool {
	if !r.session.CloseIfIdle() {
		return false
	}
	r.End = end
	h.store.save(r, false)
	return true
}

// armReaperLocked makes sure that idle shells are looked at. It looks many times
// within the limit, because a timer stands still while the machine sleeps.
func (h *Holder) armReaperLocked() {
	if h.reaper == nil {
		h.reaper = time.AfterFunc(h.idleLimit()/24, h.reap)
	}
}

func (h *Holder) idleLimit() time.Duration { return cmp.Or(h.options.IdleLimit, defaultIdleLimit) }

func (h *Holder) reap() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reaper = nil
	for _, r := range h.ownShellsLocked() {
		if time.Since(r.ActiveAt.Round(0)) < h.idleLimit() || !h.closeIfIdleLocked(r, endIdle) {
			h.armReaperLocked()
		}
	}
}
