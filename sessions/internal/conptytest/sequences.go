package conptytest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

// sequence applies a sequence. One that the console leaves to the terminal is
// sent at once, ahead of any text that has not been painted yet.
func (p *Painter) sequence(seq []byte) {
	c, isCSI := escape.ParseCSI(seq)
	switch s := string(seq); {
	case isCSI && c.Private == '?' && (c.Final == 'h' || c.Final == 'l'):
		for _, mode := range c.Params() {
			p.setMode(mode, c.Final)
		}
	case isCSI && (c.Final == 'n' || c.Final == 'c'):
		p.answer(&c)
	case isCSI && c.Plain():
		p.move(&c)
		p.edit(&c)
	case strings.HasPrefix(s, "\x1b]0;"), strings.HasPrefix(s, "\x1b]2;"):
		p.title = strings.TrimSuffix(strings.TrimSuffix(s[4:], "\a"), "\x1b\\")
	case isCSI, seq[1] == ']':
		p.send(s)
	case len(seq) == 2:
		p.simple(seq[1])
	}
}

func (p *Painter) answer(c *escape.CSI) {
	var reply string
	switch first := c.Params()[0]; {
	case c.Final == 'c' && c.Private == '>':
		reply = "\x1b[>0;10;1c"
	case c.Final == 'c':
		reply = "\x1b[?61;6;7;22;23;24;28;32;42c"
	case first == 5:
		reply = "\x1b[0n"
	case first == 6:
		reply = fmt.Sprintf("\x1b[%d;%dR", p.screen.y+1, p.screen.x+1)
	}
	if p.Reply != nil && reply != "" {
		p.Reply([]byte(reply))
	}
}

func (p *Painter) setMode(mode int, final byte) {
	on, g := final == 'h', p.screen
	switch mode {
	case 7:
		p.noWrap, g.wrapDue = !on, g.wrapDue && on
	case 25:
		p.hidden, p.moved = !on, true
	case 1049:
		if !on && p.main == nil {
			return
		}
		p.Paint()
		p.send(fmt.Sprintf("\x1b[?1049%c", final))
		if on {
			if p.main == nil {
				p.main = g
			}
			p.screen = newGrid(g.cols, len(g.rows))
			p.place(g.x, g.y)
		} else {
			p.screen, p.main = p.main, nil
		}
		p.resetDirty(1)
	default:
		p.send(fmt.Sprintf("\x1b[?%d%c", mode, final))
	}
}

func (p *Painter) simple(action byte) {
	switch g := p.screen; action {
	case '7':
		g.saved.x, g.saved.y = g.x, g.y
	case '8':
		p.place(g.saved.x, g.saved.y)
	case 'D':
		p.lineFeed(g.x, false)
	case 'E':
		p.lineFeed(0, false)
	case 'M':
		if g.y == g.top {
			p.shift(g.top, g.bottom, 1)
		} else {
			p.place(g.x, g.y-1)
		}
	case 'c':
		p.pen, p.hidden, p.noWrap, g.top, g.bottom = style{}, false, false, 0, len(g.rows)-1
		p.clear()
		p.place(0, 0)
		p.send("\x1bc" + inputModes)
	}
}

// clear blanks the screen. The console first scrolls its text away, which
// paints what had not been painted yet.
func (p *Painter) clear() {
	g := p.screen
	if slices.ContainsFunc(g.rows, func(r row) bool { return r.length() > 0 }) {
		p.paint(true)
	}
	p.eraseRows(0, len(g.rows))
}

func (p *Painter) move(c *escape.CSI) {
	g, n := p.screen, c.Count(0)
	up, down := g.y-n, g.y+n
	if g.y >= g.top {
		up = max(up, g.top)
	}
	if g.y <= g.bottom {
		down = min(down, g.bottom)
	}
	switch c.Final {
	case 'A':
		p.place(g.x, up)
	case 'B':
		p.place(g.x, down)
	case 'C':
		p.place(g.x+n, g.y)
	case 'D':
		p.place(g.x-n, g.y)
	case 'E':
		p.place(0, down)
	case 'F':
		p.place(0, up)
	case 'G', '`':
		p.place(n-1, g.y)
	case 'H', 'f':
		p.place(c.Count(1)-1, n-1)
	case 'd':
		p.place(g.x, n-1)
	case 's':
		p.simple('7')
	case 'u':
		p.simple('8')
	case 'r':
		bottom := len(g.rows)
		if params := c.Params(); len(params) > 1 && params[1] > 0 {
			bottom = min(bottom, params[1])
		}
		if n < bottom {
			g.top, g.bottom = n-1, bottom-1
			p.place(0, 0)
		}
	}
}

func (p *Painter) edit(c *escape.CSI) {
	g, n := p.screen, c.Count(0)
	switch c.Final {
	case 'm':
		p.pen.apply(c.Params())
	case 'J':
		p.eraseScreen(c.Params()[0])
	case 'K':
		p.eraseLine(c.Params()[0])
	case 'X':
		p.erase(g.y, g.x, g.x+n)
	case '@', 'P':
		cells, n := g.rows[g.y].cells, min(n, g.cols-g.x)
		rest := slices.Clone(cells[g.x:])
		p.erase(g.y, g.x, g.cols)
		if c.Final == '@' {
			copy(cells[g.x+n:], rest)
		} else {
			copy(cells[g.x:], rest[n:])
		}
	case 'L', 'M':
		if c.Final == 'M' {
			n = -n
		}
		if g.y >= g.top && g.y <= g.bottom {
			p.shift(g.y, g.bottom, n)
			p.place(0, g.y)
		}
	case 'S':
		p.shift(g.top, g.bottom, -n)
	case 'T':
		p.shift(g.top, g.bottom, n)
	case 'b':
		for range n {
			p.character(p.last)
		}
	}
}

func (p *Painter) eraseLine(mode int) {
	switch g := p.screen; mode {
	case 0:
		p.erase(g.y, g.x, g.cols)
	case 1:
		p.erase(g.y, 0, g.x+1)
	case 2:
		p.erase(g.y, 0, g.cols)
	}
}

func (p *Painter) eraseScreen(mode int) {
	switch g := p.screen; mode {
	case 0:
		p.eraseLine(0)
		p.eraseRows(g.y+1, len(g.rows))
	case 1:
		p.eraseLine(1)
		p.eraseRows(0, g.y)
	case 2:
		p.clear()
		p.send("\x1b[2J")
	case 3:
		p.send("\x1b[3J")
	}
}
