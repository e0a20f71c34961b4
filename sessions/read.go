package sessions

import (
	"context"
	"strings"

	"github.com/holdfast/holdfast/sessions/grep"
	"github.com/holdfast/holdfast/sessions/internal/transcript"
)

// Format is the form in which a read returns output.
type Format string

// The formats. The zero Format is FormatText.
const (
	FormatText   Format = "text"   // what a person would read
	FormatScreen Format = "screen" // the screen as it stands, in View.Screen
	FormatRaw    Format = "raw"    // the redacted stream, with escape sequences
)

// ReadOptions say what to read.
type ReadOptions struct {
	// Cursor is where to start. If nil, that is the latest command's output.
	Cursor *int64
	Format Format
	// Grep, if set, is an RE2 pattern. The output then has only the lines that it
	// matches and Context lines around each, as package grep writes them.
	Grep    string
	Context int
	// After is the reader's own latest input, where several share a session.
	// Without a Cursor, Wait.For sees only what followed it or, if it is nil, the
	// session's latest input.
	After *Operation
}

// Read returns output, and consumes nothing. With a cursor and no wait it pages
// forward; otherwise output over the limit is given as its head and tail.
func (s *Session) Read(ctx context.Context, opts ReadOptions, wait Wait) (View, error) {
	return await(ctx)(s.StartRead(opts, wait))
}

// StartRead is Read without the wait.
func (s *Session) StartRead(opts ReadOptions, wait Wait) (*Operation, error) {
	if wait.Timeout == 0 && wait.For == "" {
		wait.Timeout = NoWait
	}
	t, err := wait.terms()
	if err != nil {
		return nil, err
	}
	switch opts.Format {
	case "", FormatText, FormatScreen, FormatRaw:
	default:
		return nil, refuse(ErrInvalidArgument, "there is no format %.40q; use text, screen or raw", opts.Format)
	}
	search, err := opts.pattern()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	op := s.operationLocked(t)
	if op.grep = search; opts.Cursor == nil {
		if op.after = s.lastInput; opts.After != nil && opts.After.session == s {
			op.after = opts.After
		}
	}
	op.reading, op.format, op.ownOutput = true, opts.Format, opts.Cursor == nil
	if opts.Cursor != nil {
		if err := s.checkCursorLocked(*opts.Cursor); err != nil {
			return nil, err
		}
		op.from, op.page = s.log.Align(*opts.Cursor), t.timeout < 0
	}
	if op.atPrompt && t.pattern == nil {
		op.timeout = NoWait
	}
	return op, nil
}

func (o ReadOptions) pattern() (*grep.Pattern, error) {
	switch {
	case o.Grep == "":
		return nil, nil //nolint:nilnil // There is nothing to search for.
	case o.Format != "" && o.Format != FormatText:
		return nil, refuse(ErrInvalidArgument, "only text can be searched; leave out the format")
	}
	pattern, err := grep.Compile(o.Grep, o.Context)
	if err != nil {
		return nil, &Refusal{Kind: ErrInvalidArgument, Cause: err}
	}
	return pattern, nil
}

func (s *Session) checkCursorLocked(cursor int64) error {
	if cursor < 0 || cursor > s.log.End() {
		return refuse(ErrInvalidArgument, "cursor %d is outside session %s, whose output ends at %d; "+
			"use a cursor from this session, or leave it out to read the latest command", cursor, s.id, s.log.End())
	}
	return nil
}

func (op *Operation) viewLocked(why waitResult) View {
	s := op.session
	view, span := op.statusLocked()
	query := transcript.Query{Range: span, Budget: op.budget, Page: op.page, Growing: view.State != StateIdle && view.State != StateExited}
	modes, cut := &s.display.modes, false
	isMenu := s.state == StateInput && modes.Rewound && modes.CursorHidden
	if op.format == FormatScreen || query.Growing && (s.display.shown || isMenu) {
		room := op.budget
		if op.format != FormatScreen {
			room -= op.budget/8 + 1
		}
		view.Screen = s.screenLocked().Text()
		if cut = len(view.Screen) > room; cut {
			view.Screen = strings.ToValidUTF8(view.Screen[:room], "")
		}
		query.Budget -= len(view.Screen)
		query.OffScreen = !modes.Alternate && !cut
	}
	excerpt := transcript.Excerpt{Next: span.To}
	switch {
	case op.format == FormatScreen:
	case op.format == FormatRaw:
		excerpt = s.log.Raw(query)
	case view.State == StateRunning && view.Screen == "" && !op.page && !op.budgetGiven:
		excerpt = s.log.Last(query, RunningTail)
	default:
		excerpt = s.log.Text(query)
	}
	view.Output, view.Cursor, view.More = excerpt.Text, excerpt.Next, excerpt.More
	if gap := excerpt.Omitted; gap.From < gap.To {
		view.Omitted = &Range{gap.From, gap.To}
	}
	view.setNotes(op.notesLocked(&view, why, cut))
	return view
}

// statusLocked returns a view without output, and the range of its output.
func (op *Operation) statusLocked() (View, transcript.Range) {
	s, c := op.session, op.command
	view := View{SessionID: s.id, State: s.state, ExitCode: s.exitCodeLocked(), Cwd: s.redactor.String(s.cwd)}
	from, known := op.startLocked()
	to := s.log.End()
	var ended *command
	awaited := !op.atPrompt && !op.lines && !op.untilExit
	switch {
	case !known:
		from, to = c.start, c.start
	case c.pending() && s.state == StateRunning && !s.channel.Painted:
		to = max(from, c.start) // the trigger's echo is not hidden yet
	case awaited && c.done && !c.killed && s.prompt.seen && (c != s.command || s.state == StateIdle):
		// The view is of how the command ended, though another may have begun since.
		view.State, view.ExitCode, to, ended = StateIdle, copyOf(c.exitCode), max(from, c.end), c
	}
	s.tellPlaceLocked(&view, ended)
	return view, transcript.Range{From: from, To: to}
}

func copyOf(code *int) *int {
	if code == nil {
		return nil
	}
	return new(*code)
}
