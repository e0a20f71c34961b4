package sessions

import (
	"bytes"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/hook"
)

// hideTriggerLocked hides the trigger's echo, and shows viewers the command instead.
func (s *Session) hideTriggerLocked(c *command) {
	from := s.log.Clamp(max(s.prompt.end, c.triggerFrom))
	if s.wipedLocked(c) {
		s.log.Hide(from)
		s.log.Show(s.display.console.wipedStart)
		return
	}
	if c.inner {
		s.hideNestedTriggerLocked(c)
		return
	}
	echo := s.log.Bytes(from, s.log.End())
	lines, most := bytes.Count(echo, []byte("\n")), 1
	if s.channel.Painted {
		most = 4 // the margin and the marks add lines
	}
	if lines <= most {
		s.log.Hide(from)
		s.showCommandLocked(lines == 1)
		s.log.Show(s.log.End())
		return
	}
	// A background job printed meanwhile. Its lines stay.
	for line := range bytes.Lines(echo) {
		if i := bytes.LastIndex(line, []byte(hook.Trigger)); i >= 0 {
			s.log.Hide(from)
			i += len(hook.Trigger)
			s.log.Show(from + int64(i+blankLine(line[i:])))
		}
		from += int64(len(line))
	}
}

// hideClearingLocked hides how a line editor makes room for its prompt, which
// would wipe a last line of output that ends in a carriage return.
func (s *Session) hideClearingLocked() {
	const most = 256
	p, end := &s.prompt, s.log.End()
	if p.report != nil && p.start < end && end-p.start <= most && blankLine(s.log.Bytes(p.start, end)) > 0 {
		s.log.Hide(p.start)
	}
}

// blankLine returns the length of p if it holds no text, and otherwise 0.
func blankLine(p []byte) int {
	for token := range escape.Tokens(p) {
		if token[0] != escape.Esc && len(bytes.TrimSpace(token)) > 0 {
			return 0
		}
	}
	return len(p)
}

func (s *Session) showCommandLocked(overTrigger bool) {
	p := &s.prompt
	line := clip(s.summaryLocked(), max(8, s.log.Options.Cols/2))
	switch {
	case s.channel.Painted: // ConPTY counts rows, so it goes on the mark's line
		s.log.Append(escape.Note{Kind: escape.NoteCaption}.Append(nil, line))
	case overTrigger && p.start <= p.end && p.start == s.log.Clamp(p.start):
		s.log.Append([]byte("\x1b[A\r\x1b[K" + string(s.log.Bytes(p.start, p.end)) + line + "\r\n"))
	}
}

// skipEchoLocked makes a command without a start mark begin after its echo.
func (s *Session) skipEchoLocked(c *command) {
	if s.wipedLocked(c) {
		c.start = s.display.console.wipedStart
		return
	}
	from := s.log.Clamp(c.start)
	echo, end := s.log.Bytes(from, min(from+4<<10, s.log.End())), 0
	for line := range bytes.Lines(echo) {
		if end += len(line); line[len(line)-1] == '\n' && !goesOnWrapping(echo[end:]) {
			c.start = from + int64(end)
			return
		}
	}
}

// goesOnWrapping reports whether the line feed before p only scrolled Windows's
// console, in the middle of a line that wraps.
func goesOnWrapping(p []byte) bool {
	for token := range escape.Tokens(p) {
		if token[0] != escape.Esc {
			break
		}
		c, _ := escape.ParseCSI(token)
		if note, _, ok := c.Note(); ok && note.Kind == escape.NoteRepeat {
			return true
		}
	}
	return false
}
