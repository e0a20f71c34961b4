package sessions

import (
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// bulk is the size from which typing is taken to be for the running program
// alone. What the program leaves of it is not run as commands.
const bulk = 1 << 10

// drainState follows typing that a command may leave unread, and that must then
// not reach the shell.
type drainState struct {
	draining  bool // the shell discards such typing
	secret    bool // it includes a secret, whose length must not be told
	discarded int  // how many bytes are known to have been discarded
	told      bool // a view has said so
	earlier   int  // bytes discarded after the previous command, which no view told of

	password       *editedLine // the one that a person has begun to type, if any
	passwordInputs uint64      // the session's count of inputs after its latest key
}

// drainLocked makes the shell discard whatever typing the command leaves unread.
func (s *Session) drainLocked(c *command) error {
	if s.shell == nil {
		return nil
	}
	// If a prompt comes before the command, triggerLocked tells the shell after that.
	if !s.promptsFirstLocked(c) {
		if err := s.channel.Drain(); err != nil {
			return fmt.Errorf("tell the shell to discard unread input: %w", err)
		}
	}
	c.draining = true
	return nil
}

// promptsFirstLocked reports whether the shell will prompt before it takes a command.
func (s *Session) promptsFirstLocked(c *command) bool {
	return c.pending() && (c.moved || s.startingQuietlyLocked())
}

// startingQuietlyLocked reports whether the shell reads its start-up files, and
// they have asked nothing. Typing is then for what follows them.
func (s *Session) startingQuietlyLocked() bool {
	return s.shell != nil && !s.prompt.seen && s.asked == 0
}

// dropUnreadLocked empties the queue at the end of a command's output, if what
// is in it was for that command alone.
func (s *Session) dropUnreadLocked() {
	c := s.command
	switch {
	case s.promptsFirstLocked(c):
		s.channel.Typed() // the command is still to come, and its typing waits in the queue
	case c.draining && !c.done, s.startup.draining && !s.startup.done:
		c.discarded += s.queue.clear()
		s.noteTypedLocked()
	}
}

// noteTypedLocked lets a shell that is discarding typing stop, once no more is on its way.
func (s *Session) noteTypedLocked() {
	if q := &s.queue; !q.writing && len(q.items) == 0 && q.secrets == 0 {
		s.channel.Typed()
	}
}

// takesSecretLocked reports whether so many bytes, typed now, answer a password
// prompt. That includes typing with echo off before any prompt has been recognised.
func (s *Session) takesSecretLocked(size int, probe pty.Probe) bool {
	unechoed := probe.EchoOff == pty.Yes && probe.Canonical == pty.Yes && s.command.started && !s.command.done && size < bulk
	return s.state == StateSecret || unechoed
}

// protectAnswerLocked treats the first line of an answer to a password prompt as
// a secret, since the program may have stopped reading it.
func (s *Session) protectAnswerLocked(data string, probe pty.Probe) {
	answer, _, _ := strings.Cut(data, "\r")
	if s.takesSecretLocked(len(data), probe) && checkSecret([]byte(answer)) == nil && answer != "" {
		s.redactor.Add([]byte(answer))
		s.command.secret = s.drainLocked(s.command) == nil
	}
}

// discardNoteLocked tells of typing that was discarded, or returns "".
func (op *Operation) discardNoteLocked() string {
	c := op.command
	if op.atPrompt && !op.reading {
		return ""
	}
	c.told = c.done
	switch {
	case c.discarded > 0 && c.secret:
		return "The program never read the secret or other input, which was discarded."
	case c.discarded > 0:
		return fmt.Sprintf("At least %d bytes of input that the program never read were discarded.", c.discarded)
	case c.earlier > 0 && !op.reading:
		return "Input that the previous command never read was discarded."
	}
	return ""
}
