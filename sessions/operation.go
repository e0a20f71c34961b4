package sessions

import (
	"context"
	"fmt"
	"time"

	"github.com/holdfast/holdfast/sessions/grep"
)

// Operation is an action that has been started.
type Operation struct {
	session *Session
	terms
	command *command // the one that was running at the start, or else the latest
	from    int64    // where its output starts, unless ownOutput
	asked   int      // Session.asked when it started, to tell a new question from an old one

	ownOutput bool          // its output is the whole command's, and not what follows from
	entered   bool          // its typing began the command
	lines     bool          // it typed several commands, so the first one's end is not its end
	ahead     bool          // it typed a line while the command was not reading
	echo      string        // what it typed, which a pattern must not match in the echo
	settle    time.Duration // the silence that ends the wait, if any
	atPrompt  bool          // no command was running, so none can end the wait
	untilExit bool          // it waits for the shell's end, not a command's
	reading   bool
	format    Format
	page      bool // it gives the start of the output, not the head and the tail
	grep      *grep.Pattern
	after     *Operation // a read's pattern sees only what followed this input
}

func (s *Session) operationLocked(t terms) *Operation {
	c := s.command
	return &Operation{session: s, terms: t, command: c, from: s.log.End(), asked: s.asked, atPrompt: c.done}
}

func await(ctx context.Context) func(*Operation, error) (View, error) {
	return func(op *Operation, err error) (View, error) {
		if err != nil {
			return View{}, err
		}
		return op.Wait(ctx), nil
	}
}

// Session returns the session that the operation is on.
func (op *Operation) Session() *Session { return op.session }

// Undelivered reports whether a run's shell ended before it took the command,
// so that nothing of it ran. Where that cannot be known, it reports false.
func (op *Operation) Undelivered() bool {
	s, c := op.session, op.command
	s.mu.Lock()
	defer s.mu.Unlock()
	// A console that paints its screen may drop the mark of a command's start.
	return c.id != 0 && !c.inner && c.killed && !c.started && s.prompt.seen && !s.manager.painted
}

// waitResult is why a wait ended.
type waitResult int

const (
	waiting waitResult = iota
	finished
	asked
	matched
	settled
	timedOut
)

// Wait waits as the operation's start was told to, or until ctx ends, and
// returns a view. It may be called again, and from several goroutines.
func (op *Operation) Wait(ctx context.Context) View {
	s := op.session
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.addWaiterLocked()()

	deadline := time.Now().Add(op.timeout)
	var why waitResult
	var found matchResult
	if op.pattern == nil {
		why = op.waitLocked(ctx, deadline, nil)
	} else {
		why, found = op.waitForPatternLocked(ctx, deadline)
	}
	if why == matched && !op.atPrompt && time.Until(deadline) > graceTime {
		// What was waited for is often the last thing that a command prints.
		if later := op.waitLocked(ctx, time.Now().Add(graceTime), nil); later != timedOut {
			why = later
		}
	}
	var view View
	if op.grep != nil {
		view = op.searchLocked(ctx, why)
	} else {
		view = op.viewLocked(why)
	}
	if view.Match = found.line; found.unsearched != nil {
		fact := fmt.Sprintf("The pattern is slow, and the output from cursor %d on has not been searched.", *found.unsearched)
		view.setNotes(append(view.Notes(), Note{Fact: fact}))
	}
	return view
}

// addWaiterLocked has the session checked often for a question, until remove is called.
func (s *Session) addWaiterLocked() (remove func()) {
	if s.watch.waiters++; s.state != StateIdle {
		s.armLocked(lookTime)
	}
	return func() { s.watch.waiters-- }
}

// waitLocked waits until the operation is over, or m, if there is one, has matched.
func (op *Operation) waitLocked(ctx context.Context, deadline time.Time, m *matcher) waitResult {
	s := op.session
	for {
		why, within := op.checkLocked()
		if why != waiting {
			return why
		}
		wake := s.changed.next()
		if m != nil {
			if wake = s.printed.next(); m.foundLocked(s.log.End()) {
				return matched
			}
		}
		left := time.Until(deadline)
		if left <= 0 || ctx.Err() != nil {
			return timedOut
		}
		if m == nil || m.at >= s.log.End() {
			s.sleepLocked(ctx, wake, min(left, within))
		}
	}
}

// sleepLocked waits, without the lock, for wake, ctx or d.
func (s *Session) sleepLocked(ctx context.Context, wake <-chan struct{}, d time.Duration) {
	s.mu.Unlock()
	defer s.mu.Lock()
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-wake:
	case <-timer.C:
	case <-ctx.Done():
	}
}

const (
	forever = time.Duration(1<<63 - 1)
	// graceTime is how long a command gets to end once its output has matched.
	graceTime = 30 * time.Millisecond
)

// checkLocked says whether the wait is over and, if not, how soon silence alone
// could end it.
func (op *Operation) checkLocked() (why waitResult, within time.Duration) {
	s, c := op.session, op.command
	switch {
	case s.state == StateExited:
		return finished, 0
	case op.untilExit:
		return waiting, forever
	case c.done && !op.atPrompt && !op.lines:
		return finished, 0
	// A full-screen program always looks as if it waited, so that does not cut
	// short a wait for something on its screen.
	case s.asked > op.asked && s.state.asks() && (op.pattern == nil || !s.display.shown):
		return asked, 0
	case op.settle == 0 || op.pattern != nil || op.untilAsked && s.state != StateIdle:
		return waiting, forever
	}
	settle := op.settle
	if s.state == StateIdle {
		settle = quietTime
	}
	if len(s.queue.items) > 0 && s.heldLocked() || s.command.pending() {
		return waiting, settle
	}
	if left := settle - time.Since(s.watch.activeAt()); left > 0 {
		return waiting, left
	}
	return settled, 0
}

// startLocked returns where the operation's output starts, and false while that
// is not known.
func (op *Operation) startLocked() (int64, bool) {
	s, c := op.session, op.command
	switch {
	case op.ownOutput && c.pending() && s.state == StateRunning && time.Since(c.at) < takeTime:
		return s.log.End(), false
	case op.ownOutput, op.entered && (c.started || c.done):
		return c.start, true
	}
	return op.from, true
}
