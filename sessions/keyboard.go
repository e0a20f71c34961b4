package sessions

import (
	"unicode"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// minDraft is the length from which a password is redacted before its Enter, for
// programs that do not wait for one. Redacting a shorter start would give it away.
const minDraft = 4

// Type writes a keyboard's bytes as they are, for a person at a real terminal.
// Like StartInput, it never blocks. A line that is begun at a password prompt, or
// while echo is off, is redacted from the output as [Session.WriteSecret] describes.
func (s *Session) Type(raw []byte) error {
	if len(raw) == 0 {
		return nil
	}
	probe := s.term.Probe()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.protectKeysLocked(raw, probe)
	return s.typeLocked([]*keystrokes{{data: string(raw)}})
}

// TakesSecret reports whether a line that is begun now would be a password. Unlike
// [StateSecret], it is true from the moment at which echo goes off.
func (s *Session) TakesSecret() bool {
	probe := s.term.Probe()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.takesSecretLocked(0, probe)
}

// protectKeysLocked is protectAnswerLocked for a line that comes a key at a time.
func (s *Session) protectKeysLocked(raw []byte, probe pty.Probe) {
	c := s.command
	if c.done || s.state == StateExited {
		return
	}
	if c.password == nil || c.passwordInputs != s.inputs { // other input may have ended its line
		if c.password = nil; !s.takesSecretLocked(len(raw), probe) {
			return
		}
		c.password = new(editedLine)
	}
	c.passwordInputs = s.inputs + 1
	ended := c.password.take(raw)
	text := []byte(string(*c.password))
	if len(text) > 0 && !c.secret {
		c.secret = s.drainLocked(c) == nil
	}
	switch {
	case ended:
		s.redactor.Revise(text, true)
		c.password = nil
	case len(*c.password) >= minDraft:
		s.redactor.Revise(text, false)
	}
}

// editedLine is the text that a terminal's line editing makes of some keys.
type editedLine []rune

// take applies keys up to the one that ends the line, and reports whether one did.
func (l *editedLine) take(raw []byte) (ended bool) {
	for token := range escape.Tokens(raw) {
		if token[0] == escape.Esc {
			continue // an arrow, or the bracket of a paste
		}
		for _, key := range string(token) {
			if l.press(key) {
				return true
			}
		}
	}
	return false
}

func (l *editedLine) press(key rune) (ended bool) {
	const ctrlC, ctrlD, ctrlU, ctrlW, backspace = 0x03, 0x04, 0x15, 0x17, 0x7f
	switch key {
	case '\r', '\n', ctrlC, ctrlD:
		return true
	case backspace, '\b':
		*l = (*l)[:max(0, len(*l)-1)]
	case ctrlU:
		*l = (*l)[:0]
	case ctrlW:
		l.eraseWhile(func(r rune) bool { return !inWord(r) })
		l.eraseWhile(inWord)
	default:
		if (key == '\t' || !unicode.IsControl(key)) && len(*l) < maxSecret {
			*l = append(*l, key)
		}
	}
	return false
}

func (l *editedLine) eraseWhile(erased func(rune) bool) {
	for len(*l) > 0 && erased((*l)[len(*l)-1]) {
		*l = (*l)[:len(*l)-1]
	}
}

// inWord is as Linux's terminals have it.
func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
