// Package text renders terminal output as what a person would read: no escape
// sequences, redraws collapsed, and long lines unbroken.
//
// A [Renderer] keeps the rows of a screen, as a terminal does, and hands on each
// line when it has scrolled off and can no longer change. Its text is that of
// xterm.js's buffer with continued rows joined, except that:
//   - tabs are kept;
//   - what a cleared screen held is kept, less the blank lines that ended it;
//   - the alternate screen is left out;
//   - the padding and repainting of Windows's console are taken out.
//
// Only what is written while the renderer is shown is text. What is written while
// it is hidden, such as a prompt or the output before a cursor, still takes its
// place on the screen.
package text

import (
	"bytes"
	"math"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

// hidden as a renderer's since makes every cell old.
const hidden = math.MaxInt64

// Renderer renders one stream. It is not safe for concurrent use.
type Renderer struct {
	opts  Options
	rows  []*row
	x, y  int // x is the width while a wrap is pending
	saved struct{ x, y int }
	modes
	last      rune      // the character that a repeat sequence repeats
	hardBreak bool      // the last line end stands for a wrap
	wraps     bool      // the cursor's row wraps, though the console is about to end it
	alternate *Renderer // the alternate screen, while it is up

	since   int64 // the offset from which cells are new
	end     int64 // the offset after the last Write
	label   int   // how many bytes of a note's label are still to be skipped
	lines   joiner
	pending []*Line // reused by Pending
	plain   plainScan
	repaint repaint
}

// modes are settings that programs turn on only briefly.
type modes struct {
	insert, origin bool
	lineDrawing    bool // lower-case letters draw boxes
}

// NewRenderer returns a renderer for a stream from the offset start on. At offset
// 0 the cursor is at the top of the screen, and elsewhere it is taken to be at the
// bottom. emit receives each line once it can no longer change, and must not keep it.
func NewRenderer(opts Options, start int64, emit func(*Line)) *Renderer {
	r := &Renderer{opts: opts, since: start, end: start, lines: joiner{emit: emit}}
	rows := make([]row, opts.Rows)
	r.rows = make([]*row, len(rows), 2*len(rows))
	for i := range rows {
		rows[i].reset(start)
		r.rows[i] = &rows[i]
	}
	if start > 0 {
		r.y = opts.bottom()
	}
	return r
}

// Write renders p, which stands at the offset at and ends neither inside a
// character nor inside a sequence.
func (r *Renderer) Write(at int64, p []byte) {
	for len(p) > 0 {
		n := r.step(at, p)
		at, p = at+int64(n), p[n:]
	}
	r.end = at
}

// step renders the start of p, and returns how much.
func (r *Renderer) step(at int64, p []byte) int {
	switch {
	case r.label > 0:
		n := min(r.label, len(p))
		r.label -= n
		return n
	case p[0] == escape.Esc:
		n, status := escape.Measure(p)
		if status == escape.Partial {
			return len(p)
		}
		if status == escape.Complete && p[n-1] != 'm' {
			r.sequence(at, p[:n])
		}
		return n
	case r.alternate != nil:
		text, _, _ := bytes.Cut(p, []byte{escape.Esc})
		r.alternate.Write(at, text)
		return len(text)
	case p[0] >= ' ':
		return r.text(at, p)
	}
	r.control(at, p[0])
	if p[0] == '\n' {
		return 1 + r.plainLines(at+1, p[1:])
	}
	return 1
}

// Cursor returns the cursor's column and row, counted from 0.
func (r *Renderer) Cursor() (col, row int) {
	if r.alternate != nil {
		return r.alternate.Cursor()
	}
	return min(r.x, r.opts.Cols-1), r.y
}

// Hide hands on every line so far. What follows is not text, until Show.
func (r *Renderer) Hide() {
	r.handOver(max(r.y, r.lastText()), r.x)
	r.since, r.repaint.expected = hidden, false
	r.repaint.stop()
}

// Hidden reports whether Hide is in force.
func (r *Renderer) Hidden() bool { return r.since == hidden }

// Show makes what is written from the offset at on text again, and nothing that
// is on the screen already.
func (r *Renderer) Show(at int64) {
	r.since, r.end, r.repaint.homed = at, at, false
	for _, w := range r.rows[r.y:] {
		w.passed = never
	}
	// The gap before the cursor is as old as the rest.
	w := r.rows[r.y]
	w.extend(r.x)
	for col := r.x - 1; col >= 0 && w.cells[col].r == blank; col-- {
		w.cells[col] = cell{' ', longAgo}
	}
}

// Flush hands on the finished lines above the cursor without waiting for them to
// scroll off. If one of them is drawn again later, it is handed on again.
func (r *Renderer) Flush() {
	if r.since == hidden {
		return
	}
	end := r.lineTop(r.y)
	if r.opts.Painted && end > 0 && len(r.rows[end].cells) == 0 && len(r.rows[end-1].cells) >= r.opts.Cols {
		end = r.lineTop(end - 1) // the console may be about to go back and make it wrap
	}
	for end > 0 && !r.rows[end-1].continued && r.rows[end-1].empty() {
		end-- // blank lines wait, since clearing the screen would drop them
	}
	for _, w := range r.rows[:end] {
		r.lines.add(w, &r.opts, r.since, -1)
		w.setOld(0, len(w.cells), true)
		w.passed = longAgo
	}
	if !r.rows[end].continued {
		r.lines.finish(true)
	}
}

// Pending returns the lines that have not been handed on. The last is the
// unfinished one, and may be empty. They are valid until the next call.
func (r *Renderer) Pending() []*Line {
	n := 0
	j := r.lines
	j.line, j.unended, j.emit = Line{}, Line{}, func(l *Line) {
		if n == len(r.pending) {
			r.pending = append(r.pending, new(Line))
		}
		r.pending[n].copyFrom(l)
		n++
	}
	j.line.copyFrom(&r.lines.line)
	j.unended.copyFrom(&r.lines.unended)
	next := r.end
	if r.since != hidden {
		last := r.lastText()
		if r.y <= r.opts.bottom() {
			last = r.lastTextAbove(r.opts.bottom() + 1) // a status bar is drawn below the scroll region
		}
		if !r.repaint.active() {
			last = max(last, r.y)
		}
		if r.join(&j, last, r.x); last == r.y {
			next = max(r.rows[r.y].start, r.since)
		}
	}
	if j.sendUnended(false); n == 0 || r.pending[n-1].Ended {
		j.emit(&Line{Start: next})
	}
	return r.pending[:n]
}

// OffScreen is Pending for a reader who is shown the screen too. It hands on all
// that has scrolled off, and returns an empty line at the start of the rest.
func (r *Renderer) OffScreen() []*Line {
	if r.since != hidden && !r.rows[0].continued {
		r.lines.finish(true)
	}
	return []*Line{{Start: r.Pending()[0].Start}}
}

// handOver hands on the rows down to last.
func (r *Renderer) handOver(last, cursor int) {
	if r.since != hidden {
		r.join(&r.lines, last, cursor)
	}
}

// seal hands on the text on the screen, which is about to be cleared or painted
// over, and makes it old.
func (r *Renderer) seal(at int64, cursor int) {
	r.handOver(r.lastText(), cursor)
	for _, w := range r.rows {
		w.passed = never
	}
	if r.since != hidden {
		r.since = at
	}
}

// join gives j the rows down to last, and ends the last line if the cursor has left it.
func (r *Renderer) join(j *joiner, last, cursor int) {
	begun := false
	for y, w := range r.rows[:last+1] {
		switch {
		case y == last && last == r.y:
			j.add(w, &r.opts, r.since, cursor)
		case y > r.y+1 && r.opts.Painted && w.empty() && r.rows[y-1].empty():
			// Below the cursor, such a gap is the way to a status bar.
		default:
			j.add(w, &r.opts, r.since, -1)
			// A blank row between two lines is a line, even if the cursor never left it.
			begun = begun || j.passed
			j.passed = j.passed || begun && y >= r.y && y < last && w.passed == never
		}
	}
	switch {
	case last < r.y:
		j.finish(r.lineTop(r.y) > last && !r.rows[last+1].continued)
	default:
		j.finish(r.y < r.lineTop(last) && r.rows[last].passed >= r.since)
	}
}

// lastText returns the last row with new text, or -1.
func (r *Renderer) lastText() int { return r.lastTextAbove(len(r.rows)) }

func (r *Renderer) lastTextAbove(y int) int {
	for y--; y >= 0 && !hasText(r.rows[y].cells, r.since); {
		y--
	}
	return y
}

// lineTop returns the first row on the screen of the line that row y is part of.
func (r *Renderer) lineTop(y int) int {
	for y > 0 && r.rows[y].continued {
		y--
	}
	return y
}
