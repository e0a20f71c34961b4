package text

import "slices"

// What a cell holds, if not a character.
const (
	blank      = 0  // nothing was written there, or it was erased
	rightHalf  = -1 // of a wide character
	markCell   = -2 // part of a painted mark
	secretCell = -3 // part of a secret
)

// Offsets that stand for no place in the stream.
const (
	longAgo = -1
	never   = -2
)

const (
	tabWidth = 8
	// maxAttached bounds the characters of no width in one row.
	maxAttached = 8 << 10
)

// cell is one column of a row. It is new, and so part of the text, if at is not
// before the renderer's since.
type cell struct {
	r  rune
	at int64 // the stream offset of what wrote it
}

// attached is a character that takes no column: a combining one, or a tab at the
// margin. It stands before the cell at col.
type attached struct {
	cell
	col int
}

// row is one row of the screen.
type row struct {
	cells    []cell     // the rest of the row is blank
	attached []attached // in order of column
	// start is the offset from which the stream draws this row and those below.
	start int64
	// passed is the offset at which the cursor went on to the next row. That makes
	// even an empty row a line.
	passed    int64
	continued bool // its text goes on from the row above
	redrawn   bool // text has been written over other text
}

func (w *row) reset(start int64) {
	*w = row{cells: w.cells[:0], attached: w.attached[:0], start: start, passed: never}
}

// extend makes sure that the row has n cells.
func (w *row) extend(n int) {
	for len(w.cells) < n {
		w.cells = append(w.cells, cell{blank, longAgo})
	}
}

// claim returns the cells [from, to) for the caller to fill.
func (w *row) claim(from, to int) []cell {
	if from < len(w.cells) {
		w.erase(from, to)
		w.redrawn = true
	}
	if w.extend(from); len(w.cells) < to {
		w.cells = slices.Grow(w.cells, to-len(w.cells))[:to]
	}
	return w.cells[from:to]
}

// erase blanks the cells [from, to), and any wide character that they cut.
func (w *row) erase(from, to int) {
	if from >= len(w.cells) && from > 0 {
		return
	}
	from, to = w.split(from), min(to, len(w.cells))
	if to < len(w.cells) && w.cells[to].r == rightHalf {
		to++
	}
	if len(w.attached) > 0 {
		w.attached = slices.DeleteFunc(w.attached, func(a attached) bool { return (a.col > from || from == 0) && a.col <= to })
	}
	if to == len(w.cells) {
		w.cells = w.cells[:from]
		w.redrawn = w.redrawn && from > 0
		return
	}
	for i := from; i < to; i++ {
		w.cells[i] = cell{blank, longAgo}
	}
}

// split returns col, or the column before it if col is inside a wide character.
func (w *row) split(col int) int {
	if col > 0 && col < len(w.cells) && w.cells[col].r == rightHalf {
		return col - 1
	}
	return col
}

// insert moves the cells from col on to the right by n. Those that pass the
// margin are lost.
func (w *row) insert(col, n, cols int) {
	if col >= len(w.cells) {
		return
	}
	if w.split(col) != col {
		w.erase(col, col+1)
		w.extend(col)
	}
	w.cells = slices.Insert(w.cells, col, slices.Repeat([]cell{{blank, longAgo}}, n)...)
	w.moveAttached(col, n)
	w.erase(cols, len(w.cells))
}

// remove takes out n cells at col, and moves the rest to the left.
func (w *row) remove(col, n int) {
	if w.erase(col, col+n); col < len(w.cells) {
		w.cells = slices.Delete(w.cells, col, min(col+n, len(w.cells)))
		w.moveAttached(col, -n)
	}
}

func (w *row) moveAttached(after, by int) {
	for i := range w.attached {
		if w.attached[i].col > after {
			w.attached[i].col += by
		}
	}
}

func (w *row) attach(col int, c cell) {
	if len(w.attached) < maxAttached {
		i := len(w.attached)
		for i > 0 && w.attached[i-1].col > col {
			i--
		}
		w.extend(col)
		w.attached = slices.Insert(w.attached, i, attached{c, col})
	}
}

func (c cell) visible() bool { return c.r > ' ' || c.r == secretCell }

// hasText reports whether anything visible was written from the offset since on.
func hasText(cells []cell, since int64) bool {
	for _, c := range cells {
		if c.visible() && c.at >= since {
			return true
		}
	}
	return false
}

// endsInMark reports whether the last thing in the row is a mark. ok is false if
// the row has nothing in it.
func (w *row) endsInMark() (isMark, ok bool) {
	for _, c := range slices.Backward(w.cells) {
		if c.visible() || c.r == markCell {
			return c.r == markCell, true
		}
	}
	return false, false
}

// empty reports whether the row shows nothing, however old.
func (w *row) empty() bool { return !slices.ContainsFunc(w.cells, cell.visible) }

// newSpan returns the columns [from, to) from the first new cell to the last,
// with the blanks before them.
func (w *row) newSpan(since int64) (from, to int) {
	for to = len(w.cells); to > 0 && w.cells[to-1].at < since; {
		to--
	}
	for from < to && w.cells[from].at < since {
		from++
	}
	found := to > 0
	for _, a := range w.attached {
		if a.at < since {
			continue
		}
		if !found {
			from, found = a.col, true
		}
		from, to = min(from, a.col), max(to, a.col)
	}
	for from > 0 && w.cells[from-1].r == blank {
		from--
	}
	return from, to
}

// setOld makes the cells [from, to) old, or new again. An old cell keeps the
// complement of its offset, which is negative.
func (w *row) setOld(from, to int, old bool) {
	for i := from; i < min(to, len(w.cells)); i++ {
		if c := &w.cells[i]; c.r != blank && c.at >= 0 == old {
			c.at = ^c.at
		}
	}
	if old {
		w.attached = w.attached[:0]
	}
}
