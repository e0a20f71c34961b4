package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/visible"
)

// colour is an SGR parameter. Only the basic ones are used, which follow the
// terminal's theme.
type colour string

const (
	plain   colour = ""
	bold    colour = "1"
	faint   colour = "2"
	inverse colour = "7"
	red     colour = "31"
	green   colour = "32"
	yellow  colour = "33"
	cyan    colour = "36"
)

// screen is the console's output. Lines go above the one being typed.
type screen struct {
	out         *os.File
	interactive bool
	coloured    bool
	history     term.History // the command loop owns it

	// events is locked while an event is shown. A dialogue or an attachment holds
	// it throughout, to keep events off the screen. Lock it before mu.
	events sync.Mutex

	mu     sync.Mutex
	editor *term.Terminal // nil unless a line is being read
	last   string         // the operation whose start was the last thing printed
}

func newScreen(out *os.File, interactive bool) *screen {
	coloured := interactive && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &screen{out: out, interactive: interactive, coloured: coloured, history: term.NewTerminal(nil, "").History}
}

func (s *screen) size() (cols, rows int) {
	cols, rows, err := term.GetSize(int(s.out.Fd()))
	if err != nil || cols <= 0 || rows <= 0 {
		return 80, 24
	}
	return cols, rows
}

func (s *screen) paint(colour colour, text string) string {
	if !s.coloured || colour == plain || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[m"
}

// print shows lines of text that is already safe.
func (s *screen) print(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printLocked(text)
}

func (s *screen) printf(format string, args ...any) { s.print(fmt.Sprintf(format, args...)) }

func (s *screen) printLocked(text string) {
	s.last = ""
	switch text += "\n"; {
	case s.editor != nil:
		_ = s.editor.SetSize(s.size())
		fmt.Fprint(s.editor, text)
	case s.interactive:
		fmt.Fprint(s.out, strings.ReplaceAll(text, "\n", "\r\n"))
	default:
		fmt.Fprint(s.out, text)
	}
}

func (s *screen) problem(err error) { s.print(s.paint(yellow, describe(err))) }

// describe makes an error safe to show. It may quote remote text.
func describe(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var lines []string
		for _, each := range joined.Unwrap() {
			lines = append(lines, describe(each))
		}
		return strings.Join(lines, "\n")
	}
	return visible.Line(control.Message(err))
}

// holdEvents keeps events off the screen until release is called.
func (s *screen) holdEvents() (release func()) {
	s.events.Lock()
	return s.events.Unlock
}

// readLine reads a command. complete gives the lines that Tab could make of
// what has been typed.
func (s *screen) readLine(keys io.Reader, complete func(typed string) []string) (string, error) {
	editor := term.NewTerminal(readWriter{keys, s.out}, s.paint(bold, "holdfast>")+" ")
	editor.History = s.history
	editor.AutoCompleteCallback = func(line string, position int, key rune) (string, int, bool) {
		if key != '\t' || position != len(line) {
			return "", 0, false
		}
		longer := commonPrefix(complete(line))
		return longer, len(longer), len(longer) > len(line)
	}
	return s.edit(editor)
}

// ask reads an answer, which stays out of the history.
func (s *screen) ask(keys io.Reader, prompt string) (string, error) {
	return s.edit(term.NewTerminal(readWriter{keys, s.out}, prompt))
}

// edit makes a new editor for each line, because one that has seen Ctrl-C
// keeps the abandoned text.
func (s *screen) edit(editor *term.Terminal) (string, error) {
	_ = editor.SetSize(s.size())
	s.mu.Lock()
	s.editor = editor
	s.mu.Unlock()

	line, err := editor.ReadLine()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.editor, s.last = nil, ""
	if err != nil {
		s.printLocked("")
	}
	return line, err
}

// table shows rows of safe text in aligned columns. On a terminal the last
// column is cut to fit.
func (s *screen) table(rows [][]string) {
	const gap, leastWidth = 2, 20
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	cols, _ := s.size()
	lines := make([]string, len(rows))
	for n, row := range rows {
		last := row[len(row)-1]
		for i, cell := range row[:len(row)-1] {
			lines[n] += pad(cell, widths[i]+gap)
		}
		if s.interactive {
			last = ansi.Truncate(last, max(leastWidth, cols-1-ansi.StringWidth(lines[n])), "…")
		}
		lines[n] = strings.TrimRight(lines[n]+last, " ")
	}
	s.print(strings.Join(lines, "\n"))
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

func commonPrefix(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	prefix := []rune(texts[0])
	for _, text := range texts {
		for !strings.HasPrefix(text, string(prefix)) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return string(prefix)
}
