package sessions

import (
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/nested"
	"github.com/holdfast/holdfast/sessions/internal/proc"
)

// hostCommandLocked returns the command that has the terminal, or nil at a prompt.
func (s *Session) hostCommandLocked() *command {
	switch c := s.command; {
	case s.state == StateExited || s.prompt.hiding || s.prompt.report != nil:
	case !s.prompt.seen:
		return s.startup
	case c.started && !c.done:
		return c
	}
	return nil
}

// waitingShellLocked returns the shell without a hook that waits at an empty
// prompt, if there is evidence of one. It types nothing.
func (s *Session) waitingShellLocked() *shellFacts {
	c := s.hostCommandLocked()
	if c == nil || c.refused || s.state == StateSecret || len(s.queue.items) > 0 || len(s.nest.levels) >= maxLevels {
		return nil
	}
	var facts shellFacts
	shell := c.trail.Observe(s.lookLocked(c, &facts))
	if shell == nil {
		return nil
	}
	s.nameShellsLocked(c, facts.own)
	facts.id, facts.route = shell.ID, shell.Route
	return &facts
}

// nameShellsLocked gives an id to each new shell of a command's trail.
func (s *Session) nameShellsLocked(c *command, own bool) {
	for i, shell := range c.trail.Shells {
		switch {
		case shell.ID != 0:
			continue
		case i == 0 && c.shellID != 0:
			shell.ID, c.shellID = c.shellID, 0
		default:
			s.nest.ids++
			shell.ID = s.nest.ids
		}
		shell.Own, c.held = own && i == 0, true
	}
}

// lookLocked describes the terminal to a command's trail. What holds the terminal
// is put in facts, if the trail asks.
func (s *Session) lookLocked(c *command, facts *shellFacts) nested.Look {
	look := nested.Look{Editing: s.display.modes.Paste, Screen: s.display.modes.Alternate}
	look.Started = func() (nested.Route, bool) { return s.holderLocked(c, facts) }
	// Until a typed line has been answered, the prompt on the screen is the old one.
	if c.enteredAt == 0 || s.log.LineStart(s.log.End()) > c.enteredAt {
		look.Line = s.beforeCursorLocked(c.start)
	}
	return look
}

// beforeCursorLocked returns the last line of the text from an offset, up to the
// cursor. A prompt's part at the right margin is thus left out.
func (s *Session) beforeCursorLocked(from int64) string {
	if s.display.modes.Alternate {
		return ""
	}
	tail := s.log.Tail(from, 2<<10)
	line := []rune(tail[strings.LastIndexByte(tail, '\n')+1:])
	if len(line) == 0 || len(line) > s.log.Options.Cols {
		return string(line)
	}
	col, _ := (*sink)(s).Position()
	return string(line[:min(col, len(line))]) + strings.Repeat(" ", max(0, col-len(line)))
}

// routeLocked returns how the running command's text leads to a shell.
func (s *Session) routeLocked(c *command) (nested.Route, bool) {
	switch {
	case c == s.startup && s.nest.route != nil:
		return *s.nest.route, true
	case s.report.running != nil:
		return nested.Starts(s.report.running.Text)
	}
	return nested.Route{}, false
}

// holderLocked reports whether a shell, or a program that leads to one, holds the
// terminal. Where processes can be seen they decide, since they show through
// aliases and scripts. Elsewhere the command's text does.
func (s *Session) holderLocked(c *command, facts *shellFacts) (nested.Route, bool) {
	written, isWritten := s.routeLocked(c)
	hooked := s.term.Pid()
	if l := s.nest.top(); l != nil && !l.own {
		hooked = l.pid
	}
	var programs []proc.Program
	if hooked != 0 && !s.channel.Painted && !s.wsl {
		programs = proc.Foreground(s.term.Pid())
	}
	if len(programs) == 0 && c == s.startup && s.shell != nil {
		command := s.channel.StartUpShell()
		facts.own = strings.HasPrefix(command, "exec ")
		return nested.Starts(command)
	}
	if len(programs) == 0 {
		facts.own = c == s.startup && isWritten && nested.IsShell([]string{written.Program})
		return written, isWritten
	}
	for _, p := range programs {
		route, ok := nested.StartsWith(p.Args)
		if !ok && len(p.Args) > 2 && strings.Contains(p.Args[1], "/") && !nested.IsShell(p.Args[1:]) {
			route, ok = nested.StartsWith(p.Args[1:]) // a script, such as poetry, after its interpreter
		}
		if nested.IsShell(p.Args) {
			// The hooked shell or a subshell of it may be asking a question. One in a pipeline reads a script.
			isHooked := p.PID == hooked && c != s.startup || s.nest.args != nil && slices.Equal(p.Args[1:], s.nest.args)
			if ok = p.Leader && (isWritten || !isHooked); ok {
				facts.pid, facts.own = p.PID, p.PID == s.term.Pid()
			}
		}
		if ok && isWritten && !route.Remote {
			return written, true
		} else if ok {
			return route, true
		}
	}
	return nested.Route{}, false
}

var pasteBrackets = strings.NewReplacer("\x1b[200~", "", "\x1b[201~", "")

// followTypingLocked tells the running command's trail of typing. If the shell
// was at its prompt, the first line is the command itself.
func (s *Session) followTypingLocked(data string, atPrompt bool) {
	c, look := s.hostCommandLocked(), nested.Look{}
	var facts shellFacts
	switch {
	case atPrompt && !strings.Contains(data, "\x1b[201~"):
		c = s.command
		_, data, _ = strings.Cut(data, "\r")
	case atPrompt:
		return
	case c == nil:
		c = s.command
	default:
		look = s.lookLocked(c, &facts)
	}
	s.noteUnreadLocked(data, atPrompt)
	if data != "" && c.trail.Typed(pasteBrackets.Replace(data), look) {
		c.enteredAt = max(1, s.log.End())
	}
	s.nameShellsLocked(c, facts.own)
}

// mayReturnLocked reports whether the innermost level could end without any mark,
// because the shell around it has no hook.
func (s *Session) mayReturnLocked() bool {
	l := s.nest.top()
	return l != nil && len(l.outer.command.trail.Shells) > 1
}

// noticeReturnLocked ends the innermost level if the prompt of a shell around it is back.
func (s *Session) noticeReturnLocked() {
	if !s.mayReturnLocked() || s.nest.takingHook() {
		return
	}
	if _, starts := s.routeLocked(s.command); starts {
		return // the new shell may have the same prompt
	}
	if s.nest.top().outer.command.trail.Returned(s.beforeCursorLocked(s.prompt.end)) {
		s.leaveLocked(len(s.nest.levels) - 1)
		s.finishCutLocked(nil)
		s.setStateLocked(StateInput)
		s.armLocked(quietTime)
	}
}
