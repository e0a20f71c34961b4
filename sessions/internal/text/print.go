package text

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// boxes are what the characters from ` to ~ stand for in the line drawing set.
var boxes = []rune("◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")

// text prints the start of p, which is not a control character, and returns how much.
func (r *Renderer) text(at int64, p []byte) int {
	n, room := 0, max(0, min(len(p), r.opts.Cols-r.x))
	if !r.insert && !r.lineDrawing && !r.hardBreak && !r.repaint.active() {
		n = asciiLength(p[:room])
	}
	if n > 0 { // ASCII that fits in the row
		cells := r.rows[r.y].claim(r.x, r.x+n)
		for i, b := range p[:n] {
			cells[i] = cell{rune(b), at + int64(i)}
		}
		r.x, r.last = r.x+n, rune(p[n-1])
		return n
	}
	c, n := utf8.DecodeRune(p)
	if r.lineDrawing && c >= '`' && c <= '~' {
		c = boxes[c-'`']
	}
	if c < 0x7f || c > 0x9f {
		r.print(c, at)
		r.last = c
	}
	return n
}

// asciiLength returns how many printable ASCII characters p starts with.
func asciiLength(p []byte) int {
	for i, b := range p {
		if b-' ' >= 0x7f-' ' {
			return i
		}
	}
	return len(p)
}

// print writes a character, or one cell of a mark or secret.
func (r *Renderer) print(c rune, at int64) { r.printWide(c, Width(c), at) }

func (r *Renderer) printWide(c rune, width int, at int64) {
	if width == 0 && !r.opts.Painted && c > 0 { // Windows's console gives each character a cell
		r.rows[r.y].attach(r.x, cell{c, at})
		return
	}
	if width = max(width, 1); r.x+width > r.opts.Cols && !r.wrap(at, width) {
		return
	}
	w := r.rows[r.y]
	if r.insert {
		w.insert(r.x, width, r.opts.Cols)
	}
	w.continued = w.continued || r.hardBreak
	r.hardBreak = false
	cells := w.claim(r.x, r.x+width)
	cells[width-1] = cell{rightHalf, at}
	cells[0] = cell{c, at}
	if r.x += width; r.repaint.active() && cells[0].visible() {
		r.matchRepainted(c)
	}
}

// wrap makes room for a character at the margin, and reports whether there is any.
func (r *Renderer) wrap(at int64, width int) bool {
	if r.opts.noWrap {
		r.x = r.opts.Cols - 1
		return width == 1
	}
	if r.x < r.opts.Cols {
		r.rows[r.y].erase(r.x, r.opts.Cols)
	}
	r.x = 0
	r.index(at, at)
	r.rows[r.y].continued = true
	return true
}

func (r *Renderer) control(at int64, c byte) {
	switch c {
	case '\n', '\v', '\f':
		r.hardBreak, r.wraps = r.wraps || r.opts.HardWrap && brokenAtMargin(r.rows[r.y], r.opts.Cols), false
		r.x = min(r.x, r.opts.Cols-1)
		if r.index(at, at+1) {
			r.rows[r.y].continued = false
		}
	case '\r':
		r.x = 0
	case '\b':
		r.x = max(0, min(r.x, r.opts.Cols-1)-1)
	case '\t':
		r.tab(at)
	}
}

// tab moves to the next stop. The tab is kept as text unless it passes over other text.
func (r *Renderer) tab(at int64) {
	w, stop := r.rows[r.y], r.nextStop(r.x)
	if stop == r.x {
		w.attach(r.x, cell{'\t', at})
	} else if r.x >= len(w.cells) {
		w.claim(r.x, r.x+1)[0] = cell{'\t', at}
	}
	r.x = stop
}

func (r *Renderer) nextStop(col int) int {
	return max(col, min(col/tabWidth*tabWidth+tabWidth, r.opts.Cols-1))
}

// brokenAtMargin guesses that a full row is part of a longer line, unless it ends
// in a rule such as "=====".
func brokenAtMargin(w *row, cols int) bool {
	if len(w.cells) < cols {
		return false
	}
	last := w.cells[cols-1].r
	differs := func(c cell) bool { return c.r != last }
	return last < 0 || unicode.IsLetter(last) || unicode.IsDigit(last) || slices.ContainsFunc(w.cells[max(0, cols-3):], differs)
}
