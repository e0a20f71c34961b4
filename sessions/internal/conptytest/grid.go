package conptytest

import "slices"

// rightHalf is the second cell of a wide character.
const rightHalf = 0

type cell struct {
	r     rune
	style style
}

type row struct {
	cells   []cell
	wrapped bool // its text goes on in the next row
	padded  bool // its last cell was left empty for a wide character that did not fit
}

// grid is a screen buffer. Behind ConPTY it has no rows beyond the screen.
type grid struct {
	rows        []row
	cols        int
	x, y        int
	wrapDue     bool // the next character goes to the next row
	top, bottom int  // the scroll region, both inclusive
	saved       struct{ x, y int }
}

func newGrid(cols, rows int) *grid {
	g := &grid{cols: cols, bottom: rows - 1}
	for range rows {
		g.rows = append(g.rows, blankRow(cols, style{}))
	}
	return g
}

func blankRow(cols int, s style) row {
	return row{cells: slices.Repeat([]cell{{' ', s}}, cols)}
}

// length returns how many cells hold text.
func (r *row) length() int {
	n := len(r.cells)
	switch {
	case r.wrapped && r.padded:
		return n - 1
	case r.wrapped:
		return n
	}
	for n > 0 && r.cells[n-1].r == ' ' {
		n--
	}
	return n
}

// reflow returns the grid's lines wrapped for another size. Rows that no longer
// fit leave at the top, unless the cursor's row would go with them.
func (g *grid) reflow(cols, rows int) *grid {
	n := newGrid(cols, 1)
	x := 0
	next := func(wrapped bool) {
		last := &n.rows[len(n.rows)-1]
		last.wrapped, last.padded = wrapped, wrapped && x < cols
		n.rows, x = append(n.rows, blankRow(cols, style{})), 0
	}
	end := len(g.rows) - 1
	for end > g.y && g.rows[end].length() == 0 {
		end--
	}
	for y, old := range g.rows[:end+1] {
		length := old.length()
		if y == g.y {
			length = max(length, g.x+1)
		}
		for i, c := range old.cells[:length] {
			if x == cols || x == cols-1 && i+1 < length && old.cells[i+1].r == rightHalf {
				next(true)
			}
			if y == g.y && i == g.x {
				n.x, n.y = x, len(n.rows)-1
			}
			n.rows[len(n.rows)-1].cells[x] = c
			x++
		}
		if !old.wrapped && y < end {
			next(false)
		}
	}
	if n.wrapDue = g.wrapDue && n.x == cols-1; g.wrapDue && !n.wrapDue {
		n.x++
	}
	gone := min(max(0, len(n.rows)-rows), n.y)
	n.rows, n.y, n.bottom = n.rows[gone:], n.y-gone, rows-1
	n.rows = append(n.rows, newGrid(cols, rows).rows...)[:rows]
	return n
}
