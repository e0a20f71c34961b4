package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

const (
	// secretRune stands for a whole secret when text is compared.
	secretRune = '\uFFFC'
	// maxRemembered bounds the text of rows that resizes have pushed off the screen.
	maxRemembered = 64 << 10
)

// repaint follows Windows's console as it paints the whole screen, from the top
// left corner. It does so when the screen is cleared, and then the old text must
// be kept. It also does so after a resize and after the alternate screen, and then
// the old text must not be taken for new.
//
// A resize wraps lines anew, in ways that differ between versions of Windows. So
// old text is recognised by its visible characters, wherever they are painted.
type repaint struct {
	homed    bool // the cursor has been to the corner since the screen last scrolled
	expected bool // the next paint from the corner repeats what is on the screen

	old      []byte // the visible characters that may be painted again, with a line feed before each line
	matching bool
	from, to int  // the part of old that has been painted without a difference
	ended    bool // the cursor stood below the last line of old
	x, y     int  // the cells before this one have been made old
	line     int  // the first row of the line being painted, or -1
	differs  bool // that line is not in old
	resume   int  // where old goes on after the last line that matched whole
	doubt    int  // the first row of the lines since the last that matched whole
}

func (p *repaint) active() bool { return p.matching }

func (p *repaint) stop() {
	if p.matching || !p.expected || len(p.old) > maxRemembered {
		p.old, p.matching = p.old[:0], false
	}
}

// remember adds a row that is leaving the screen to the old text.
func (p *repaint) remember(w *row) {
	if !w.continued && !w.empty() {
		p.old = append(p.old, '\n')
	}
	for _, c := range w.cells {
		switch {
		case c.r > ' ':
			p.old = utf8.AppendRune(p.old, c.r)
		case c.r == secretCell && !bytes.HasSuffix(p.old, []byte(string(secretRune))):
			p.old = utf8.AppendRune(p.old, secretRune)
		}
	}
}

// jump is told of each absolute move before it is made. A paint has none but its first.
func (r *Renderer) jump(at int64, toCorner bool) {
	p := &r.repaint
	p.stop()
	if !toCorner || !r.opts.Painted || p.homed && !p.expected {
		return
	}
	if p.homed = true; !p.expected {
		r.seal(at, r.x) // the screen is probably being cleared
		return
	}
	last := -1
	for y, w := range r.rows {
		if p.remember(w); !w.empty() {
			last = y
		}
	}
	ended, old := r.lineTop(r.y) > last, p.old
	if !ended {
		r.rows[last].redrawn = true // its trailing spaces will be painted again
	}
	p.old = nil
	r.seal(at, -1)
	for _, w := range r.rows {
		w.reset(at)
	}
	*p = repaint{homed: true, old: old, matching: len(old) > 0, ended: ended, line: -1}
}

// matchRepainted makes the character just printed old, with all before it, if the
// screen held that text. A line that differs may have changed, or hold the remains
// of a mark that was partly overwritten. It is new unless a later line matches.
func (r *Renderer) matchRepainted(c rune) {
	p := &r.repaint
	if r.y < max(p.y, p.doubt) { // a paint only goes down
		p.stop()
		return
	}
	if c == secretCell {
		c = secretRune
	}
	char := []byte(string(c))
	if line := r.lineTop(r.y); line != p.line {
		if p.line >= 0 { // the first line may have lost its start
			char = append([]byte{'\n'}, char...)
		}
		if !p.differs {
			p.doubt, p.resume = line, p.to
		}
		p.line, p.differs = line, false
	}
	switch {
	case p.differs && string([]rune{r.last, c}) == escape.MarkEnd:
		r.makeOld()
		p.differs, p.line = false, -1 // what follows may be the rest of any line
	case p.differs:
	case c == secretRune && bytes.HasSuffix(p.old[p.from:p.to], char), p.extend(char):
		r.makeOld()
	case p.to == len(p.old) && (!p.ended || char[0] == '\n'):
		p.stop() // all that follows is new
	default:
		for _, w := range r.rows[p.doubt : r.y+1] {
			w.setOld(0, len(w.cells), false)
			w.passed = r.since
		}
		r.rows[r.y].passed, r.lines.goesOn = never, false
		p.differs, p.from, p.to, p.x, p.y = true, p.resume, p.resume, 0, min(p.y, p.doubt)
	}
}

// extend reports whether old has what has been painted, and char after it.
func (p *repaint) extend(char []byte) bool {
	if bytes.HasPrefix(p.old[p.to:], char) {
		p.to += len(char)
		return true
	}
	// The top of the old text may have scrolled off, so the match can start anywhere.
	painted := append(bytes.Clone(p.old[p.from:p.to]), char...)
	i := bytes.Index(p.old[p.from:], painted)
	if i >= 0 {
		p.from += i
		p.to = p.from + len(painted)
	}
	return i >= 0
}

// makeOld makes everything before the cursor old.
func (r *Renderer) makeOld() {
	p := &r.repaint
	for ; p.y < r.y; p.x, p.y = 0, p.y+1 {
		r.rows[p.y].setOld(p.x, r.opts.Cols, true)
		r.rows[p.y].passed = longAgo
	}
	w := r.rows[r.y]
	w.setOld(p.x, r.x, true)
	if p.x, w.passed = r.x, longAgo; !p.ended && p.to == len(p.old) {
		w.passed, r.lines.goesOn = never, true // the unfinished line goes on here
	}
}
