package patch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
)

// document is a text by lines.
type document struct {
	lines   []string
	offsets []int // of each line, and of the end as if the last line were ended
}

// Splices returns the changes that the hunks make to a file's view.
func Splices(view string, hunks []Hunk) ([]filetext.Splice, error) {
	doc := document{offsets: []int{0}}
	for line := range strings.Lines(view) {
		line = strings.TrimSuffix(line, "\n")
		doc.offsets = append(doc.offsets, doc.offsets[len(doc.lines)]+len(line)+1)
		doc.lines = append(doc.lines, line)
	}
	wasBare := view != "" && !strings.HasSuffix(view, "\n")
	bare := wasBare
	var splices []filetext.Splice
	from := 0
	for i, hunk := range hunks {
		at, err := doc.place(hunk, from, i > 0 && slices.Equal(hunk.Anchors, hunks[i-1].Anchors))
		if err != nil {
			return nil, fmt.Errorf("hunk %d %w", i+1, err)
		}
		splices, from = doc.changes(splices, hunk, at)
		if hunk.OldBare || hunk.NewBare {
			bare = hunk.NewBare
		}
	}
	splices, err := doc.inOrder(splices)
	if err != nil {
		return nil, err
	}
	return fixEnd(splices, view, wasBare, bare), nil
}

// inOrder sorts splices, and joins those that touch.
func (d document) inOrder(splices []filetext.Splice) (joined []filetext.Splice, _ error) {
	slices.SortStableFunc(splices, func(a, b filetext.Splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	for _, splice := range splices {
		switch last := len(joined) - 1; {
		case last < 0 || joined[last].End < splice.Start:
			joined = append(joined, splice)
		case joined[last].End == splice.Start:
			joined[last].End, joined[last].New = splice.End, joined[last].New+splice.New
		default:
			line, _ := slices.BinarySearch(d.offsets, splice.Start)
			return nil, fmt.Errorf("two hunks change line %d. Join them, or add context lines", line+1)
		}
	}
	return joined, nil
}

// changes appends a hunk's splices, and returns the line after the last of them.
func (d document) changes(splices []filetext.Splice, hunk Hunk, at int) (_ []filetext.Splice, next int) {
	next = at
	for i := 0; i < len(hunk.Lines); {
		if hunk.Lines[i].Kind == ' ' {
			i, at = i+1, at+1
			continue
		}
		start := d.offsets[at]
		var added strings.Builder
		for ; i < len(hunk.Lines) && hunk.Lines[i].Kind != ' '; i++ {
			if line := hunk.Lines[i]; line.Kind == '+' {
				added.WriteString(line.Text + "\n")
			} else {
				at++
			}
		}
		splices = append(splices, filetext.Splice{Start: start, End: d.offsets[at], New: added.String()})
		next = at
	}
	if !slices.ContainsFunc(hunk.Lines, func(line Line) bool { return line.Kind != ' ' }) {
		next = at // a hunk of context alone only moves the search on
	}
	return splices, next
}

// fixEnd adapts splices that took every line as ended to a file whose last line
// was not, or is not to be.
func fixEnd(splices []filetext.Splice, view string, wasBare, bare bool) []filetext.Splice {
	size := len(view)
	if wasBare {
		size++
	}
	if !wasBare && !bare {
		return splices
	}
	if len(splices) == 0 || splices[len(splices)-1].End < size {
		splices = append(splices, filetext.Splice{Start: size, End: size})
	}
	last := &splices[len(splices)-1]
	last.End = len(view)
	if last.Start > len(view) {
		last.Start, last.New = len(view), "\n"+last.New
	}
	switch {
	case !bare:
	case last.New != "":
		last.New = strings.TrimSuffix(last.New, "\n")
	case last.Start > 0:
		last.Start--
	}
	return splices
}

func (h Hunk) old() (lines []string) {
	for _, line := range h.Lines {
		if line.Kind != '+' {
			lines = append(lines, line.Text)
		}
	}
	return lines
}
