package sessions

import (
	"bytes"
	"slices"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/hook"
)

const (
	// maxMarks is more marks than a screen shows of one command.
	maxMarks = 256
	// maxPaint is more than one paint of a screen.
	maxPaint = 64 << 10
)

// consoleState is what a session has learnt of the console that is built into
// Windows, which paints a grid of cells in place of passing output on. That
// console is the session's own on Windows, and ssh brings its output anywhere.
type consoleState struct {
	hasText     bool // the terminal has sent some
	justCleared bool // the last thing that it sent was the sequence that clears the screen
	shellPastes bool // the shell's line editor takes bracketed pastes
	resizeDue   bool // the size has changed, and the console has not painted at the new one yet

	// A paint from the top left corner repeats the marks that are on the screen.
	painting    bool
	paintInputs uint64      // the session's count of inputs when it began
	marks       []hook.Mark // the latest, since the shell last prompted

	// The command, if any, that had not been seen to start when the screen was painted over.
	wiped      *command
	wipedAt    time.Time
	wipedStart int64
}

// followConsoleLocked is told of each sequence before it is stored.
func (s *Session) followConsoleLocked(seq []byte) {
	c := &s.display.console
	switch string(seq) {
	case "\x1b[2J":
		// The console's first frame clears the screen and resets the colours.
		if c.justCleared = true; s.channel.Painted && !c.hasText {
			s.log.SetPainted(true)
		}
		return
	case "\x1b[m":
		if c.justCleared && !s.channel.Painted && !s.display.modes.Alternate {
			s.log.SetPainted(true)
		}
	case "\x1b[H":
		if s.paintsLocked() {
			s.paintBeginsLocked()
		}
	default:
		// A paint has no other absolute move, and shows the cursor when it is done.
		c.painting = c.painting && seq[len(seq)-1] != 'H' && string(seq) != "\x1b[?25h"
	}
	c.justCleared = false
}

// paintsLocked reports whether the session's own console is the one that paints.
func (s *Session) paintsLocked() bool { return s.channel.Painted && s.log.Current().Painted }

// paintBeginsLocked notes that the console starts to paint from the top left corner.
func (s *Session) paintBeginsLocked() {
	c, command := &s.display.console, s.command
	c.painting, c.paintInputs = true, s.inputs
	switch {
	case c.resizeDue:
		s.redactor.Flush()
		s.applySizeLocked()
	case !command.started && !command.done && !s.prompt.repainting && s.prompt.seen && !s.wipedLocked(command):
		c.wiped, c.wipedAt, c.wipedStart = command, time.Now(), s.log.End()
	}
}

// applySizeLocked makes the output that follows be read at the terminal's size.
func (s *Session) applySizeLocked() {
	s.display.console.resizeDue = false
	s.log.Resize(s.log.Options.Cols, s.log.Options.Rows)
	s.scanner.SetWidth(s.log.Options.Cols)
}

// repaintedLocked reports whether a mark has been painted before. Those of earlier
// prompts need no check, since their serial gives them away.
func (s *Session) repaintedLocked(m hook.Mark) bool {
	console, c := &s.display.console, s.command
	if !s.paintsLocked() || m.Serial < s.prompt.serial {
		return false
	}
	if m.Serial > s.prompt.serial {
		console.marks = console.marks[:0]
	}
	if !slices.Contains(console.marks, m) {
		console.marks = append(console.marks[max(0, len(console.marks)-maxMarks):], m)
		return false
	}
	switch m.Kind {
	case hook.Asking:
		return false // they come in pairs, and leave the state as it was
	case hook.PromptStart, hook.PromptEnd:
		if !c.started || c.done {
			return false // a line editor has drawn its prompt again, which must be hidden again
		}
	}
	return console.painting && console.paintInputs == s.inputs
}

// afterPaintedMarkLocked makes up for what the console does out of the marks'
// order, or out of sight. paste is whether pastes were bracketed before the mark.
func (s *Session) afterPaintedMarkLocked(m hook.Mark, paste bool) {
	console, p := &s.display.console, &s.prompt
	switch m.Kind {
	case hook.Ended, hook.Done:
		// Modes overtake text, so the line editor may have asked for this one already.
		s.display.modes.Paste = paste && (console.shellPastes || !p.seen)
		if c := s.command; s.wipedLocked(c) && c.started {
			s.channel.Withdraw()
		}
	case hook.PromptEnd:
		console.shellPastes, console.wiped = console.shellPastes || paste, nil
		// The console answers queries itself, and an answer that nothing read is typed here.
		p.touched, p.replied = true, true
	}
}

// wipedLocked reports whether a command seems to have cleared the screen before
// its start mark was painted. If a prompt follows, the shell cleared it instead.
func (s *Session) wipedLocked(c *command) bool { return s.display.console.wiped == c }

// recoverConsoleLocked gives up on what the console should have sent by now.
func (s *Session) recoverConsoleLocked(now time.Time) {
	console, c := &s.display.console, s.command
	if console.resizeDue && now.Sub(s.watch.activeAt()) >= quietTime {
		s.applySizeLocked()
	}
	if c.started || c.done || !s.wipedLocked(c) || s.prompt.hiding || now.Sub(console.wipedAt) < quietTime/2 {
		return
	}
	from := s.log.Clamp(console.wipedStart)
	if paint := s.log.Bytes(from, min(s.log.End(), from+maxPaint)); !bytes.Contains(paint, []byte("\x1b[K\r\n\x1b[K")) {
		return // no rows were erased, so it may only be the echo of a line in the top row
	}
	if c.id == 0 {
		s.typedLocked(hook.Mark{Kind: hook.Typed})
	} else {
		// The hand-over stays until the command is done, in case the shell has not read it.
		s.hideTriggerLocked(c)
		s.startedLocked(c)
		s.reportStartLocked(s.eventLocked(c, false, c.whole))
	}
	c.start = console.wipedStart
	s.log.Pin(c.start)
}
