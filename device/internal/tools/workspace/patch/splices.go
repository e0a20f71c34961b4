package patch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
)

// QuotesMark reports whether the hunks expect a byte order mark in the file, as
// git's do. They are then to be placed in a text that has the mark.
func (f File) QuotesMark() bool {
	return slices.ContainsFunc(f.Hunks, func(hunk Hunk) bool {
		old := hunk.old()
		return len(old) > 0 && strings.HasPrefix(old[0], byteOrderMark)
	})
}

// Splices returns the changes that the hunks make to the file's view.
func (f File) Splices(view string) ([]filetext.Splice, error) {
	if f.indentedHeading != "" && strings.Contains(view, f.indentedHeading) {
		return nil, fmt.Errorf("the line %.80q could be context or a heading. Leave it out of the context, or do not indent it", f.indentedHeading)
	}
	doc, hunks := newDocument(view, f.Hunks), f.Hunks
	wasBare := view != "" && !strings.HasSuffix(view, "\n")
	bare := wasBare
	var splices []filetext.Splice
	from := 0
	for i, hunk := range hunks {
		at, err := doc.place(hunk, from, i > 0 && slices.Equal(hunk.Anchors, hunks[i-1].Anchors))
		if err == nil {
			err = doc.checkWhole(hunk, at)
		}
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
func (d *document) inOrder(splices []filetext.Splice) (joined []filetext.Splice, _ error) {
	slices.SortStableFunc(splices, func(a, b filetext.Splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	for _, splice := range splices {
		switch last := len(joined) - 1; {
		case last < 0 || joined[last].End < splice.Start:
			joined = append(joined, splice)
		case joined[last].End == splice.Start:
			joined[last].End, joined[last].New = splice.End, joined[last].New+splice.New
			joined[last].Exact = joined[last].Exact || splice.Exact
		default:
			return nil, fmt.Errorf("two hunks change line %d. Join them, or add context lines", d.lineAt(splice.Start)+1)
		}
	}
	return joined, nil
}

// changes appends a hunk's splices, and returns the line after the last of them.
func (d *document) changes(splices []filetext.Splice, hunk Hunk, at int) (_ []filetext.Splice, next int) {
	next = at
	exact := hunk.setsLineEnds()
	for i := 0; i < len(hunk.Lines); {
		if hunk.Lines[i].Kind == ' ' {
			i, at = i+1, at+1
			continue
		}
		start := int(d.offsets[at])
		var added strings.Builder
		for ; i < len(hunk.Lines) && hunk.Lines[i].Kind != ' '; i++ {
			switch line := hunk.Lines[i]; {
			case line.Kind == '-':
				at++
			case line.CR && exact:
				added.WriteString(line.Text + "\r\n")
			default:
				added.WriteString(line.Text + "\n")
			}
		}
		splices = append(splices, filetext.Splice{Start: start, End: int(d.offsets[at]), New: added.String(), Exact: exact})
		next = at
	}
	if !slices.ContainsFunc(hunk.Lines, func(line Line) bool { return line.Kind != ' ' }) {
		next = at // a hunk of context alone only moves the search on
	}
	return splices, next
}

// setsLineEnds reports whether the hunk's own line ends are to be written. If they
// are all alike, the file's are used, which also suits a checkout with the other kind.
func (h Hunk) setsLineEnds() bool {
	return slices.ContainsFunc(h.Lines, func(line Line) bool { return line.CR }) &&
		(h.OldBare || h.NewBare || len(h.old()) == 0 || slices.ContainsFunc(h.Lines, func(line Line) bool { return !line.CR }))
}

// fixEnd corrects the splices, which assume that every line has a line end, for a
// last line that had none (wasBare) or is to have none (bare).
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
