package console

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/visible"
)

// The layout of an operation's line.
const (
	timeWidth    = len(time.TimeOnly) + 2
	clientWidth  = 11
	actionWidth  = 6
	sessionWidth = 12
	leastText    = 30
	// summaryRows bounds one operation's share of the screen.
	summaryRows = 6
)

// event shows an event. source names its process where there may be several.
func (s *screen) event(event control.Event, source string) {
	defer s.holdEvents()()
	s.mu.Lock()
	defer s.mu.Unlock()
	cols, _ := s.size()
	s.printLocked(s.format(event, source, cols, event.Operation != "" && s.last == source+event.Operation))
	if event.Kind == control.KindStart {
		s.last = source + event.Operation
	}
}

// format lays an event out. An operation's end shows only the outcome when
// it directly follows that operation's start.
func (s *screen) format(event control.Event, source string, cols int, followsStart bool) string {
	stamp := pad(s.paint(faint, cmp.Or(event.Time, time.Now()).Local().Format(time.TimeOnly)), timeWidth)
	text := visible.Line(event.Text)
	switch event.Kind {
	case control.KindStart:
		if event.Folder != "" { // no text can imitate this, since its own brackets are written out
			text = "‹in " + strings.ReplaceAll(visible.Line(event.Folder), "›", "‹U+203A›") + "› " + text
		}
		return hang(stamp+s.columns(event), text, cols)
	case control.KindEnd:
		if followsStart {
			return hang(pad("", ansi.StringWidth(stamp+s.columns(event))), s.outcome(event), cols)
		}
		const reminder = 24
		return hang(stamp+s.columns(event), s.outcome(event)+"  "+s.paint(faint, ansi.Truncate(text, reminder, "…")), cols)
	case control.KindSecret:
		const reminder = 40
		id := visible.Line(event.Session)
		if text != "" {
			text = " (" + ansi.Truncate(text, reminder, "…") + ")"
		}
		return stamp + s.paint(yellow, "Session "+id+" waits for a password"+text+".") + "\n" + pad("", timeWidth) +
			"Type " + s.paint(bold, "secret "+id) + " here, on " + visible.Line(machine()) + "."
	case control.KindLink:
		text = s.paint(pick(event.Problem, yellow, green), text)
	default:
		text = s.paint(pick(event.Problem, yellow, plain), text)
	}
	if source != "" {
		text = s.paint(faint, source+":") + " " + text
	}
	return stamp + text
}

func (s *screen) columns(event control.Event) string {
	cell := func(text string, width int) string {
		return pad(ansi.Truncate(visible.Line(text), width, "…"), width+1)
	}
	action := visible.Line(strings.TrimPrefix(event.Action, "terminal_"))
	const actionAndSession = actionWidth + 1 + sessionWidth
	if event.Session == "" {
		return cell(event.Client, clientWidth) + s.paint(cyan, cell(action, actionAndSession))
	}
	return cell(event.Client, clientWidth) + s.paint(cyan, pad(action, actionWidth)) + " " + cell(event.Session, sessionWidth)
}

func (s *screen) outcome(event control.Event) string {
	outcome := cmp.Or(visible.Line(event.Outcome), "done")
	return s.paint(faint, "└ ") + s.paint(pick(event.Problem, red, green), outcome) + s.paint(faint, " · "+brief(event.Elapsed))
}

// hang wraps text with a hanging indent, so that remote text can never begin a
// line. If it cuts the text short, it adds a note of how much is left out.
func hang(head, text string, cols int) string {
	indent := ansi.StringWidth(head)
	if cols-1-indent < leastText {
		indent = timeWidth
		head = strings.TrimRight(head, " ") + "\n" + pad("", indent)
	}
	rows := strings.Split(ansi.Hardwrap(text, max(1, cols-1-indent), true), "\n")
	if len(rows) > summaryRows {
		rows = append(rows[:summaryRows-1], fmt.Sprintf("… %d more rows", len(rows)-summaryRows+1))
		if strings.Contains(text, "\x1b") {
			rows[len(rows)-1] += ansi.ResetStyle // its own reset was cut off
		}
	}
	return head + strings.Join(rows, "\n"+pad("", indent))
}

func brief(elapsed time.Duration) string {
	switch {
	case elapsed < time.Second:
		return fmt.Sprintf("%d ms", elapsed.Milliseconds())
	case elapsed < time.Minute:
		return fmt.Sprintf("%.1f s", elapsed.Seconds())
	case elapsed < time.Hour:
		return fmt.Sprintf("%d min", int(elapsed.Minutes()))
	}
	return fmt.Sprintf("%d h", int(elapsed.Hours()))
}

func pick(problem bool, bad, good colour) colour {
	if problem {
		return bad
	}
	return good
}

func machine() string {
	if name, err := os.Hostname(); err == nil {
		return name
	}
	return "this machine"
}
