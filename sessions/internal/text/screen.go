package text

import "slices"

// index moves down a row, or scrolls at the bottom of the region. The cursor
// leaves at the offset at, and the next row is drawn from start on. It reports
// whether the cursor has reached another row.
func (r *Renderer) index(at, start int64) bool {
	switch r.y {
	case r.opts.bottom():
		r.pass(r.y, at, true)
		r.scroll(start)
	case len(r.rows) - 1:
		return false
	default:
		r.descend(r.y+1, at, start)
	}
	return true
}

// pass notes that the cursor goes on from a row. Only the first time counts,
// unless the row is blank and text is about to be written below it.
func (r *Renderer) pass(y int, at int64, nothingBelow bool) {
	if w := r.rows[y]; w.passed == never || nothingBelow && w.empty() {
		w.passed = at
	}
}

// descend moves the cursor down to a row.
func (r *Renderer) descend(to int, at, start int64) {
	last := max(r.opts.bottom(), to)
	for last > r.y && r.rows[last].empty() {
		last--
	}
	for ; r.y < to; r.y++ {
		r.pass(r.y, at, r.y >= last)
		if r.y < last {
			continue
		}
		// Rendering from the offset at makes the blank rows that the move jumps over.
		if r.rows[r.y+1].start = at; r.y+1 == to {
			r.rows[to].start = start
		}
	}
}

// scroll moves the region up a row. A row that leaves the top of the screen can
// no longer change; one that leaves a region lower down is lost.
func (r *Renderer) scroll(start int64) {
	top, bottom := r.opts.above, r.opts.bottom()
	w := r.rows[top]
	if top == 0 && r.since != hidden {
		r.lines.add(w, &r.opts, r.since, -1)
	}
	w.reset(start)
	if top == 0 && r.opts.below == 0 {
		r.rows = append(r.rows[1:], w)
	} else {
		copy(r.rows[top:], r.rows[top+1:bottom+1])
		r.rows[bottom] = w
	}
	r.repaint.homed = false
	r.repaint.stop()
}

// shift moves the rows from top to the bottom of the region down by n, or up if
// n is negative. Rows that leave are lost.
func (r *Renderer) shift(at int64, top, n int) {
	rows := r.rows[top : r.opts.bottom()+1]
	n = max(-len(rows), min(n, len(rows)))
	cut, fresh := -n, rows[len(rows)-max(0, -n):]
	if n > 0 {
		cut, fresh = len(rows)-n, rows[:n]
	}
	slices.Reverse(rows[:cut])
	slices.Reverse(rows[cut:])
	slices.Reverse(rows)
	for _, w := range fresh {
		w.reset(at)
	}
	for _, w := range r.rows[top:max(top, r.y, r.lastText())] {
		if w.passed == never {
			w.passed = at
		}
	}
}

// place moves the cursor, by a sequence that stands in [at, next).
func (r *Renderer) place(x, y int, at, next int64) {
	top, bottom := 0, len(r.rows)-1
	if r.origin {
		top, bottom = r.opts.above, r.opts.bottom()
	}
	y = max(top, min(y, bottom))
	if r.hardBreak = r.hardBreak && y == r.y; y > r.y {
		r.descend(y, at, next)
	}
	r.x, r.y = max(0, min(x, r.opts.Cols-1)), y
}

// clear blanks the screen, but keeps what it held: a transcript should not lose
// output to `clear`.
func (r *Renderer) clear(at int64) {
	r.seal(at, r.x)
	for _, w := range r.rows {
		w.reset(at)
	}
	r.repaint.homed, r.repaint.expected = true, false
	r.repaint.stop()
}

// Configure follows a change of size or of console. Rows keep their text, however
// wide: the text has no margin, so there is nothing to wrap anew.
func (r *Renderer) Configure(opts Options) {
	if opts.Cols != r.opts.Cols || opts.Rows != r.opts.Rows {
		r.resize(opts.Cols, opts.Rows)
	}
	r.opts = opts
}

func (r *Renderer) resize(cols, rows int) {
	if r.alternate != nil {
		r.alternate.resize(cols, rows)
	}
	r.repaint.stop()
	r.repaint.expected = true
	for n := len(r.rows); n > rows; n-- {
		if r.y < n-1 && (r.y == 0 || r.rows[n-1].empty()) {
			r.rows = r.rows[:n-1]
			continue
		}
		r.dropTop()
	}
	for len(r.rows) < rows {
		r.rows = append(r.rows, &row{start: r.end, passed: never})
	}
	r.opts.Resize(cols, rows)
	r.x = min(r.x, cols)
}

// dropTop takes the top row off the screen, without adding one at the bottom.
func (r *Renderer) dropTop() {
	if r.since != hidden {
		r.lines.add(r.rows[0], &r.opts, r.since, -1)
	}
	r.repaint.remember(r.rows[0])
	r.rows, r.y = r.rows[1:], r.y-1
}

// alignTo moves the screen's text so that the cursor is on row y. A program has
// been told that it is there, and will address rows accordingly.
func (r *Renderer) alignTo(y int, at int64) {
	y = min(y, len(r.rows)-1)
	for r.y > y {
		r.dropTop()
		r.rows = append(r.rows, &row{start: at, passed: never})
	}
	for ; r.y < y && r.rows[len(r.rows)-1].empty(); r.y++ {
		r.rows = slices.Insert(r.rows[:len(r.rows)-1], 0, &row{start: at, passed: longAgo})
	}
}
