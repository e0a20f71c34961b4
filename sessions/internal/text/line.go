package text

import (
	"math"
	"slices"
	"sort"
	"unicode/utf8"
)

// Redacted stands where a secret was.
const Redacted = "[redacted]"

// maxLine is the length at which a line is handed on in pieces.
const maxLine = 8 << 10

// Line is one rendered line, or one piece of a very long one.
type Line struct {
	// Start is the stream offset at which the line began.
	Start int64
	// Ended reports whether a line end follows.
	Ended   bool
	text    []byte
	origins []origin // in order of index
}

// origin says where the text from index on stands in the stream, up to the next origin.
type origin struct {
	index int
	at    int64
	whole bool // that text is not in the stream, and cannot be cut
}

// Append appends the line's text to dst, with its line end.
func (l *Line) Append(dst []byte) []byte {
	if dst = append(dst, l.text...); l.Ended {
		dst = append(dst, '\n')
	}
	return dst
}

// Cut finds the last character that starts within the first n bytes of the
// line's text. It returns that character's index in the text and its offset in
// the stream.
func (l *Line) Cut(n int) (index int, at int64) {
	if len(l.text) == 0 {
		return 0, l.Start
	}
	index = min(n, len(l.text)-1)
	for index > 0 && !utf8.RuneStart(l.text[index]) {
		index--
	}
	o := origin{at: l.Start}
	if i := sort.Search(len(l.origins), func(i int) bool { return l.origins[i].index > index }); i > 0 {
		o = l.origins[i-1]
	}
	if o.whole {
		return o.index, o.at
	}
	return index, o.at + int64(index-o.index)
}

func (l *Line) copyFrom(other *Line) {
	*l = Line{other.Start, other.Ended, append(l.text[:0], other.text...), append(l.origins[:0], other.origins...)}
}

func (l *Line) truncate(n int) {
	l.text = l.text[:n]
	for len(l.origins) > 0 && l.origins[len(l.origins)-1].index >= n {
		l.origins = l.origins[:len(l.origins)-1]
	}
}

// joiner joins rows into lines. It holds the latest line until the next row
// shows that it does not go on.
type joiner struct {
	emit func(*Line)
	line Line
	lineState
	// unended is a line that had no line end when the screen was cleared or hidden.
	// It gets one if anything follows, unless that goes on with it.
	unended Line
	goesOn  bool
}

// lineState is what a joiner knows of the line that it holds.
type lineState struct {
	open       bool  // it has a row
	pieces     bool  // part of it has been handed on
	passed     bool  // the cursor has gone on from its last row
	padded     bool  // the spaces that end it are not text
	kept       int   // how much of its text is certainly not padding
	next       int64 // the offset that follows the last character
	inSecret   bool
	endsInMark bool // counting what is old too
}

// add adds the new cells of a row. If cursor is a column, the row is the
// unfinished one, and the spaces before that column are text.
func (j *joiner) add(w *row, o *Options, since int64, cursor int) {
	if j.open && !w.continued {
		j.finish(true)
	}
	// The console fills the last cell with a space when a wide character does not fit.
	if n := len(j.line.text); j.open && o.Painted && len(w.cells) > 1 && w.cells[1].r == rightHalf && n > j.kept && j.line.text[n-1] == ' ' {
		j.line.truncate(n - 1)
	}
	if len(j.line.text) >= maxLine {
		j.line.Ended = false
		j.send(&j.line)
		j.line.truncate(0)
		j.line.Start, j.pieces, j.kept = max(w.start, since), true, 0
	}
	if !j.open {
		j.open, j.line.Start = true, max(w.start, since)
	}
	j.passed, j.padded = w.passed >= since, w.redrawn || o.Painted && len(w.cells) >= o.Cols
	if isMark, ok := w.endsInMark(); ok {
		j.endsInMark = isMark
	}
	from, to := w.newSpan(since)
	j.addCells(w, from, to, o.Cols, since)
	if cursor >= 0 && from < to {
		for ; o.Painted && to < cursor && (to >= len(w.cells) || w.cells[to].r == blank); to++ {
			j.put(' ', w.cells[from].at, true) // the console sends a move for trailing spaces
		}
		j.kept = max(j.kept, len(j.line.text)-max(0, to-cursor))
	}
}

func (j *joiner) addCells(w *row, from, to, cols int, since int64) {
	rest, blanks, afterTab := w.attached, 0, 0
	for col := from; ; col++ {
		for ; len(rest) > 0 && rest[0].col <= col; rest = rest[1:] {
			if a := rest[0]; a.at >= since || a.col > from && a.col < to {
				blanks = j.putBlanks(blanks, a.at)
				j.put(a.r, a.at, a.at < since)
			}
		}
		if col >= to {
			return
		}
		c := w.cells[col]
		if c.r == blank {
			if col >= afterTab {
				blanks++
			}
			continue
		}
		blanks = j.putBlanks(blanks, c.at)
		switch {
		case c.r >= ' ':
			j.put(c.r, c.at, c.at < since)
			if len(rest) == 0 {
				col += j.putASCII(w.cells[col+1 : to])
			}
		case c.r == '\t':
			// It is still a tab if nothing has been written where it passed.
			stop := max(col+1, min(col/tabWidth*tabWidth+tabWidth, cols-1))
			if slices.ContainsFunc(w.cells[col+1:min(stop, len(w.cells))], func(c cell) bool { return c.r != blank }) {
				c.r, stop = ' ', col
			}
			j.put(c.r, c.at, c.at < since)
			afterTab = stop
		case c.r == markCell:
			j.kept = len(j.line.text)
		case c.r == secretCell && !j.inSecret:
			j.put('[', c.at, true)
			j.line.text, j.inSecret = append(j.line.text, Redacted[1:]...), true
		}
	}
}

// putASCII adds the ASCII characters that follow the last one in the stream, and
// returns how many. It is put for the bulk of all text.
func (j *joiner) putASCII(cells []cell) int {
	text, n := slices.Grow(j.line.text, len(cells)), 0
	room := text[len(text):][:len(cells)]
	for i, c := range cells {
		if uint32(c.r-' ') >= utf8.RuneSelf-' ' || c.at != j.next+int64(i) {
			break
		}
		room[i] = byte(c.r)
		n++
	}
	j.line.text, j.next = text[:len(text)+n], j.next+int64(n)
	return n
}

// putBlanks adds a space for each blank cell, and returns 0.
func (j *joiner) putBlanks(n int, at int64) int {
	for range n {
		j.put(' ', at, true)
	}
	return 0
}

// put adds a character. If it is invented, the stream does not have it at that offset.
func (j *joiner) put(r rune, at int64, invented bool) {
	l := &j.line
	n := len(l.text)
	if invented || at != j.next || n == 0 {
		if !invented {
			l.Start = min(l.Start, at)
		}
		l.origins = append(l.origins, origin{n, max(at, l.Start), invented})
	}
	l.text = utf8.AppendRune(l.text, r)
	if j.next, j.inSecret = at+int64(len(l.text)-n), false; invented {
		j.next = math.MinInt64
	}
}

// finish hands on the line that is held, unless there is nothing to it. The line
// end that follows a mark is the shell's, and makes no empty line.
func (j *joiner) finish(ended bool) {
	l := &j.line
	for n := len(l.text); j.padded && n > j.kept && l.text[n-1] == ' '; n-- {
		l.truncate(n - 1)
	}
	if l.Ended = ended; j.open && (len(l.text) > 0 || ended && (j.pieces || j.passed && !j.endsInMark)) {
		if ended {
			j.send(l)
		} else {
			j.sendUnended(!j.goesOn)
			j.unended.copyFrom(l)
		}
	}
	l.truncate(0)
	j.lineState = lineState{}
}

func (j *joiner) send(l *Line) {
	j.sendUnended(!j.goesOn)
	j.emit(l)
}

func (j *joiner) sendUnended(ended bool) {
	if len(j.unended.text) > 0 {
		j.unended.Ended = ended
		j.emit(&j.unended)
		j.unended.truncate(0)
	}
	j.goesOn = false
}
