package sessions

import (
	"bytes"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/transcript"
)

// CommandEvent is the start or the end of one command in a shell.
type CommandEvent struct {
	SessionID, Profile string
	// Number is the same at a command's start and end, and is unique in its session.
	Number int
	// Typed says that the shell read the command from its terminal, and not from a run.
	Typed bool
	// Text is the whole command as the shell read it, with typed secrets redacted.
	Text string
	// Cwd is the shell's folder at its latest prompt before the command.
	Cwd string
	// Inside names the nested shell that ran the command, as in a [View].
	Inside string
	// Cursor is where the command's output starts.
	Cursor int64
	// EndedAt is zero at the start. A run that never started has only an end,
	// with StartedAt zero.
	StartedAt, EndedAt time.Time
	// ExitCode is nil at the start, and if the command has none: it never
	// started, or its session was closed.
	ExitCode *int
}

// WatchCommands calls notify at the start and end of every command that a shell
// runs, however it was entered. Calls come in order, on a goroutine of their
// own, and may use the manager. No event is dropped, however slow notify is.
// stop returns once every earlier event has been delivered, so notify must not
// call it.
func (m *Manager) WatchCommands(notify func(CommandEvent)) (stop func()) {
	sub := m.commands.subscribe(notify, 0)
	return func() { m.commands.finish(sub) }
}

func (m *Manager) publishCommand(event CommandEvent) {
	m.commands.publish(func() CommandEvent {
		event.ExitCode = copyOf(event.ExitCode)
		return event
	})
}

// CommandNumber returns the [CommandEvent.Number] of the command that a run, or
// an input at the prompt, began. It is 0 for any other operation.
func (op *Operation) CommandNumber() int {
	if op.entered || op.ownOutput && !op.reading {
		return op.command.number
	}
	return 0
}

// reportState follows the commands that a session has reported. One turn of the
// shell can hold several, as when lines are pasted at its prompt.
type reportState struct {
	numbers int           // how many have been given out
	running *CommandEvent // has started and not ended
}

func (r *reportState) nextNumber() int {
	r.numbers++
	return r.numbers
}

// eventLocked describes a command. The first that a turn reports takes the turn's number.
func (s *Session) eventLocked(c *command, typed bool, text string) *CommandEvent {
	number := c.number
	if c.reported || typed != (c.id == 0) {
		number = s.report.nextNumber()
	} else {
		c.reported, c.whole = true, ""
	}
	return &CommandEvent{
		SessionID: s.id, Profile: s.profile, Number: number, Typed: typed, Inside: s.shellPlaceLocked().inside,
		Text: s.redactor.String(strings.ToValidUTF8(text, "\uFFFD")), Cwd: s.redactor.String(s.cwd), Cursor: s.log.End(),
	}
}

func (s *Session) reportStartLocked(event *CommandEvent) {
	event.StartedAt, s.report.running = time.Now(), event
	s.manager.publishCommand(*event)
}

// reportEndLocked ends the command that is running, if any.
func (s *Session) reportEndLocked(code *int) {
	if event := s.report.running; event != nil {
		event.EndedAt, event.ExitCode, s.report.running = time.Now(), code, nil
		s.manager.publishCommand(*event)
	}
}

// reportFinishedLocked reports a turn that has just ended, though no mark may
// have told of its start.
func (s *Session) reportFinishedLocked(c *command) {
	s.reportEndLocked(c.exitCode)
	if c.reported || c.number == 0 {
		return
	}
	switch text := c.whole; {
	case c.id != 0 && !c.started:
		s.report.running = s.eventLocked(c, false, text)
	case c.id != 0:
		s.reportLateLocked(c, text)
	case !c.bare && c.exitCode != nil:
		if text == "" {
			text = s.echoLocked(c.promptEnd, c.start)
		}
		if text != hook.Trigger {
			c.text = s.describeLocked(text)
			s.reportLateLocked(c, text)
		}
	}
	s.reportEndLocked(c.exitCode)
}

func (s *Session) reportLateLocked(c *command, text string) {
	event := s.eventLocked(c, c.id == 0, text)
	event.StartedAt, event.Cursor, s.report.running = c.at, c.start, event
	s.manager.publishCommand(*event)
}

// typedTextLocked returns the line that a Typed mark is for, or "" for the
// trigger. Where the shell could not save the line, its echo stands in.
func (s *Session) typedTextLocked(m hook.Mark) string {
	if text := s.channel.TypedLine(m); strings.TrimSpace(text) == hook.Trigger {
		return ""
	} else if text != "" {
		return text
	}
	c, from := s.command, s.log.Clamp(s.prompt.end)
	if m.Line == 0 && (s.report.running != nil || c.pending() && bytes.Contains(s.log.Bytes(from, min(from+256, s.log.End())), []byte(hook.Trigger))) {
		return ""
	}
	text := s.echoLocked(from, s.log.End())
	if text == "" && c.id == 0 && !c.done {
		text = c.whole
	}
	if text == hook.Trigger {
		return ""
	}
	return text
}

func (s *Session) echoLocked(from, to int64) string {
	return strings.TrimSpace(s.log.Text(transcript.Query{Range: transcript.Range{From: from, To: max(from, to)}, Budget: MaxMaxBytes}).Text)
}
