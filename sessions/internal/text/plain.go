package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

// Most output is plain: lines of text and colours, with no move of the cursor. If
// a screenful of such lines follows one of them, nothing can change it, and it is
// handed on straight from the stream.

// plainScan is what plainLines keeps between calls.
type plainScan struct {
	to    int64 // the offset up to which it has looked
	found []plainLine
	line  Line
}

// plainLine is a line's place in the bytes that were scanned.
type plainLine struct {
	textEnd, end int32
	styled       bool // it holds sequences
}

// plainLines renders the plain lines that p starts with, except the last
// screenful, and returns their length. The cursor has just been fed a line.
func (r *Renderer) plainLines(at int64, p []byte) int {
	o, scan := &r.opts, &r.plain
	if at < scan.to || len(p) < 4*o.Rows || r.x > 0 || r.y < o.Rows-1 || len(r.rows[r.y].cells) > 0 ||
		o.above+o.below > 0 || o.noWrap || o.HardWrap || r.hardBreak || r.modes != (modes{}) || r.repaint.active() {
		return 0
	}
	found := scanPlain(scan.found[:0], p[:min(len(p), 1<<20)], o)
	if scan.found = found; len(found) > 0 {
		scan.to = at + int64(found[len(found)-1].end)
	}
	if len(found) <= o.Rows {
		return 0
	}
	found = found[:len(found)-o.Rows]
	end := int(found[len(found)-1].end)
	for range o.Rows - 1 {
		r.scroll(at + int64(end))
	}
	r.rows[0].reset(at)
	r.rows[r.y].start = at + int64(end)
	if r.since == hidden {
		return end
	}
	r.lines.finish(true)
	r.lines.sendUnended(true)
	var line Line
	start := int32(0)
	for _, f := range found {
		l := &line
		if f.styled {
			l = scan.unstyle(at+int64(start), p[start:f.textEnd])
		} else {
			line.text = p[start:f.textEnd]
		}
		l.Start, l.Ended, start = at+int64(start), true, f.end
		r.lines.emit(l)
	}
	return end
}

// unstyle returns a line without its sequences.
func (s *plainScan) unstyle(at int64, p []byte) *Line {
	l := &s.line
	l.text, l.origins = l.text[:0], l.origins[:0]
	for i := 0; i < len(p); {
		if p[i] == escape.Esc {
			i += escape.StyleLength(p[i:])
			continue
		}
		n := bytes.IndexByte(p[i:], escape.Esc)
		if n < 0 {
			n = len(p) - i
		}
		l.origins = append(l.origins, origin{index: len(l.text), at: at + int64(i)})
		l.text = append(l.text, p[i:i+n]...)
		i += n
	}
	return l
}

// scanPlain appends the plain lines that p starts with to found.
func scanPlain(found []plainLine, p []byte, o *Options) []plainLine {
	start, styled := 0, false
	for i := nextSpecial(p, 0); i+1 < len(p); i = nextSpecial(p, i) {
		switch p[i] {
		case '\r':
			end := i + 1
			for end+1 < len(p) && p[end] == '\r' { // a terminal inside a terminal doubles it
				end++
			}
			if p[end] != '\n' || o.Painted && i-start >= o.Cols { // a full row may be padded
				return found
			}
			found = append(found, plainLine{int32(i), int32(end + 1), styled})
			i, start, styled = end+1, end+1, false
		case escape.Esc:
			n := escape.StyleLength(p[i:])
			if n == 0 {
				return found
			}
			i, styled = i+n, true
		case '\t', 0xc2: // the second starts the C1 controls, and characters after them
			if p[i] == '\t' && o.Painted || p[i] == 0xc2 && p[i+1] < 0xa0 {
				return found
			}
			i++
		default:
			return found
		}
	}
	return found
}

// nextSpecial returns the index of the first byte from i on that is a control
// character or 0xc2, or len(p). It looks at eight bytes at a time.
func nextSpecial(p []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(p); i += 8 {
		word := binary.LittleEndian.Uint64(p[i : i+8 : i+8])
		if ((word-' '*ones)|(word+ones))&highs == 0 { // all are printable ASCII
			continue
		}
		del, c2 := word^0x7f*ones, word^0xc2*ones
		// Each subtraction borrows from the top bit of the first byte that is too small.
		if found := ((word-' '*ones)&^word | (del-ones)&^del | (c2-ones)&^c2) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(p) && p[i] >= ' ' && p[i] != 0x7f && p[i] != 0xc2 {
		i++
	}
	return i
}

// Relative reports whether p renders the same wherever on the screen it starts,
// and whatever the rows above hold.
func Relative(p []byte) bool {
	for token := range escape.Tokens(p) {
		if token[0] != escape.Esc {
			continue
		}
		c, isCSI := escape.ParseCSI(token)
		note, _, isNote := c.Note()
		switch {
		case isNote && note.Kind != escape.NoteSize:
		case isCSI && bytes.IndexByte([]byte("mKCDGXJhl"), c.Final) >= 0:
		case len(token) > 2 && !isCSI, len(token) == 2 && (token[1] == '=' || token[1] == '>'):
		default:
			return false
		}
	}
	return true
}
