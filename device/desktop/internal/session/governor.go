package session

import (
	"context"
	"errors"
	"image"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/protocol"
)

// Action is one request for input: a [Click], [Move], [Press] or [Type].
type Action interface {
	// record returns the parts of the action that may be audited.
	record() record
	movesPointer() bool
	perform(ctx context.Context, s *session, seen *display.Capture) error
}

// Do performs an action that was planned on a capture, and captures the result.
// A refusal because the window has changed comes with a capture too. There is
// none when the action closed or hid the window.
func (d *Driver) Do(ctx context.Context, captureID string, action Action) (*display.Capture, error) {
	d.turn.Lock()
	defer d.turn.Unlock()
	s, animated := d.session()
	if s == nil {
		return nil, protocol.Errorf(NoSession, "input needs a session. Call start_session with a window from list_windows.")
	}
	entry := action.record()
	if err := s.permitted(); err != nil {
		return nil, s.report(entry, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.watchdog.Context(), cancel)()

	capture, err := s.attempt(ctx, captureID, action, animated)
	if errors.Is(err, context.Canceled) && s.watchdog.Err() != nil {
		err = s.permitted() // more use to the caller than "context canceled"
	}
	if err = s.report(entry, s.count(err)); err != nil {
		return capture, err
	}
	after, err := s.Camera.Settled(ctx, s.target.Handle, capture.Budget, animated)
	if err != nil {
		_ = s.permitted() // ends the session if the window is gone
	}
	return after, nil
}

// attempt returns the capture acted on or, if that is out of date, a new one.
func (s *session) attempt(ctx context.Context, captureID string, action Action, animated []image.Rectangle) (*display.Capture, error) {
	if err := s.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	s.enter(ctx)
	seen, err := s.Camera.Recall(captureID)
	if err != nil {
		return nil, err
	}
	if seen.Window.Handle != s.target.Handle {
		return nil, protocol.Errorf(OutsideWindow, "that capture is of another window. Capture window %d.", s.target.Handle)
	}
	if err := s.guard(action.movesPointer()); err != nil {
		return nil, err
	}
	now, err := display.Look(s.System, s.target.Handle)
	if err != nil {
		return nil, err
	}
	if change := seen.Change(now, animated); change != "" {
		fresh, err := s.Camera.Keep(now, seen.Budget)
		if err != nil {
			return nil, err
		}
		return fresh, protocol.Errorf(WindowChanged, "nothing was sent, because since that capture %s. Plan again on this new one. "+
			"If part of the window never rests, give it to start_session as animated.", change)
	}
	if err := action.perform(ctx, s, seen); err != nil {
		return nil, err
	}
	return seen, nil
}

// count notes an outcome, and pauses the session at the third failure in a row.
func (s *session) count(err error) error {
	if err == nil {
		s.failures = 0
		return nil
	}
	if s.failures++; s.failures < mostFailures || s.watchdog.Err() != nil {
		return err
	}
	s.failures, s.entered = 0, false
	s.watchdog.Pause()
	failure := protocol.AsError(err)
	return protocol.Errorf(failure.Code, "%s That makes %d failures in a row, so the session is paused until the user presses Resume; start_session waits for it.",
		failure.Message, mostFailures)
}

// report audits an outcome and passes it on. A session that cannot be audited ends.
func (s *session) report(entry record, outcome error) error {
	entry.Outcome = "done"
	if outcome != nil {
		entry.Outcome = string(protocol.AsError(outcome).Code)
	}
	if err := s.audit(entry); err != nil {
		s.watchdog.End(err)
	}
	return outcome
}
