package conptytest

import (
	"slices"
	"unicode/utf8"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

// Write applies a program's output to the screen.
func (p *Painter) Write(data []byte) {
	rest := append(p.partial, data...) //nolint:gocritic // partial is set from rest below
	for len(rest) > 0 {
		if rest[0] == escape.Esc {
			n, status := escape.Measure(rest)
			if status == escape.Partial {
				break
			}
			if status == escape.Complete {
				p.sequence(rest[:n])
			}
			rest = rest[n:]
			continue
		}
		if !utf8.FullRune(rest) {
			break
		}
		r, n := utf8.DecodeRune(rest)
		p.character(r)
		rest = rest[n:]
	}
	p.partial = slices.Clone(rest)
}

func (p *Painter) character(r rune) {
	g := p.screen
	switch {
	case r == '\r':
		p.place(0, g.y)
	case r == '\n', r == '\v', r == '\f':
		p.lineFeed(g.x, false)
	case r == '\b':
		p.place(g.x-1, g.y)
	case r == '\t' && !g.wrapDue:
		p.place(g.x/8*8+8, g.y)
	case r == '\a':
		p.send("\a")
	case r >= ' ' && (r < 0x7f || r > 0x9f):
		p.print(r)
	}
}

func (p *Painter) place(x, y int) {
	g := p.screen
	g.x, g.y = max(0, min(x, g.cols-1)), max(0, min(y, len(g.rows)-1))
	g.wrapDue, p.moved = false, true
}

// print writes one character. This console gives even a combining one a cell.
func (p *Painter) print(r rune) {
	g, width := p.screen, max(1, text.Width(r))
	if !g.wrapDue && g.x+width > g.cols {
		p.fill(g.y, g.x, g.cols)
		if p.noWrap {
			return
		}
		g.rows[g.y].wrapped, g.rows[g.y].padded, g.wrapDue = true, true, true
	}
	if g.wrapDue {
		p.lineFeed(0, true)
	}
	end := g.x + width
	p.fill(g.y, g.x, end)
	row := &g.rows[g.y]
	row.cells[end-1] = cell{rightHalf, p.pen}
	row.cells[g.x], p.last = cell{r, p.pen}, r
	p.place(end, g.y)
	if end == g.cols && !p.noWrap {
		row.wrapped, row.padded, g.wrapDue = true, false, true
	}
}

// fill blanks the cells [from, to) of a row, and any wide character that they cut.
func (p *Painter) fill(y, from, to int) {
	cells := p.screen.rows[y].cells
	to = min(to, len(cells))
	if from > 0 && cells[from].r == rightHalf {
		from--
	}
	if to < len(cells) && cells[to].r == rightHalf {
		to++
	}
	for x := from; x < to; x++ {
		cells[x], p.dirty[y][x] = cell{' ', style{background: p.pen.background}}, 1
	}
}

// erase is fill for the erasing sequences, which also end a wrap.
func (p *Painter) erase(y, from, to int) {
	g := p.screen
	p.fill(y, from, to)
	g.rows[y].wrapped, g.wrapDue = g.rows[y].wrapped && to < g.cols, false
}

func (p *Painter) eraseRows(from, to int) {
	for y := from; y < to; y++ {
		p.erase(y, 0, p.screen.cols)
	}
}

func (p *Painter) lineFeed(x int, wrapped bool) {
	g := p.screen
	g.rows[g.y].wrapped = wrapped
	y, last := g.y, len(g.rows)-1
	switch {
	case y != g.bottom:
		y++
	case g.top > 0:
		p.shift(g.top, g.bottom, -1)
	default:
		p.paint(true)
		g.rows = append(g.rows[1:], row{cells: g.rows[0].cells})
		p.dirty = append(p.dirty[1:], p.dirty[0])
		p.fill(last, 0, g.cols)
		p.scrolled++
		if g.bottom < last { // what lies below the region goes back to its place
			p.shift(g.bottom, last, 1)
		}
	}
	p.place(x, y)
}

// shift moves the rows from top to bottom down by n, or up if n is negative.
// All of them are painted again.
func (p *Painter) shift(top, bottom, n int) {
	g := p.screen
	old := slices.Clone(g.rows)
	for y := top; y <= bottom; y++ {
		if g.rows[y] = blankRow(g.cols, style{background: p.pen.background}); y-n >= top && y-n <= bottom {
			g.rows[y] = old[y-n]
		}
		p.dirty[y] = slices.Repeat([]byte{1}, g.cols)
	}
}
