package text

import (
	"unicode"

	"golang.org/x/text/width"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

// Options describe the terminal at one point in the stream. They are the part of
// its state that a renderer cannot work out from the last screenful of output.
type Options struct {
	Cols, Rows int
	// Painted says that the stream comes from the console built into Windows,
	// which pads rows with spaces and paints the whole screen again at times.
	Painted bool
	// HardWrap says that the console breaks long lines at the margin, as Wine's does.
	HardWrap bool

	above, below int // how many rows lie outside the scroll region
	noWrap       bool
}

// Apply follows a sequence, and reports whether it set the scroll region.
func (o *Options) Apply(c *escape.CSI) bool {
	switch params := c.Params(); {
	case c.Final == 'r' && c.Plain():
		bottom := o.Rows
		if len(params) > 1 && params[1] > 0 {
			bottom = min(bottom, params[1])
		}
		if c.Count(0) < bottom {
			o.above, o.below = c.Count(0)-1, o.Rows-bottom
			return true
		}
	case c.Private == '?' && (c.Final == 'h' || c.Final == 'l'):
		for _, mode := range params {
			if mode == 7 {
				o.noWrap = c.Final == 'l'
			}
		}
	case c.Final == 'p' && c.Intermediate == '!':
		o.Reset()
	}
	return false
}

// Confines reports whether wrapping is off or there is a scroll region.
func (o *Options) Confines() bool { return o.noWrap || o.above > 0 || o.below > 0 }

// Reset undoes what Apply has followed.
func (o *Options) Reset() { o.above, o.below, o.noWrap = 0, 0, false }

// Resize changes the size, which also ends the scroll region.
func (o *Options) Resize(cols, rows int) { o.Cols, o.Rows, o.above, o.below = cols, rows, 0, 0 }

// bottom returns the last row of the scroll region.
func (o *Options) bottom() int { return o.Rows - 1 - o.below }

// Width returns how many columns a printable character takes.
func Width(r rune) int {
	switch {
	case r < 0x300:
		return 1
	case r >= 0x4e00 && r <= 0x9fff, r >= 0xac00 && r <= 0xd7a3: // the bulk of Chinese, Japanese and Korean
		return 2
	case r >= 0x2500 && r < 0x25fd: // box drawing and blocks
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
