package sessions

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/hook"
)

// greetTime is how long Ctrl-C is held while a shell takes the hook. It would
// leave the shell with half of one, and its echo off.
const greetTime = 5 * time.Second

// routeMarkLocked reads a mark. It reports whether the mark is one for markLocked,
// which it then is to take as the innermost shell's.
func (s *Session) routeMarkLocked(body string) (hook.Mark, bool) {
	body, isNested := strings.CutPrefix(body, escape.Second)
	if !isNested {
		m, ok := hook.ParseMark(body)
		return m, ok && s.reachLocked(0, m) && s.shell != nil
	}
	for i, l := range slices.Backward(s.nest.levels) {
		if m, ok := l.hook.Parse(body); ok {
			if !s.reachLocked(i+1, m) {
				break
			}
			return s.nestedMarkLocked(l, m)
		}
	}
	return hook.Mark{}, false
}

// reachLocked ends the levels inside the shell that printed a mark, unless a
// console has only painted the mark again. It reports whether none is left.
func (s *Session) reachLocked(depth int, m hook.Mark) bool {
	if depth == len(s.nest.levels) {
		return true
	}
	outer := s.nest.levels[depth].outer
	switch {
	case m.Kind == hook.Done && m.Serial > outer.prompt.serial:
	case m.Kind != hook.Ended && m.Kind != hook.Typed && m.Kind != hook.Restarted, m.Serial < outer.prompt.serial, slices.Contains(outer.marks, m):
		return false
	}
	s.leaveLocked(depth)
	s.command.trail.Shells, s.command.shellID = nil, 0
	if m.Kind == hook.Typed { // the next line of a paste
		s.finishCutLocked(nil)
	}
	s.setStateLocked(StateRunning)
	return true
}

// nestedMarkLocked deals with what only the innermost nested hook has to say.
func (s *Session) nestedMarkLocked(l *level, m hook.Mark) (hook.Mark, bool) {
	c := s.command
	if s.channel.Painted && m.Serial < s.prompt.serial {
		return m, false
	}
	switch m.Kind {
	case hook.Hello:
		if l.stage == hookGreeted {
			l.stage, l.hook.Fish = hookLoading, m.Wants == "fish"
			s.typeForHookLocked(l.hook.Script())
		}
	case hook.Feed:
		if c.pending() && l.rest != "" && !c.interrupted {
			s.redactor.Flush()
			s.log.Hide(s.log.Clamp(max(s.prompt.end, c.triggerFrom)))
			s.typeForHookLocked(l.rest)
			l.rest, c.fed = "", true
		}
	case hook.Identity:
		if s.prompt.serial == 0 {
			l.identify(m.Wants)
		}
	case hook.Place:
		if !s.repaintedLocked(m) || !s.display.console.painting {
			l.hook.Locate(m)
		}
	case hook.Waiting:
		l.unread.waitsAt = m.Serial + 1
	case hook.Typed:
		return m, !c.pending() // that line is the trigger
	case hook.Moved:
		c.folder, c.fed = "", false
		return m, true
	case hook.Done:
		if l.stage != hookReady {
			s.redactor.Flush()
			s.log.Hide(s.log.Clamp(l.greetFrom))
		}
		if l.stage = hookReady; s.channel.Painted && m.Serial == s.prompt.serial {
			return m, false
		}
		s.reportUnreadLocked(l, &m.Status)
		return l.hook.Locate(m), true
	case hook.Continuation:
		s.startUnreadLocked()
		s.reportUnreadLocked(l, nil)
		return m, true
	default:
		return m, l.stage == hookReady
	}
	return m, false
}

// typeForHookLocked queues text for the hook, ahead of all typing. If the
// connection drops, the session's own shell discards what is left of it.
func (s *Session) typeForHookLocked(data string) {
	if s.nest.args != nil {
		_ = s.channel.Drain() // the text does nothing there anyway
	}
	q := &s.queue
	q.items, q.size = slices.Insert(q.items, 0, &keystrokes{data: data, forHook: true}), q.size+len(data)
	s.wakeWriterLocked()
}

// triggerTextLocked returns the line that makes the shell take a command. For a
// shell that has no hook yet, it types the greeting and returns "".
func (s *Session) triggerTextLocked(c *command) string {
	l := s.nest.top()
	switch {
	case l == nil:
		return " " + hook.Trigger + "\r"
	case l.stage != hookReady:
		c.moved = true // as after a move, the next prompt takes it
		s.typeForHookLocked(l.hook.Greeting())
		return ""
	}
	line, rest := l.hook.Trigger(c.id, c.folder, c.whole)
	l.rest = rest
	return line
}

// nestedHoldLocked says whether the queue is held, if a nested hook decides that.
func (s *Session) nestedHoldLocked() (held, decided bool) {
	l, q := s.nest.top(), &s.queue
	switch {
	case l == nil || len(q.items) == 0:
		return false, false
	case q.items[0].forHook:
		return false, true
	case l.stage != hookReady:
		return !s.command.interrupted || time.Since(l.greetedAt) < greetTime, true
	case s.command.pending() && s.prompt.seen && !s.command.interrupted && q.items[0].trigger == nil && !q.items[0].cancelsLine:
		return true, true // however slow the link, typing is for the command
	}
	return false, false
}

// checkGreetingLocked gives up on a shell that has prompted again without taking
// the hook, or that the caller has interrupted.
func (s *Session) checkGreetingLocked(l *level, quiet time.Duration) {
	c, host := s.command, l.outer.command
	interrupted := c.interrupted && len(s.queue.items) == 0
	prompted := s.log.LineStart(s.log.End()) > l.greetFrom && host.trail.Knows(s.beforeCursorLocked(l.greetFrom))
	if quiet < holdTime || !interrupted && !prompted {
		return
	}
	s.leaveLocked(len(s.nest.levels) - 1)
	s.finishCutLocked(nil)
	c.wasCut, host.refused = false, !interrupted
	s.setStateLocked(StateInput)
}

// hideNestedTriggerLocked hides the echo of a nested trigger, which line editors
// draw in too many ways to pick out.
func (s *Session) hideNestedTriggerLocked(c *command) {
	from := s.log.Clamp(max(s.prompt.end, c.triggerFrom))
	echo := s.log.Bytes(max(from, s.log.End()-int64(s.log.Options.Cols)), s.log.End())
	s.log.Hide(from)
	s.showCommandLocked(s.log.End()-from < int64(s.log.Options.Cols)*3/4 && bytes.Count(echo, []byte("\n")) == 1)
	s.log.Show(s.log.End())
}

// skipsReplyLocked reports whether to leave a query of the cursor's position
// unanswered. BusyBox asks at each prompt and does not wait, so an answer that
// follows the trigger would be typed into the command.
func (s *Session) skipsReplyLocked(reply string) bool {
	l := s.nest.top()
	return l != nil && !l.marksTyped && !l.hook.Fish && s.command.pending() && strings.HasSuffix(reply, "R")
}
