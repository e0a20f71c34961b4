package conptytest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// inputModes asks the terminal for Windows key events and focus events.
	inputModes = "\x1b[?9001h\x1b[?1004h"
	// maxSpaces is the longest run of trailing spaces that is always sent as it is.
	maxSpaces = 8
	none      = -1
)

type point struct{ x, y int }

// Painter turns a program's output into the built-in console's. It paints a
// frame by itself before each scroll; other frames are the caller's to ask for.
// It is not safe for concurrent use.
type Painter struct {
	// Reply, if set, receives the console's answers to the program's queries.
	Reply func([]byte)

	// What the program has done.
	screen  *grid
	main    *grid // set aside while the alternate screen is up
	pen     style
	hidden  bool // the cursor
	noWrap  bool
	last    rune
	title   string
	partial []byte // an unfinished character or sequence

	// What has changed since the last frame.
	dirty    [][]byte // 1 for a cell that has changed
	scrolled int
	moved    bool

	// What the terminal has been sent.
	out       []byte
	started   bool
	at        point // x is the width once a row is full
	deferred  point // where the cursor goes if nothing else moves it
	sentStyle style
	sentTitle string
	sentShown bool
	wrapped   int  // the row that the next character would wrap from, or none
	atMargin  bool // only an absolute move is safe
	newBottom bool // the bottom row was scrolled in, and has not been painted
	bottomBG  string

	// The frame being painted.
	cleared, jumped bool
}

// NewPainter returns a console with a blank screen.
func NewPainter(cols, rows int) *Painter {
	p := &Painter{screen: newGrid(cols, rows), at: point{none, none}, deferred: point{none, none}, wrapped: none}
	p.sentStyle.foreground = "unknown"
	p.resetDirty(0)
	return p
}

// Take returns what has been sent since it was last called.
func (p *Painter) Take() []byte {
	out := p.out
	p.out = nil
	return out
}

// Resize wraps the lines anew. The next frame paints every cell.
func (p *Painter) Resize(cols, rows int) {
	if cols == p.screen.cols && rows == len(p.screen.rows) {
		return
	}
	if p.screen = p.screen.reflow(cols, rows); p.main != nil {
		p.main = p.main.reflow(cols, rows)
	}
	p.resetDirty(1)
}

func (p *Painter) resetDirty(dirty byte) {
	p.dirty = nil
	for range p.screen.rows {
		p.dirty = append(p.dirty, bytes.Repeat([]byte{dirty}, p.screen.cols))
	}
}

// Paint sends a frame, if anything has changed.
func (p *Painter) Paint() { p.paint(false) }

func (p *Painter) paint(beforeScroll bool) {
	anyDirty := slices.ContainsFunc(p.dirty, func(row []byte) bool { return bytes.IndexByte(row, 1) >= 0 })
	if p.started && !anyDirty && p.scrolled == 0 && !p.moved && p.title == p.sentTitle {
		return
	}
	start := len(p.out)
	if p.cleared = !p.started; p.cleared {
		p.send("\x1b[2J")
	}
	p.setStyle(style{})
	p.paintScroll()
	for y, dirty := range p.dirty {
		for x := bytes.IndexByte(dirty, 1); x >= 0; x = bytes.IndexByte(dirty, 1) {
			end := x
			for ; end < len(dirty) && dirty[end] == 1; end++ {
				dirty[end] = 0
			}
			p.paintSpan(y, x, end)
		}
	}
	cursor := point{p.screen.x, p.screen.y}
	wouldBreakWrap := p.atMargin && p.wrapped != none && (beforeScroll || cursor == point{p.at.x - 1, p.at.y})
	if !p.hidden && !wouldBreakWrap {
		p.moveTo(cursor)
	}
	if p.title != p.sentTitle {
		p.send("\x1b]0;" + p.title + "\a")
	}
	p.paintVisibility(start)
	if p.deferred.x != none {
		p.moveTo(p.deferred)
	}
	p.started, p.moved, p.jumped, p.scrolled, p.sentTitle = true, false, false, 0, p.title
}

// paintVisibility hides the cursor for the length of a frame in which it jumps.
func (p *Painter) paintVisibility(frameStart int) {
	if p.jumped && (p.sentShown || !p.started) {
		p.out, p.sentShown = slices.Insert(p.out, frameStart, []byte("\x1b[?25l")...), false
	}
	if p.sentShown && p.hidden {
		p.send("\x1b[?25l")
	} else if !p.sentShown && !p.hidden {
		p.send("\x1b[?25h")
	}
	p.sentShown = !p.hidden
}

// paintScroll scrolls by line feeds on the bottom row. Those break a line that
// was about to wrap, so its last cell is painted again to make it wrap.
func (p *Painter) paintScroll() {
	if p.scrolled == 0 {
		return
	}
	wrapped, atMargin := p.wrapped, p.atMargin
	p.wrapped, p.atMargin = none, false
	p.moveTo(point{0, len(p.dirty) - 1})
	p.send(strings.Repeat("\n", p.scrolled))
	p.wrapped, p.atMargin = max(none, wrapped-p.scrolled), atMargin
	if p.atMargin && p.wrapped != none {
		p.dirty[p.wrapped][p.screen.cols-1] = 1
	}
	p.newBottom = slices.ContainsFunc(p.dirty, func(row []byte) bool { return bytes.IndexByte(row, 0) >= 0 })
	p.bottomBG = p.sentStyle.background
}

// paintSpan paints the cells [from, to) of a row, in runs of one style.
func (p *Painter) paintSpan(y, from, to int) {
	row := &p.screen.rows[y]
	wrapped := row.wrapped && to == len(row.cells)
	if from > 0 && row.cells[from].r == rightHalf {
		from--
	}
	for from < to {
		s, end := row.cells[from].style, from+1
		for end < len(row.cells) {
			c := row.cells[end]
			if c.r != rightHalf && (end >= to || c.style != s && (c.r != ' ' || !c.style.sameOnSpaces(s))) {
				break
			}
			end++
		}
		p.setStyle(s)
		p.paintRun(point{from, y}, row.cells[from:end], wrapped)
		from = end
	}
}

func (p *Painter) paintRun(at point, cells []cell, wrapped bool) {
	spaces := 0
	for spaces < len(cells) && cells[len(cells)-1-spaces].r == ' ' {
		spaces++
	}
	cols, onBottom := p.screen.cols, at.y == len(p.dirty)-1
	onNewBottom := onBottom && p.newBottom
	erase := spaces > maxSpaces && !p.newBottom && !p.cleared && p.sentStyle.flags&visibleOnSpaces == 0
	trim := !wrapped && (erase || p.cleared && p.sentStyle == style{} || onNewBottom && p.bottomBG == p.sentStyle.background)
	if trim {
		cells = cells[:len(cells)-spaces]
	}
	if len(cells) == 0 {
		p.wrapped = none
	}
	p.moveTo(at)
	for _, c := range cells {
		if c.r != rightHalf {
			p.out = utf8.AppendRune(p.out, c.r)
		}
	}
	if wrapped {
		p.wrapped = at.y
	}
	p.at.x += len(cells)
	p.atMargin = p.at.x >= cols-1
	if erase || onNewBottom && spaces > maxSpaces {
		p.deferred = point{p.at.x + spaces, p.at.y}
	}
	switch {
	case erase && p.deferred.x < cols:
		p.send(fmt.Sprintf("\x1b[%dX", spaces))
	case erase && p.at.x < cols:
		p.send("\x1b[K")
	case onNewBottom && trim && spaces <= maxSpaces:
		p.send(strings.Repeat(" ", spaces))
		p.at.x += spaces
	}
	p.newBottom = p.newBottom && !onBottom
}

// moveTo moves the terminal's cursor by the shortest sequence that is safe.
func (p *Painter) moveTo(to point) {
	from := p.at
	position := func() { p.send(fmt.Sprintf("\x1b[%d;%dH", to.y+1, to.x+1)) }
	switch {
	case to == from:
	case to == point{}:
		p.send("\x1b[H")
		p.jumped = true
	case to == point{0, from.y + 1}:
		if p.wrapped != from.y {
			p.send("\r\n")
		}
	case p.atMargin:
		position()
	case to == point{0, from.y}:
		p.send("\r")
	case to == point{from.x, from.y + 1}:
		p.send("\n")
	case to == point{from.x - 1, from.y}:
		p.send("\b")
	case to.y == from.y && to.x > from.x:
		p.send(fmt.Sprintf("\x1b[%dC", to.x-from.x))
	default:
		position()
		p.jumped = true
	}
	p.at, p.deferred, p.wrapped, p.atMargin = to, point{none, none}, none, false
}

func (p *Painter) setStyle(s style) {
	if s != p.sentStyle {
		p.send(p.sentStyle.changeTo(s))
		p.sentStyle = s
	}
}

func (p *Painter) send(s string) { p.out = append(p.out, s...) }
