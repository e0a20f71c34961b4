package sessions

import (
	"bytes"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/holdfast/holdfast/sessions/internal/pty"
)

const (
	// maxSecret is what a terminal takes on one line.
	maxSecret = 4095
	// endTime is how long the marks of a command that has just ended take to
	// arrive. slowEndTime allows for a busy machine.
	endTime     = 30 * time.Millisecond
	slowEndTime = 2 * time.Second
)

// Question says who is asking for a secret, at one moment. Show it to the
// operator before they type.
type Question struct {
	SessionID string
	// Command is what is running, and Prompt its last line of output.
	Command, Prompt string
	// Inside names the nested shell in which it runs, if any.
	Inside string
	// State is StateSecret if a password seems to be wanted. In any other,
	// the operator should confirm.
	State State

	command *command
	inputs  uint64
	line    int64 // where the prompt's line starts
	mode    terminalMode
}

// terminalMode changes when a shell returns to its prompt, sooner than its
// marks can be read.
type terminalMode struct{ echoOff, canonical pty.Answer }

func modeOf(probe pty.Probe) terminalMode { return terminalMode{probe.EchoOff, probe.Canonical} }

// Question returns who is asking. An idle session refuses with [ErrNotAsking],
// since its shell would run a secret as a command.
func (s *Session) Question() (Question, error) {
	mode := modeOf(s.term.Probe())
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.questionLocked(mode)
}

func (s *Session) questionLocked(mode terminalMode) (Question, error) {
	if err := s.checkLiveLocked(); err != nil {
		return Question{}, err
	}
	c := s.command
	// Before 4.4, bash does not say that a typed line has started. The mode does.
	started := c.started || !s.prompt.seen || c.id == 0 && mode == terminalMode{pty.Yes, pty.Yes}
	if c.done || !started || s.prompt.hiding {
		return Question{}, refuse(ErrNotAsking, "session %s is at its prompt, where a secret would run as a command; start the command that asks for it first", s.id)
	}
	shown := strings.TrimSpace(s.log.Tail(c.start, 2<<10))
	return Question{
		SessionID: s.id, Command: s.summaryLocked(), Prompt: shown[strings.LastIndexByte(shown, '\n')+1:],
		Inside: s.placeLocked().inside, State: s.state,
		command: c, inputs: s.inputs, line: s.log.LineStart(s.log.End()), mode: mode,
	}, nil
}

// WriteSecret types a secret and Enter, unless the command or its prompt has
// changed since q, which gives [ErrNotAsking]. From then on the secret is
// redacted from the output: for the life of the session or, if it has fewer than
// 8 characters, until the command ends. If the command leaves it unread, the
// shell discards it. The caller may wipe secret afterwards.
func (s *Session) WriteSecret(q Question, secret []byte) error {
	if err := checkSecret(secret); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.stillAskingLocked(q, q.mode); err != nil {
		return err
	}
	s.queue.secrets++
	defer func() {
		s.queue.secrets--
		s.noteTypedLocked()
	}()
	if err := s.drainLocked(q.command); err != nil {
		return err
	}
	q.command.secret = true
	if err := s.awaitLateEndLocked(q); err != nil {
		return err
	}
	s.redactor.Add(secret)
	return s.typeLocked([]*keystrokes{{data: string(secret) + "\r"}})
}

func checkSecret(secret []byte) error {
	if len(secret) > maxSecret || !utf8.Valid(secret) || bytes.ContainsFunc(secret, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return refuse(ErrInvalidArgument, "a secret is one line of text, of at most %d bytes; nothing was typed", maxSecret)
	}
	return nil
}

// awaitLateEndLocked guards against a command that ended just before the shell
// was told to discard typing, so that the secret would run as a command. It waits
// for such a command's marks, and for longer while the shell is busy or output is unread.
func (s *Session) awaitLateEndLocked(q Question) error {
	for deadline := time.Now().Add(slowEndTime); ; {
		s.mu.Unlock()
		time.Sleep(endTime)
		probe := s.term.Probe()
		s.mu.Lock()
		err := s.stillAskingLocked(q, modeOf(probe))
		busy := probe.ShellInFront == pty.Yes && probe.Reading == pty.No && probe.Polling == pty.No
		if err != nil || !busy && probe.Unread != pty.Yes || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *Session) stillAskingLocked(q Question, mode terminalMode) error {
	now, err := s.questionLocked(mode)
	if err == nil && q.State != StateSecret && now.State.asks() {
		now.State = q.State // it has only been recognised since
	}
	if err == nil && (now != q || len(s.queue.items) > 0) {
		return refuse(ErrNotAsking, "the command or prompt in session %s changed meanwhile, so nothing was typed; look at it and try again", s.id)
	}
	return err
}
