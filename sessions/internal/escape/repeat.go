package escape

import (
	"bytes"
	"unicode/utf8"
)

// repeats finds the characters that Windows's console paints twice. When a line
// wraps on the bottom row, the console scrolls with a line feed, moves back to
// the last cell of the full row, and paints that cell again so that the next
// character wraps. Whatever reads the text must not count it twice.
//
// ssh brings such streams to every system, so this is always looked for.
type repeats struct {
	cols  int
	last  rune // the latest character that was not a line end
	fed   bool // a line feed has followed it
	aimed bool // and then a move to the margin
}

func (r *repeats) sequence(seq []byte) {
	switch final := seq[len(seq)-1]; {
	case final == 'H':
		c, ok := ParseCSI(seq)
		r.aimed = ok && r.fed && c.Count(1) >= r.cols-1 // a wide character starts one column earlier
	case final != 'm' && final != 'h' && final != 'l':
		r.aimed = false
	}
}

// text returns the length of the repeated character that p starts with, or 0.
func (r *repeats) text(p []byte) (n int) {
	if r.aimed {
		if first, size := utf8.DecodeRune(p); first == r.last && first >= ' ' {
			n = size
		}
	}
	end := len(p)
	for end > 0 && (p[end-1] == '\n' || p[end-1] == '\r') {
		end--
	}
	if end > 0 {
		r.last, _ = utf8.DecodeLastRune(p[:end])
		r.fed = false
	}
	r.fed, r.aimed = r.fed || end < len(p) && bytes.IndexByte(p[end:], '\n') >= 0, false
	return n
}
