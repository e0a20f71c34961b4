package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/holdfast/holdfast/protocol/owner"
)

// modeDefaults are the private modes that a session may set, and how each is
// left afterwards: cursor keys, origin, wrapping, cursor, mouse, bracketed
// paste and synchronised output.
var modeDefaults = [...]struct {
	mode int
	on   bool
}{{1, false}, {6, false}, {7, true}, {25, true}, {1000, false}, {1002, false}, {1003, false}, {1006, false}, {2004, false}, {2026, false}}

// filter stands between a session and the operator's terminal. It parses
// the output and encodes again only the parts that draw. So no
// query is answered a second time, and no string sequence (clipboard, title,
// link, file transfer) gets through, however it is spelt or cut into reads.
type filter struct {
	parser    *ansi.Parser
	out       []byte
	alternate bool
}

func newFilter() *filter {
	f := &filter{parser: new(ansi.Parser)}
	f.parser.SetParamsSize(32)
	f.parser.SetDataSize(1) // strings are dropped, and zero would mean no limit
	f.parser.SetHandler(ansi.Handler{Print: f.print, Execute: f.execute, HandleEsc: f.escape, HandleCsi: f.sequence})
	return f
}

// pass returns the safe form of the next piece of output.
func (f *filter) pass(data []byte) []byte {
	f.out = nil
	f.parser.Parse(data)
	return f.out
}

// frame filters a frame, and starts from a blank screen if the frame has a size.
func (f *filter) frame(frame owner.Frame) []byte {
	if frame.Cols == 0 {
		return f.pass(frame.Data)
	}
	f.parser.Reset()
	return f.pass(append([]byte(ansi.ResetInitialState), frame.Data...))
}

// reset returns what undoes everything that pass can have let through.
func (f *filter) reset() []byte {
	f.out = nil
	f.restoreModes()
	return f.out
}

func (f *filter) restoreModes() {
	f.setAlternate(false)
	for _, each := range modeDefaults {
		f.setMode(each.mode, each.on)
	}
	// Attributes, margins, insertion, cursor shape, keypad, character sets.
	f.out = append(f.out, "\x1b[m\x1b[r\x1b[4l\x1b[0 q\x1b>\x1b(B\x1b)B\x0f"...)
}

func (f *filter) print(r rune) {
	if !unicode.IsControl(r) { // some terminals obey C1 controls in UTF-8
		f.out = utf8.AppendRune(f.out, r)
	}
}

func (f *filter) execute(control byte) {
	if strings.IndexByte("\a\b\t\n\v\f\r\x0e\x0f", control) >= 0 {
		f.out = append(f.out, control)
	}
}

func (f *filter) escape(command ansi.Cmd) {
	switch intermediate, final := command.Intermediate(), command.Final(); {
	case intermediate == 0 && final == 'c': // a real reset would erase the scrollback
		f.restoreModes()
		f.out = append(f.out, "\x1b[H\x1b[2J"...)
	case intermediate == 0 && strings.IndexByte("78DEM=>", final) >= 0:
		f.out = append(f.out, keyEscape, final)
	case (intermediate == '(' || intermediate == ')') && (final == '0' || final == 'B'):
		f.out = append(f.out, keyEscape, intermediate, final)
	}
}

func (f *filter) sequence(command ansi.Cmd, params ansi.Params) {
	prefix, intermediate, final := command.Prefix(), command.Intermediate(), command.Final()
	first, _, _ := params.Param(0, 0)
	setsMode := final == 'h' || final == 'l'
	switch {
	case prefix == '?' && intermediate == 0 && setsMode:
		params.ForEach(0, func(_, mode int, _ bool) { f.privateMode(mode, final == 'h') })
	case prefix != 0:
	case intermediate == ' ' && final == 'q': // cursor shape
		f.write(params, " q")
	case intermediate != 0:
	case setsMode && len(params) == 1 && first == 4, // insertion
		final == 'J' && len(params) <= 1 && first <= 2, // 3 erases the scrollback
		final == 'T' && len(params) <= 1,               // with more it tracks the mouse
		strings.IndexByte("@ABCDEFGHIKLMPSXZ`abdefmrsu", final) >= 0:
		f.write(params, string(final))
	}
}

func (f *filter) write(params ansi.Params, end string) {
	const largest = 9999 // a repeat count of billions stalls some terminals
	f.out = append(f.out, keyEscape, '[')
	params.ForEach(-1, func(i, value int, hasMore bool) {
		if value >= 0 {
			f.out = strconv.AppendInt(f.out, int64(min(value, largest)), 10)
		}
		if last := i == len(params)-1; !last && hasMore {
			f.out = append(f.out, ':')
		} else if !last {
			f.out = append(f.out, ';')
		}
	})
	f.out = append(f.out, end...)
}

func (f *filter) privateMode(mode int, on bool) {
	if slices.Contains([]int{47, 1047, 1049}, mode) {
		f.setAlternate(on)
	}
	for _, each := range modeDefaults {
		if each.mode == mode {
			f.setMode(mode, on)
		}
	}
}

func (f *filter) setAlternate(on bool) {
	if f.alternate != on {
		f.alternate = on
		f.setMode(1049, on)
	}
}

func (f *filter) setMode(mode int, on bool) {
	final := 'l'
	if on {
		final = 'h'
	}
	f.out = fmt.Appendf(f.out, "\x1b[?%d%c", mode, final)
}
