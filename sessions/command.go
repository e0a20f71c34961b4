package sessions

import (
	"strings"
	"time"
	"unicode"

	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/mask"
)

// maxSummary is how much of a command is kept to describe it.
const maxSummary = 200

// command is one turn of the shell, from a prompt to the next. It is guarded by
// its session's lock.
type command struct {
	text   string // the beginning of its text, with secrets masked
	whole  string // its whole text, if known; kept until it has been reported
	at     time.Time
	number int  // see CommandEvent; 0 for the shell's start
	id     int  // of its hand-over, or 0 if it was typed
	bare   bool // it was typed, and may be an empty line or a comment

	promptEnd   int64     // the end of the prompt at which it was entered
	triggeredAt time.Time // when its trigger was last typed
	triggerFrom int64     // the end of the log at that time
	retries     int
	behind      int  // how many items were queued for the shell's first prompt before it
	moved       bool // the shell has entered its folder, and takes it after the next prompt
	startedAt   time.Time
	started     bool // the shell has printed its start mark
	reported    bool // its start has been given to those who watch commands
	interrupted bool
	erased      bool // a half-typed line was cleared to make way for it
	restarted   bool // it ended the shell, and a new one took over
	drainState
	nestedState

	start, end int64 // where its output is in the log; end is valid once it is done
	done       bool
	killed     bool // the session ended while it ran
	exitCode   *int
}

// pending reports whether the command waits to be taken by the shell.
func (c *command) pending() bool { return c.id != 0 && !c.started && !c.done }

// promptState follows the shell's marks.
type promptState struct {
	serial     int
	seen       bool       // there has been a prompt
	report     *hook.Mark // the Done mark whose prompt is still to come
	reportedAt time.Time
	start, end int64 // the latest prompt in the log
	hiding     bool  // the command's output is over, and the shell's has begun
	repainting bool
	dirty      bool  // something was typed at this prompt
	touched    bool  // something was typed since the last hand-over
	cancelled  bool  // the next prompt answers a Ctrl-C typed at this one
	replied    bool  // a query was answered since the last typing, and that may be on the line
	continued  bool  // the typed line is incomplete
	guessed    bool  // the latest prompt had no marks, and was taken to be up after a silence
	wants      State // what the shell itself is reading, if anything
}

func (s *Session) markLocked(m hook.Mark) {
	p := &s.prompt
	if s.channel.Painted && (m.Serial < p.serial || m.Kind == hook.Done && m.Serial == p.serial) {
		return // the console has repainted a mark of an earlier prompt
	}
	s.redactor.Flush()
	switch m.Kind {
	case hook.Typed:
		s.typedLocked(m)
	case hook.Taken:
		if c := s.command; c.pending() && c.id == m.ID {
			s.channel.Withdraw()
			s.hideTriggerLocked(c)
			s.startedLocked(c)
			s.reportStartLocked(s.eventLocked(c, false, c.whole))
		}
	case hook.Moved:
		if c := s.command; c.pending() {
			c.moved = true
			s.log.Hide(s.log.Clamp(max(p.end, c.triggerFrom)))
		}
	case hook.Unread:
		s.command.discarded += m.Count
	case hook.Ended:
		s.outputEndedLocked()
		s.log.Hide(s.log.End())
	case hook.Done:
		s.outputEndedLocked()
		s.doneLocked(m)
	case hook.PromptStart:
		s.hideClearingLocked()
		p.start = s.log.End()
		s.log.Hide(p.start)
	case hook.PromptEnd:
		s.promptLocked()
	case hook.Continuation:
		p.continued = true
	case hook.Asking:
		p.wants = State(m.Wants)
	case hook.Restarted:
		s.command.restarted = true
		s.channel.Repair()
	}
}

// enterLocked begins a command.
func (s *Session) enterLocked(c *command) {
	c.at, c.start, c.number, c.promptEnd = time.Now(), s.log.End(), s.report.nextNumber(), s.prompt.end
	if last := s.command; !last.told {
		c.earlier = last.discarded
	}
	s.command, s.watch.typedAt = c, c.at
	s.stopRepaintLocked()
	s.log.Pin(c.start)
	s.setStateLocked(StateRunning)
	s.armLocked(quietTime)
}

// typedLocked notes that a typed line has started to run.
func (s *Session) typedLocked(m hook.Mark) {
	c, text := s.command, s.typedTextLocked(m)
	if c.done { // it was typed ahead
		c = &command{}
		s.enterLocked(c)
	}
	if !c.started && c.id == 0 {
		c.text = s.describeLocked(text)
		s.startedLocked(c)
	}
	if text == "" {
		c.bare = c.id == 0 && !c.reported
		return
	}
	s.reportEndLocked(&m.Status) // in a paste, this mark has the status of the line before
	s.reportStartLocked(s.eventLocked(c, true, text))
}

func (s *Session) startedLocked(c *command) {
	c.started, c.startedAt, c.start = true, time.Now(), s.log.End()
	s.prompt.continued = false
	s.display.reset()
	s.log.Pin(c.start)
	s.releaseLocked()
	s.setStateLocked(StateRunning)
}

// outputEndedLocked resets the terminal modes and typing that a command leaves behind.
func (s *Session) outputEndedLocked() {
	s.prompt.hiding, s.prompt.wants = true, ""
	s.dropUnreadLocked()
	if s.display.modes.Alternate { // a full-screen program died without leaving that screen
		s.display.modes.Alternate = false
		s.switchScreenLocked([]byte("\x1b[?1049l"))
	}
	s.restoreMarginsLocked()
	s.display.reset()
	s.display.modes.Paste, s.display.modes.CursorHidden = false, false
}

func (s *Session) doneLocked(m hook.Mark) {
	p := &s.prompt
	p.serial, p.report, p.reportedAt, p.start = m.Serial, &m, time.Now(), s.log.End()
	s.log.Show(s.log.End())
	s.channel.Drained()
	if m.Folder == hook.InFile {
		m.Folder = s.channel.Folder()
	}
	if m.Folder != "" {
		s.cwd = strings.ToValidUTF8(m.Folder, "\uFFFD")
	}
	s.armLocked(quietTime)
}

// promptLocked finishes the current command, now that the shell has shown a prompt.
func (s *Session) promptLocked() {
	p, c := &s.prompt, s.command
	if p.repainting && p.report == nil {
		return
	}
	s.log.Show(s.log.End())
	p.end = s.log.End()
	report := p.report
	if report == nil && (!c.interrupted || !c.started || c.done) {
		return // with no Done mark this is a redraw, unless Ctrl-C stopped the hook before that mark
	}
	first, cancelled := !p.seen, p.cancelled
	*p = promptState{serial: p.serial, seen: true, start: p.start, end: p.end, touched: p.touched, replied: p.replied}
	if first {
		s.noteOwnProcessesLocked()
		s.finishLocked(s.startup, nil)
	}
	if report != nil {
		s.reportEndLocked(&report.Status)
	}
	switch {
	case c.done, cancelled && !c.started:
	case c.pending() && (first || c.moved && !c.interrupted):
		position := c.behind
		c.moved, c.behind = false, 0
		s.triggerLocked(c, position)
	case c.pending() && report != nil && report.ID == c.id: // its start mark was wiped off the screen
		s.channel.Withdraw()
		s.skipEchoLocked(c)
		c.started = true
		s.finishLocked(c, &report.Status)
	case c.pending() && !c.interrupted:
		c.triggeredAt = time.Now() // typed-ahead text ran first; see retriggerLocked
	case c.pending() || report == nil:
		s.channel.Withdraw()
		s.finishLocked(c, nil)
	case c.started:
		s.finishLocked(c, &report.Status)
	case c.bare:
		s.skipEchoLocked(c)
		s.finishLocked(c, s.exitCode)
	default: // a syntax error, or a bash too old to mark the start
		s.skipEchoLocked(c)
		s.finishLocked(c, &report.Status)
	}
	s.releaseLocked()
}

func (s *Session) finishLocked(c *command, code *int) {
	c.done, c.end, c.exitCode = true, s.log.End(), code
	c.place = s.placeLocked()
	s.finishCutLocked(code)
	if c != s.command {
		s.changed.fire()
		return
	}
	s.reportFinishedLocked(c)
	c.text = s.redactor.String(c.text) // EndCommand makes the redactor forget short secrets
	s.redactor.EndCommand()
	s.queue.dropInterrupts()
	s.exitCode = code
	s.setStateLocked(StateIdle)
}

// describeLocked returns the start of a command, with its secrets hidden. It is
// the only form in which a session repeats a command.
func (s *Session) describeLocked(text string) string {
	return mask.Short(s.redactor.String(text), 2*maxSummary)
}

// summaryLocked returns the latest command on one line.
func (s *Session) summaryLocked() string {
	flat := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s.command.text)
	return clip(s.redactor.String(strings.TrimSpace(flat)), maxSummary)
}

// clip returns a copy of s that is cut after n bytes or so.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "") + "…"
}
