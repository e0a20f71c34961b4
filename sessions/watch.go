package sessions

import (
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/asking"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

const (
	// quietTime is the silence after which a program may be waiting for typing.
	quietTime = 200 * time.Millisecond
	// A silent program can start to read at any time, and no event tells of it.
	// It is looked at this often, and seldom once nobody has waited for a while.
	lookTime, lazyLookTime = 400 * time.Millisecond, 5 * time.Second
	// busyScreenTime is how long after the last typing a full-screen program that
	// keeps drawing, such as top, is taken to wait for keys.
	busyScreenTime = 600 * time.Millisecond
	// glanceTime is how long a program must stay in a read for that to count.
	glanceTime = 25 * time.Millisecond
	// echoTime is how long a console may take to show any effect of typing.
	echoTime = 3 * time.Second
	// holdTime is the silence after which held-back output is shown.
	holdTime = time.Second
)

// watchState times a session's silences. Its timer never runs at a quiet prompt.
type watchState struct {
	timer              *time.Timer
	due                time.Time // zero unless the timer is running
	printedAt, typedAt time.Time
	waiters            int
}

func (w *watchState) activeAt() time.Time {
	if w.typedAt.After(w.printedAt) {
		return w.typedAt
	}
	return w.printedAt
}

// armLocked makes sure that the session is looked at within d.
func (s *Session) armLocked(d time.Duration) {
	w, due := &s.watch, time.Now().Add(d)
	switch {
	case s.state == StateExited, !w.due.IsZero() && !w.due.After(due):
		return
	case w.timer == nil:
		w.timer = time.AfterFunc(d, s.look)
	default:
		w.timer.Reset(d)
	}
	w.due = due
}

// look is the timer's function. It handles timeouts, judges whether the command
// waits for typing, and sets the timer again if there is more to watch.
func (s *Session) look() {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, now := &s.watch, time.Now()
	if w.due = (time.Time{}); s.state == StateExited {
		return
	}
	s.recoverLocked(now)
	quiet := now.Sub(w.activeAt())
	drawing := s.display.modes.Alternate || s.display.modes.Addressed
	if s.state != StateIdle && (quiet >= quietTime || drawing && now.Sub(w.typedAt) >= busyScreenTime) {
		s.judgeLocked(quiet >= quietTime)
	}
	switch {
	case s.state == StateIdle && !s.redactor.Holding() && !s.scanner.Holding() && !s.prompt.repainting && s.prompt.report == nil && len(s.queue.items) == 0:
	case quiet < quietTime:
		s.armLocked(max(quietTime-quiet, quietTime/4))
	case quiet > 6*lazyLookTime && w.waiters == 0:
		s.armLocked(lazyLookTime)
	default:
		s.armLocked(lookTime)
	}
}

// recoverLocked stops waiting for marks and output that are overdue.
func (s *Session) recoverLocked(now time.Time) {
	silence := now.Sub(s.watch.printedAt)
	if silence >= holdTime && (s.scanner.Holding() || s.redactor.Holding()) {
		s.scanner.Release()
		s.redactor.Release()
		s.printed.fire()
	}
	if now.Sub(s.watch.activeAt()) >= quietTime {
		s.stopRepaintLocked()
	}
	s.recoverConsoleLocked(now)
	// A theme may replace the prompt after the hook has set it, marks and all.
	if p := &s.prompt; p.report != nil && (silence >= quietTime && s.log.End() > p.start || now.Sub(p.reportedAt) > holdTime) {
		s.log.Hide(p.start)
		s.promptLocked()
		p.guessed = true
	}
	s.noticeMultiplexerLocked()
	s.watchNestedLocked(now.Sub(s.watch.activeAt()))
	s.retriggerLocked(now)
	s.wakeWriterLocked()
}

func (s *Session) stopRepaintLocked() {
	if s.prompt.repainting {
		s.prompt.repainting = false
		s.log.Show(s.log.End())
	}
}

// judgeLocked decides whether the command waits for typing. It drops the lock
// while it asks the system.
func (s *Session) judgeLocked(quiet bool) {
	c, inputs, active, state := s.command, s.inputs, s.watch.activeAt(), s.state
	replying := s.queue.writing && len(s.queue.items) == 0
	s.mu.Unlock()
	probe := s.term.Probe()
	if probe.Reading == pty.Yes && state == StateRunning {
		// It may only be fetching the reply to a query.
		time.Sleep(glanceTime)
		probe = s.term.Probe()
	}
	s.mu.Lock()
	if c != s.command || c.done || s.state == StateExited || inputs != s.inputs || s.prompt.hiding {
		return
	}
	s.noticeScreenLocked(probe)
	// No verdict is given while output or a reply is in transit: the reader may be
	// the shell at a prompt whose marks are unread, or a program that sent a query.
	if (!quiet || replying || !active.Equal(s.watch.activeAt()) || probe.Unread == pty.Yes) && !s.display.shown {
		return
	}
	if state := s.verdictLocked(probe); state != s.state {
		s.setStateLocked(state)
		s.wakeWriterLocked()
	}
}

func (s *Session) verdictLocked(probe pty.Probe) State {
	c, p, modes := s.command, &s.prompt, &s.display.modes
	switch {
	case len(s.queue.items) > 0 && (p.seen || !s.heldLocked()), probe.TypingWaits == pty.Yes && !s.display.shown:
		return StateRunning // it has yet to take what was typed
	case c.pending() && p.seen && min(time.Since(c.at), time.Since(c.triggeredAt)) < takeTime:
		return StateRunning
	case s.nest.takingHook(), c.fed && c.pending() && !c.interrupted:
		return StateRunning
	case s.waitingShellLocked() != nil:
		return StateInput
	case p.wants.asks():
		return p.wants
	case p.continued && !c.started:
		return StateInput
	case probe.Reading == pty.Unknown && !s.display.shown && s.watch.typedAt.After(s.watch.printedAt) && time.Since(s.watch.typedAt) < echoTime:
		return StateRunning // the question on the line is the one just answered
	}
	lines := strings.Split("\n"+s.log.Tail(c.start, 2<<10), "\n")
	evidence := asking.Evidence{
		Probe: probe, Line: lines[len(lines)-1], Previous: lines[len(lines)-2],
		Screen: s.display.shown, Editing: modes.Paste || modes.CursorKeys, Menu: modes.CursorHidden,
	}
	if s.shell != nil && s.shell.Cancel != "" {
		// PowerShell leaves cursor keys on, and reads replies to its own queries.
		evidence.Editing = modes.Paste
		if !p.seen && evidence.Line == "" {
			return StateRunning
		}
	}
	if s.shell == nil && !c.interrupted && s.inputs == 0 && evidence.Line != "" && probe.Reading == pty.Unknown {
		return StateInput // the first prompt of a program that is not a known shell
	}
	return [...]State{asking.Nothing: StateRunning, asking.Input: StateInput, asking.Secret: StateSecret}[asking.Judge(evidence)]
}
