package filetext

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// Splice replaces View[Start:End] with New.
type Splice struct {
	Start, End int
	New        string
}

// Apply returns the file's bytes after the splices, which are in order and do
// not overlap.
func (f *File) Apply(splices []Splice) ([]byte, error) {
	if same, err := f.encode([]byte(f.body)); err != nil || !bytes.Equal(same, f.raw) {
		return nil, errors.New("it is damaged UTF-16, and saving it would change bytes that cannot be decoded")
	}
	body := make([]byte, 0, len(f.body))
	copied := 0
	ends := endings{body: f.body, last: strings.LastIndexByte(f.body, '\n'), at: -1}
	for _, wide := range splices {
		if wide.Start == 0 && f.format.mark != "" && !strings.HasPrefix(f.View, "\uFEFF") {
			wide.New = strings.TrimPrefix(wide.New, "\uFEFF") // git's diff repeats the mark that the file keeps
		}
		for _, splice := range f.narrow(wide) {
			start, end := f.offset(splice.Start), f.offset(splice.End)
			if err := f.check(splice, f.body[start:end]); err != nil {
				return nil, err
			}
			body = ends.appendLines(append(body, f.body[copied:start]...), splice.New, start, end)
			copied = end
		}
	}
	return f.encode(append(body, f.body[copied:]...))
}

func (f *File) check(splice Splice, removed string) error {
	switch {
	case !utf8.ValidString(removed):
		return fmt.Errorf("the change at line %d covers bytes that are not UTF-8, shown as \uFFFD. Change only the text around them", f.LineAt(splice.Start))
	case f.legacy && strings.ContainsFunc(splice.New, func(r rune) bool { return r >= utf8.RuneSelf }):
		return fmt.Errorf("it is in a legacy code page, so the new text at line %d must be ASCII. Convert the file to UTF-8 first", f.LineAt(splice.Start))
	}
	return nil
}

// narrow reduces a splice to what really changes, so that text which is only
// quoted for context keeps its own line ends and undecodable bytes.
func (f *File) narrow(wide Splice) []Splice {
	old := f.View[wide.Start:wide.End]
	edits := []udiff.Edit{{End: len(old), New: wide.New}}
	if len(f.shifts) > 0 && strings.Contains(old, "\n") {
		edits = udiff.Lines(old, wide.New)
	}
	var splices []Splice
	for _, edit := range edits {
		s := Splice{wide.Start + edit.Start, wide.Start + edit.End, edit.New}
		if last := len(splices) - 1; last >= 0 && splices[last].End == s.Start {
			splices[last].End, splices[last].New = s.End, splices[last].New+s.New
		} else {
			splices = append(splices, s)
		}
	}
	for i := range splices {
		splices[i].trim(f.View)
	}
	return splices
}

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

// endings gives new lines their line ends.
type endings struct {
	body string
	last int // the file's last \n, or -1
	// body[from:at] has no \n, which saves searching a long line again and again.
	from, at int
}

// appendLines writes text in place of body[start:end]. Its lines end as the
// lines that they replace did, and further ones as the line that they join.
func (e *endings) appendLines(body []byte, text string, start, end int) []byte {
	ending := ""
	for line := range strings.Lines(text) {
		content, ended := strings.CutSuffix(line, "\n")
		body = append(body, content...)
		if !ended {
			break
		}
		if ending == "" || start < end {
			ending, start = e.next(start)
		}
		body = append(body, ending...)
	}
	return body
}

// next finds the first line end from start, or else the file's last.
func (e *endings) next(start int) (ending string, after int) {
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

func (f *File) encode(body []byte) (raw []byte, err error) {
	if f.format.codec != nil {
		body, err = f.format.codec.NewEncoder().Bytes(body)
	}
	return append([]byte(f.format.mark), body...), err
}
