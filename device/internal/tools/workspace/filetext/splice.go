package filetext

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// Splice replaces the text from Start to End with New.
type Splice struct {
	Start, End int
	New        string
	// Exact says that New's line ends are to be written as they are. Otherwise
	// its lines get the file's own.
	Exact bool
}

// toBody turns splices of the view into splices of the body. Both are in order
// and do not overlap.
func (f *File) toBody(splices []Splice) ([]Splice, error) {
	if f.isDamagedUTF16() {
		return nil, errors.New("it is damaged UTF-16, and saving it would change bytes that cannot be decoded")
	}
	changes := make([]Splice, 0, len(splices))
	cursor, guard := cursor{File: f}, newGuard(f)
	ends := lineEndings{body: f.body, last: strings.LastIndexByte(f.body, '\n'), at: -1}
	for _, wide := range splices {
		if wide.Start == 0 && f.format.mark != "" && !strings.HasPrefix(f.View, byteOrderMark) {
			wide.New = strings.TrimPrefix(wide.New, byteOrderMark) // the file keeps its own
		}
		// Text that matches from inside a character is no match, even if that part stays.
		if err := guard.checkBoundary(cursor.advance(wide.Start)); err != nil {
			return nil, err
		}
		first := len(changes)
		changes = f.narrow(changes, wide)
		for i := first; i < len(changes); i++ {
			change := &changes[i]
			change.Start = cursor.advance(change.Start)
			change.End = cursor.advance(change.End)
			if !change.Exact {
				change.New = ends.apply(*change)
			}
			if err := guard.check(*change); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

func (f *File) isDamagedUTF16() bool {
	if f.format.codec == nil || !strings.Contains(f.body, "\uFFFD") {
		return false
	}
	same, err := f.format.codec.NewEncoder().String(f.body)
	return err != nil || same != string(f.raw[len(f.format.mark):])
}

// write writes the file's bytes, with splices of the body applied.
func (f *File) write(w io.Writer, changes []Splice) error {
	if _, err := io.WriteString(w, f.format.mark); err != nil {
		return err
	}
	if f.format.codec != nil {
		w = f.format.codec.NewEncoder().Writer(w)
	}
	// Hiding w's other methods keeps bufio from copying a long string whole.
	out, copied := bufio.NewWriterSize(struct{ io.Writer }{w}, 64<<10), 0
	for _, change := range changes {
		_, _ = out.WriteString(f.body[copied:change.Start])
		_, _ = out.WriteString(change.New)
		copied = change.End
	}
	_, _ = out.WriteString(f.body[copied:])
	return out.Flush() // which returns any earlier error
}

// A cursor maps rising offsets in the view to the body.
type cursor struct {
	*File
	inView, inBody int
}

func (c *cursor) advance(to int) int {
	if !c.irregular {
		if c.inBody += to - c.inView; len(c.body) != len(c.View) {
			c.inBody += strings.Count(c.View[c.inView:to], "\n")
		}
		c.inView = to
	}
	for c.inView < to {
		r, size := utf8.DecodeRuneInString(c.body[c.inBody:])
		if r == '\r' && strings.HasPrefix(c.body[c.inBody+1:], "\n") {
			size = 2
		}
		c.inView, c.inBody = c.inView+utf8.RuneLen(r), c.inBody+size
	}
	return c.inBody
}

// narrow appends the parts of a splice that really change, so that text which is
// only quoted for context keeps its own line ends and undecodable bytes.
func (f *File) narrow(splices []Splice, wide Splice) []Splice {
	if wide.Exact {
		return append(splices, wide)
	}
	old := f.View[wide.Start:wide.End]
	if !f.irregular || !strings.Contains(old, "\n") {
		wide.trim(f.View)
		return append(splices, wide)
	}
	first := len(splices)
	for _, edit := range udiff.Lines(old, wide.New) {
		s := Splice{Start: wide.Start + edit.Start, End: wide.Start + edit.End, New: edit.New}
		if last := len(splices) - 1; last >= first && splices[last].End == s.Start {
			splices[last].End, splices[last].New = s.End, splices[last].New+s.New
		} else {
			splices = append(splices, s)
		}
	}
	for i := first; i < len(splices); i++ {
		splices[i].trim(f.View)
	}
	return splices
}

// trim drops the characters at either end that the splice leaves as they are.
func (s *Splice) trim(view string) {
	for s.Start < s.End {
		_, size := utf8.DecodeRuneInString(view[s.Start:])
		if !strings.HasPrefix(s.New, view[s.Start:s.Start+size]) {
			break
		}
		s.Start, s.New = s.Start+size, s.New[size:]
	}
	for s.Start < s.End {
		_, size := utf8.DecodeLastRuneInString(view[:s.End])
		if !strings.HasSuffix(s.New, view[s.End-size:s.End]) {
			break
		}
		s.End, s.New = s.End-size, s.New[:len(s.New)-size]
	}
}

// lineEndings gives new lines their line ends.
type lineEndings struct {
	body string
	last int // the file's last \n, or -1
	// body[from:at] has no \n, which saves searching a long line again and again.
	from, at int
}

// apply returns the new text of a splice of the body. Its lines end as the lines
// that they replace did, and further ones as the line that they join.
func (e *lineEndings) apply(change Splice) string {
	if !strings.Contains(change.New, "\n") {
		return change.New
	}
	var out strings.Builder
	ending, start := "", change.Start
	for line := range strings.Lines(change.New) {
		content, ended := strings.CutSuffix(line, "\n")
		out.WriteString(content)
		if !ended {
			break
		}
		if ending == "" || start < change.End {
			ending, start = e.next(start)
		}
		out.WriteString(ending)
	}
	return out.String()
}

// next finds the first line end from start, or else the file's last.
func (e *lineEndings) next(start int) (ending string, after int) {
	at, after := e.last, len(e.body)
	if start <= e.last {
		if start < e.from || start > e.at {
			e.from, e.at = start, start+strings.IndexByte(e.body[start:], '\n')
		}
		at, after = e.at, e.at+1
	}
	if at > 0 && e.body[at-1] == '\r' {
		return "\r\n", after
	}
	return "\n", after
}
