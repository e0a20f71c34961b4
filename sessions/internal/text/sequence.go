package text

import (
	"math"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

// maxRepeat bounds the cells of one note.
const maxRepeat = 16 << 10

func (r *Renderer) sequence(at int64, seq []byte) {
	c, isCSI := escape.ParseCSI(seq)
	if note, label, ok := c.Note(); ok {
		r.label = label
		r.note(at, note)
		return
	}
	if c.Private == '?' && (c.Final == 'h' || c.Final == 'l') && r.switchScreen(at, &c) {
		return
	}
	switch next := at + int64(len(seq)); {
	case r.alternate != nil && string(seq) != "\x1bc":
		r.alternate.sequence(at, seq)
	case !isCSI:
		r.simple(at, next, string(seq[1:]))
	case r.opts.Apply(&c):
		r.place(0, 0, at, next)
	case c.Plain():
		r.move(at, next, &c)
		r.edit(at, &c)
	default:
		r.setModes(at, next, &c)
	}
}

func (r *Renderer) note(at int64, n escape.Note) {
	switch {
	case n.Kind == escape.NoteSize:
		r.resize(max(2, n.X), max(1, n.Y))
	case n.Kind == escape.NotePainted:
		r.opts.Painted = n.X == 1
	case r.alternate != nil:
		r.alternate.note(at, n)
	case n.Kind == escape.NoteRow:
		r.alignTo(n.Y, at)
	case n.Kind == escape.NoteRepeat:
		// The row is full for the console, even if it measures some character differently.
		r.x = r.opts.Cols
	case n.Kind == escape.NoteMark:
		if w := r.rows[r.y]; hasText(w.cells[min(r.x, len(w.cells)):], r.since) && !r.repaint.active() {
			r.seal(at, -1) // the output has ended in a carriage return
		}
		r.repeat(markCell, n.X, at)
	case n.Kind == escape.NoteSecret:
		r.printWide(secretCell, min(n.Y, 2), at) // a wide one may not fit in the row
		r.repeat(secretCell, n.X-n.Y, at)
	}
}

func (r *Renderer) repeat(c rune, n int, at int64) {
	for range min(n, maxRepeat) {
		r.print(c, at)
	}
}

// switchScreen follows a sequence that enters or leaves the alternate screen, and
// reports whether c is one.
func (r *Renderer) switchScreen(at int64, c *escape.CSI) bool {
	for _, mode := range c.Params() {
		if mode != 47 && mode != 1047 && mode != 1049 {
			continue
		}
		switch {
		case c.Final == 'l' && r.alternate != nil:
			r.alternate, r.repaint.expected, r.x = nil, true, min(r.x, r.opts.Cols-1)
		case c.Final == 'h' && r.alternate == nil:
			r.alternate = NewRenderer(Options{Cols: r.opts.Cols, Rows: r.opts.Rows}, at, nil)
			r.saved.x, r.saved.y = r.x, r.y
			r.alternate.since, r.alternate.x, r.alternate.y = hidden, r.x, r.y
		}
		return true
	}
	return false
}

func (r *Renderer) setModes(at, next int64, c *escape.CSI) {
	switch {
	case c.Final == 'p' && c.Intermediate == '!':
		r.modes, r.saved.x, r.saved.y = modes{}, 0, 0
	case c.Private == '?' && (c.Final == 'J' || c.Final == 'K'):
		r.edit(at, c)
	case c.Private == '?' && c.Params()[0] == 6 && (c.Final == 'h' || c.Final == 'l'):
		r.origin = c.Final == 'h'
		r.place(0, 0, at, next)
	}
}

func (r *Renderer) simple(at, next int64, name string) {
	switch name {
	case "7":
		r.saved.x, r.saved.y = r.x, r.y
	case "8":
		r.place(r.saved.x, r.saved.y, at, next)
	case "D", "E":
		if r.x = min(r.x, r.opts.Cols-1); name == "E" {
			r.x = 0
		}
		r.index(at, next)
	case "M":
		if r.y == r.opts.above {
			r.shift(at, r.y, 1)
			r.x = min(r.x, r.opts.Cols-1)
		} else {
			r.place(r.x, r.y-1, at, next)
		}
	case "c":
		r.clear(at)
		r.opts.Reset()
		r.alternate, r.modes, r.x, r.y, r.saved.x, r.saved.y = nil, modes{}, 0, 0, 0, 0
	case "(0", "(B":
		r.lineDrawing = name == "(0"
	}
}

func (r *Renderer) move(at, next int64, c *escape.CSI) {
	n, x, y := c.Count(0), min(r.x, r.opts.Cols-1), r.y
	up, down, top := y-n, y+n, 0
	if y >= r.opts.above {
		up = max(up, r.opts.above)
	}
	if y <= r.opts.bottom() {
		down = min(down, r.opts.bottom())
	}
	if r.origin {
		top = r.opts.above
	}
	switch c.Final {
	case 'A':
		y = up
	case 'B':
		y = down
	case 'C', 'a':
		x += n
	case 'D':
		x -= n
	case 'E':
		x, y = 0, down
	case 'F':
		x, y = 0, up
	case 'G', '`':
		x = n - 1
	case 'H', 'f':
		x, y = c.Count(1)-1, top+n-1
		r.jump(at, x == 0 && y == 0)
		// After a row that wraps and ends in many spaces, the console moves past the margin.
		r.wraps = r.opts.Painted && r.x == r.opts.Cols && y == r.y && x > r.x
	case 'I', 'Z':
		if r.x == r.opts.Cols {
			return
		}
		if x = (x/tabWidth + n) * tabWidth; c.Final == 'Z' {
			x = ((r.x+tabWidth-1)/tabWidth - n) * tabWidth
		}
	case 'd':
		y = top + n - 1
	case 'e':
		y += n
	case 's':
		r.simple(at, next, "7")
		return
	case 'u':
		x, y = r.saved.x, r.saved.y
	default:
		return
	}
	if x > 0 {
		next = at // the move is also the indentation of the row that it reaches
	}
	r.place(x, y, at, next)
}

func (r *Renderer) edit(at int64, c *escape.CSI) {
	w, n := r.rows[r.y], c.Count(0)
	switch c.Final {
	case 'K':
		r.eraseLine(at, c.Params()[0])
	case 'J':
		r.eraseScreen(at, c.Params()[0])
	case 'X', 'P', '@':
		r.x, n = min(r.x, r.opts.Cols-1), min(n, r.opts.Cols)
		switch c.Final {
		case 'X':
			w.erase(r.x, r.x+n)
		case 'P':
			w.remove(r.x, n)
		default:
			w.insert(r.x, n, r.opts.Cols)
		}
	case 'L', 'M':
		if c.Final == 'M' {
			n = -n
		}
		if r.x = min(r.x, r.opts.Cols-1); r.y >= r.opts.above && r.y <= r.opts.bottom() {
			r.shift(at, r.y, n)
			r.x = 0
		}
	case 'S':
		r.shift(at, r.opts.above, -n)
	case 'T':
		r.shift(at, r.opts.above, n)
	case 'b':
		if r.last != blank {
			r.repeat(r.last, min(n, max(r.opts.Cols, 256)), at) // a few bytes must not make megabytes
		}
	case 'h', 'l':
		if n == 4 {
			r.insert = c.Final == 'h'
		}
	}
}

func (r *Renderer) eraseLine(at int64, mode int) {
	if r.opts.Painted && r.x == 0 && r.y == 0 && !r.repaint.active() {
		r.clear(at) // the console never erases a row before it writes there
	}
	switch w := r.rows[r.y]; {
	case mode == 1:
		w.erase(0, r.x+1)
	case mode == 2, mode == 0 && r.x == 0:
		w.erase(0, math.MaxInt)
		w.continued = false
	case mode == 0 && r.x < r.opts.Cols:
		w.erase(r.x, math.MaxInt)
	}
}

func (r *Renderer) eraseScreen(at int64, mode int) {
	switch {
	case mode == 2, mode == 0 && r.x == 0 && r.y == 0:
		r.clear(at)
	case mode == 0:
		r.eraseLine(at, 0)
		for _, w := range r.rows[r.y+1:] {
			w.reset(at)
		}
	case mode == 1:
		for _, w := range r.rows[:r.y] {
			w.erase(0, math.MaxInt)
			w.continued = false
		}
		r.rows[r.y].erase(0, r.x+1)
		r.rows[r.y].continued = false
		if r.x+1 >= r.opts.Cols && r.y+1 < len(r.rows) {
			r.rows[r.y+1].continued = false
		}
	}
}
