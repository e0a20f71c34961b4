package sessions

import (
	"strings"
	"time"
)

// A POSIX shell has no hook that runs before a command, so it cannot mark the start
// of a typed line. This file infers such commands from what was typed and echoed.

// maxUnread bounds the typed lines that wait for such a shell to run them.
const maxUnread = 1000

// unreadTyping is what was typed while a command ran or was incomplete.
type unreadTyping struct {
	lines   []typedLine
	partial typedLine // still without its Enter
	waitsAt int       // the serial of the prompt at which, the hook says, typing waits
}

type typedLine struct {
	text string
	from int64 // the end of the log when its typing began
}

// add takes in typing, given the end of the log.
func (u *unreadTyping) add(data string, end int64) {
	if i := strings.LastIndexByte(data, '\x03'); i >= 0 { // the terminal drops what waits
		u.lines, u.partial, data = nil, typedLine{}, data[i+1:]
	}
	for len(u.lines) < maxUnread && len(u.partial.text) < MaxCommand {
		if u.partial.text == "" {
			u.partial.from = end
		}
		i := strings.IndexAny(data, "\r\n")
		if i < 0 {
			u.partial.text += data
			return
		}
		u.lines = append(u.lines, typedLine{strings.TrimSpace(u.partial.text + data[:i]), u.partial.from})
		u.partial, data = typedLine{}, data[i+1:]
	}
}

// startUnmarkedLocked starts a typed command at the end of its echo, in a shell
// that cannot mark that.
func (s *Session) startUnmarkedLocked() {
	s.startUnreadLocked()
	l, c := s.nest.top(), s.command
	if l == nil || l.marksTyped || c.id != 0 || c.started || c.done || c.bare || s.prompt.report != nil || s.log.LineStart(s.log.End()) <= c.start {
		return
	}
	typedAt := c.start
	s.skipEchoLocked(c)
	// Windows's console also sends a line feed to wrap the echo, and only the text after it tells which.
	if c.start == typedAt || s.channel.Painted && s.echoLocked(c.start, s.log.End()) == "" {
		c.start = typedAt
		return
	}
	start, continued := c.start, s.prompt.continued
	text := s.echoLocked(c.promptEnd, start)
	s.startedLocked(c)
	c.start, c.text, s.prompt.continued = start, s.describeLocked(text), continued
	s.log.Pin(start)
	event := s.eventLocked(c, true, text)
	event.Cursor = start
	s.reportStartLocked(event)
}

// noteUnreadLocked keeps the lines that such a shell may run later, which are
// those that answer no program's question.
func (s *Session) noteUnreadLocked(data string, atPrompt bool) {
	l := s.nest.top()
	if l == nil || l.marksTyped || s.state == StateSecret || s.state == StateInput && !s.prompt.continued {
		return
	}
	if atPrompt {
		l.unread = unreadTyping{}
	}
	l.unread.add(data, s.log.End())
}

// startUnreadLocked keeps the session from being idle at a prompt where the shell
// finds a line. A run would otherwise be typed into whatever that line starts.
func (s *Session) startUnreadLocked() {
	l := s.nest.top()
	if l == nil || len(l.unread.lines) == 0 || l.unread.waitsAt != s.prompt.serial || s.state != StateIdle || s.prompt.report != nil {
		return
	}
	l.unread.waitsAt = 0
	s.enterUnreadLocked()
	if line := l.unread.lines[0]; s.wasEchoedLocked(line) {
		s.command.text = s.describeLocked(line.text)
	}
}

// enterUnreadLocked begins the command of a line that was typed before the latest prompt.
func (s *Session) enterUnreadLocked() {
	c := &command{reported: true, started: true, nestedState: nestedState{typedAhead: true}}
	s.enterLocked(c)
	c.start = s.log.Clamp(s.prompt.end)
	s.log.Pin(c.start)
}

// wasEchoedLocked tells a line that may be a command from a password.
func (s *Session) wasEchoedLocked(line typedLine) bool {
	s.redactor.Flush()
	return line.text != "" && strings.Contains(s.echoLocked(s.log.Clamp(line.from), s.log.End()), line.text)
}

// reportUnreadLocked reports the next such line, if the shell has just read one
// that no event has told of. code is nil if the line left its command incomplete.
func (s *Session) reportUnreadLocked(l *level, code *int) {
	entered := s.command.typedAhead && !s.command.done
	if p := &s.prompt; len(l.unread.lines) == 0 || p.cancelled || !s.command.done && !entered && !p.continued {
		return
	}
	line := l.unread.lines[0]
	if l.unread.lines = l.unread.lines[1:]; !s.wasEchoedLocked(line) {
		return
	}
	if code != nil { // the shell is busy until its prompt, which must not end a line typed meanwhile
		if !entered {
			s.enterUnreadLocked()
		}
		s.command.text = s.describeLocked(line.text)
	}
	event := s.eventLocked(&command{reported: true}, true, line.text)
	event.StartedAt = time.Now()
	s.manager.publishCommand(*event)
	event.EndedAt, event.ExitCode = event.StartedAt, code
	s.manager.publishCommand(*event)
}
