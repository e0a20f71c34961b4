package sessions

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/keys"
)

const maxRetries = 2

// Run runs a command at the shell's top level, so that variables, functions and
// the folder persist, and waits as asked. The view holds that command's output.
// At the prompt of a nested shell, such as one that ssh or su has started, the
// command runs there. Any other session that is not idle refuses with
// [ErrSessionBusy]. If a nested shell has ended and no view has said so, one run
// is refused with [ErrSessionExited].
func (s *Session) Run(ctx context.Context, command string, wait Wait) (View, error) {
	return await(ctx)(s.StartRun(command, wait))
}

// StartRun is Run without the wait. The session is no longer idle when it returns.
func (s *Session) StartRun(command string, wait Wait) (*Operation, error) {
	return s.StartRunIn("", command, wait)
}

// StartRunIn is StartRun after entering a folder. If the folder cannot be
// entered, the command does not run.
func (s *Session) StartRunIn(cwd, text string, wait Wait) (*Operation, error) {
	return s.StartRunFrom(lastTold, cwd, text, wait)
}

// lastTold stands for the Shell of a session's latest view.
const lastTold = -1

// StartRunFrom is StartRunIn for one of several callers that share a session.
// shell is the [View.Shell] that this caller last saw. If that nested shell has
// ended, nothing runs and the error is [ErrSessionExited].
func (s *Session) StartRunFrom(shell int, cwd, text string, wait Wait) (*Operation, error) {
	t, err := checkRun(text, wait)
	if err != nil {
		return nil, err
	}
	if cwd, err = s.resolve(cwd, shell); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkShellLocked(shell); err != nil {
		return nil, err
	}
	waiting := s.waitingShellLocked()
	if waiting == nil || s.command.pending() {
		if err := s.checkIdleLocked(); err != nil {
			return nil, err
		}
	}
	// The hook undoes a start-up file's cd, but not one in a shell that the file
	// starts, nor one in a prompt hook.
	if cwd == "" && s.inputs == 0 {
		cwd = s.chosenFolder
	}
	c := &command{id: s.runs + 1, text: s.describeLocked(text), whole: text, erased: s.halfTypedLocked(), nestedState: nestedState{folder: cwd}}
	if err := s.handLocked(c, waiting); err != nil {
		return nil, err
	}
	s.runs++
	s.inputs++
	s.enterLocked(c)
	if s.prompt.seen {
		if s.prompt.dirty {
			// bash 4.4 can crash if the signal comes while it acts on a key such as Ctrl-R.
			s.cancelLineLocked(true)
		}
		s.triggerLocked(c, len(s.queue.items))
	} else {
		c.behind = len(s.queue.items)
	}
	op := s.operationLocked(t)
	op.ownOutput = true
	return op, nil
}

func checkRun(command string, wait Wait) (terms, error) {
	switch {
	case len(command) > MaxCommand:
		return terms{}, refuse(ErrInvalidArgument, "the command is %d bytes, over the limit of %d; write it to a file in parts", len(command), MaxCommand)
	case strings.ContainsRune(command, 0):
		return terms{}, refuse(ErrInvalidArgument, "the command contains a NUL character, which no shell can take; write it as an escape")
	case strings.TrimSpace(command) == "":
		return terms{}, refuseWith(StepType, ErrInvalidArgument, "the command is empty, and Enter alone is typing")
	}
	return wait.terms()
}

// resolve checks a folder before anything is typed. One inside WSL or a nested
// shell cannot be checked from here, so the shell finds out when it enters it.
func (s *Session) resolve(cwd string, shell int) (string, error) {
	if strings.ContainsRune(cwd, 0) {
		return "", refuse(ErrInvalidArgument, "cwd contains a NUL character, which no folder's name can")
	}
	if cwd == "" {
		return "", nil
	}
	s.mu.Lock()
	err := s.checkShellLocked(shell)
	current, local := cmp.Or(s.cwd, s.chosenFolder), s.resolvesLocallyLocked()
	s.mu.Unlock()
	if err != nil || !local {
		return cwd, err
	}
	folder, err := startFolder(current, cwd)
	if err != nil {
		return "", &Refusal{Kind: ErrInvalidArgument, Cause: err}
	}
	return folder, nil
}

func (s *Session) checkIdleLocked() error {
	switch err := s.checkLiveLocked(); {
	case err != nil:
		return err
	case s.shell == nil && s.nest.route == nil:
		return refuseWith(StepType, ErrSessionBusy, "session %s has no shell integration, so run cannot tell when a command ends; nothing was typed", s.id)
	case s.state == StateIdle, s.command == s.startup && s.state == StateRunning:
		return nil
	case s.command == s.startup:
		return refuseWith(StepAnswerOrSwitch, ErrSessionBusy, "session %s is asking something before its first prompt; nothing was typed", s.id)
	case s.state.asks():
		return refuseWith(StepAnswerOrSwitch, ErrSessionBusy, "session %s is running %q, which waits for typing; nothing was typed", s.id, s.summaryLocked())
	}
	return refuseWith(StepWaitOrSwitch, ErrSessionBusy, "session %s is running %q; nothing was typed", s.id, s.summaryLocked())
}

// halfTypedLocked reports whether the prompt holds typing that has not been
// entered. Only its echo tells whether a command left typing there, or read it.
func (s *Session) halfTypedLocked() bool {
	if s.prompt.dirty || s.lastInput == nil || s.state != StateIdle {
		return s.prompt.dirty
	}
	const enough = 16
	typed := s.lastInput.echo
	unfinished := strings.TrimSpace(typed[strings.LastIndexByte(typed, '\r')+1:])
	if unfinished == "" {
		return false
	}
	shown := s.log.Tail(s.prompt.end, 2*bulk)
	return strings.Contains(shown[strings.LastIndexByte(shown, '\n')+1:], unfinished[max(0, len(unfinished)-enough):])
}

// cancelLineLocked abandons what was typed at the prompt. Ctrl-C does that in
// whatever mode the line editor is. apart leaves a pause before that key.
func (s *Session) cancelLineLocked(apart bool) {
	s.prompt.dirty = false
	if s.shell.Cancel == "" {
		s.enqueueLocked(&keystrokes{data: keys.Interrupt, cancelsLine: true, apart: apart})
	} else {
		s.enqueueLocked(&keystrokes{data: s.shell.Cancel, cancelsLine: true})
	}
}

// triggerLocked queues the trigger at a position, ahead of typing that is for the command.
func (s *Session) triggerLocked(c *command, position int) {
	k := &keystrokes{data: s.triggerTextLocked(c), trigger: c}
	if k.data == "" {
		return
	}
	if s.prompt.touched {
		k.data = s.shell.Erase + k.data
	}
	s.prompt.touched, s.prompt.replied = false, false
	if c.draining { // the prompt before it has ended any discarding
		c.draining = s.drainLocked(c) == nil
	}
	q := &s.queue
	q.items, q.size = slices.Insert(q.items, min(position, len(q.items)), k), q.size+len(k.data)
	s.wakeWriterLocked()
}

// retriggerLocked types the trigger again if the shell has come back to its
// prompt without the command, because something typed ahead swallowed the first.
// A spare trigger does nothing.
func (s *Session) retriggerLocked(now time.Time) {
	c := s.command
	prompted := s.prompt.end > c.triggerFrom && s.prompt.end >= s.log.LineStart(s.log.End())
	if !c.pending() || !prompted || c.triggeredAt.IsZero() || now.Sub(c.triggeredAt) < takeTime {
		return
	}
	if c.retries++; c.retries > maxRetries {
		s.channel.Withdraw()
		s.finishLocked(c, nil)
		return
	}
	c.triggeredAt, s.prompt.touched = now, true
	s.triggerLocked(c, 0)
	s.releaseLocked()
}
