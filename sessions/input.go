package sessions

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/holdfast/holdfast/sessions/internal/keys"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

const (
	// settleTime is the silence after which the reaction to typing is taken to
	// be over. A command entered at the prompt will report its end, so it gets longer.
	settleTime        = 500 * time.Millisecond
	commandSettleTime = 2 * time.Second
	maxKeys           = 1000
)

// Input is something to type.
type Input struct {
	// Data is typed first. Each kind of line end means Enter. Several lines go
	// as a paste if the program has asked for that.
	Data string
	// Keys follow Data: "enter", "tab", "escape", "up", "f5", "ctrl-c" and so on.
	Keys []string
}

func (in Input) parse() ([]keys.Key, error) {
	switch {
	case len(in.Data) > MaxCommand || len(in.Keys) > maxKeys:
		return nil, refuse(ErrInvalidArgument, "one input takes at most %d bytes of data and %d keys; send it in parts", MaxCommand, maxKeys)
	case in.Data == "" && len(in.Keys) == 0:
		return nil, refuseWith(StepRead, ErrInvalidArgument, "there is nothing to type; give data or keys")
	}
	parsed := make([]keys.Key, len(in.Keys))
	for i, name := range in.Keys {
		var err error
		if parsed[i], err = keys.Parse(name); err != nil {
			return nil, &Refusal{Kind: ErrInvalidArgument, Cause: err}
		}
	}
	return parsed, nil
}

// Input types, and waits as asked. Without For or UntilAsked, the wait also
// ends once the output settles. The view holds what followed.
func (s *Session) Input(ctx context.Context, in Input, wait Wait) (View, error) {
	return await(ctx)(s.StartInput(in, wait))
}

// StartInput is Input without the wait. It never blocks on a program that does
// not read: typing is queued, and refused with [ErrCapacity] once the queue is
// full. Ctrl-C is never refused, and overtakes typing that is stuck.
func (s *Session) StartInput(in Input, wait Wait) (*Operation, error) {
	parsed, err := in.parse()
	if err != nil {
		return nil, err
	}
	t, err := wait.terms()
	if err != nil {
		return nil, err
	}
	data := keys.Enters(in.Data)
	var probe pty.Probe
	if t.pattern != nil || len(data) >= bulk || strings.Contains(data, "\r") {
		probe = s.term.Probe()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	op, wasClean := s.operationLocked(t), !s.prompt.dirty
	op.ahead = s.state == StateRunning && s.command.started && probe.Reading == pty.No && probe.Canonical == pty.Yes && entersLine(data)
	strokes := s.encodeLocked(data, parsed, probe)
	s.protectAnswerLocked(data+leadingCharacters(parsed), probe)
	if err := s.typeLocked(strokes); err != nil {
		return nil, err
	}
	op.settle, op.asked = settleTime, s.asked
	if op.command != s.command {
		op.command, op.entered, op.atPrompt, op.settle = s.command, true, false, commandSettleTime
		op.lines = strings.Contains(strings.TrimRight(data, "\r"), "\r") && strokes[0].data == data
		if wasClean && !op.lines && !strings.ContainsAny(data, "\x1b\t") && len(parsed) <= 1 {
			s.command.text, s.command.whole = s.describeLocked(data), strings.TrimSpace(data)
		}
	}
	if probe.EchoOff != pty.Yes || probe.Canonical != pty.Yes {
		op.echo = data
	}
	s.lastInput = op
	return op, nil
}

// leadingCharacters returns the text that keys type before the first one that is not a character.
func leadingCharacters(parsed []keys.Key) string {
	var text strings.Builder
	for _, key := range parsed {
		sent := key.Encode(false)
		if strings.ContainsFunc(sent, unicode.IsControl) {
			break
		}
		text.WriteString(sent)
	}
	return text.String()
}

// encodeLocked returns what to write for data and keys.
func (s *Session) encodeLocked(data string, parsed []keys.Key, probe pty.Probe) []*keystrokes {
	var strokes []*keystrokes
	data, interrupts := strings.CutSuffix(data, keys.Interrupt)
	switch {
	case data == "":
	case s.pastesLocked():
		strokes = append(strokes, &keystrokes{data: keys.Paste(data)})
	case probe.Canonical == pty.Yes && s.state != StateIdle && !s.forFirstPromptLocked():
		strokes = append(strokes, &keystrokes{data: keys.Unlimited(data)})
	default:
		strokes = append(strokes, &keystrokes{data: data})
	}
	if interrupts {
		strokes = append(strokes, &keystrokes{data: keys.Interrupt})
	}
	for _, key := range parsed {
		k := &keystrokes{data: key.Encode(s.display.modes.CursorKeys)}
		// Escape and the next key would otherwise read as one, with Alt.
		k.apart = len(strokes) > 0 && strings.HasSuffix(strokes[len(strokes)-1].data, "\x1b")
		strokes = append(strokes, k)
	}
	return strokes
}

// typeLocked queues a caller's typing, and follows what it does to the state.
func (s *Session) typeLocked(strokes []*keystrokes) error {
	if err := s.checkLiveLocked(); err != nil {
		return err
	}
	size := 0
	for _, k := range strokes {
		if k.data != keys.Interrupt {
			size += len(k.data)
		}
	}
	if size > 0 && !s.queue.fits(size, len(strokes)) {
		return refuse(ErrCapacity, "session %s has %d bytes of input that its program has not read; nothing was typed. "+
			"Wait for it, or press ctrl-c or close the session", s.id, s.queue.size)
	}
	if c := s.command; size >= bulk && !c.done && !s.forFirstPromptLocked() {
		_ = s.drainLocked(c) // failing that, it goes to the shell, as in any terminal
	}
	if p := &s.prompt; p.replied && s.state == StateIdle && !p.dirty && s.shell.Erase != "" {
		s.enqueueLocked(&keystrokes{data: s.shell.Erase})
	}
	s.inputs++
	s.watch.typedAt, s.prompt.touched, s.prompt.replied = time.Now(), true, false
	for _, k := range strokes {
		data, atPrompt := k.data, s.state == StateIdle
		s.strokeLocked(k)
		s.followTypingLocked(data, atPrompt)
	}
	if s.state.asks() {
		s.setStateLocked(StateRunning)
	}
	if s.state != StateIdle {
		s.armLocked(quietTime)
	}
	return nil
}

func (s *Session) strokeLocked(k *keystrokes) {
	c, p := s.command, &s.prompt
	switch {
	case k.data == keys.Interrupt && s.state == StateIdle:
		s.cancelLineLocked(false)
		return
	case k.data == keys.Interrupt:
		s.interruptLocked(k)
		return
	case s.state != StateIdle:
		c.bare = c.bare && c.started
	case entersLine(k.data):
		line := strings.TrimSpace(k.data)
		s.enterLocked(&command{bare: !p.dirty && (line == "" || line[0] == '#')})
	default:
		p.dirty = true
	}
	s.enqueueLocked(k)
}

// entersLine reports whether typing has an Enter outside of a paste.
func entersLine(data string) bool {
	if i := strings.LastIndex(data, "\x1b[201~"); i >= 0 {
		data = data[i:]
	}
	return strings.ContainsAny(data, "\r\n")
}

// interruptLocked presses Ctrl-C on a command.
func (s *Session) interruptLocked(k *keystrokes) {
	c := s.command
	c.interrupted = true
	switch {
	case c.pending() && !s.prompt.seen && time.Since(s.openedAt) < startTime:
		// The shell is still reading the user's files, which Ctrl-C would cut short.
		s.channel.Withdraw()
		c.done, c.end, s.command = true, s.log.End(), s.startup
		s.queue.clear()
		s.noteTypedLocked()
		s.setStateLocked(StateRunning)
		return
	case s.prompt.continued && s.shell.Cancel != "":
		c.bare = true
		k.data = s.shell.Cancel
	}
	s.enqueueLocked(k)
}

// InputCount changes whenever anything is typed into the session, by any means.
func (s *Session) InputCount() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inputs
}

// CommandText returns the part of in that, typed now, would go to the shell's
// prompt. It leaves out what follows the first Enter, unless that is part of a
// paste, since the command may take it as its own input. Keys that are not
// characters are written as <name>.
func (s *Session) CommandText(in Input) string {
	s.mu.Lock()
	idle, pastes := s.state == StateIdle, s.pastesLocked()
	s.mu.Unlock()
	parsed, err := in.parse()
	if !idle || err != nil {
		return ""
	}
	data := keys.Enters(in.Data)
	if pastes && keys.Paste(data) != data {
		return strings.ReplaceAll(strings.TrimRight(data, "\r"), "\r", "\n")
	}
	text, _, entered := strings.Cut(data, "\r")
	for i, key := range parsed {
		sent := key.Encode(false)
		if entered || entersLine(sent) {
			break
		}
		if strings.ContainsFunc(sent, unicode.IsControl) {
			sent = "<" + in.Keys[i] + ">"
		}
		text += sent
	}
	return text
}

// forFirstPromptLocked reports whether typing now will be read at the shell's first prompt.
func (s *Session) forFirstPromptLocked() bool {
	return s.command == s.startup && s.startingQuietlyLocked()
}

func (s *Session) pastesLocked() bool {
	return s.display.modes.Paste || s.state == StateIdle && s.shell.Pastes
}
