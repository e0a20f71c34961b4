package patch

import (
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
)

// document is a text by lines, which count from 0.
type document struct {
	text    string
	offsets []int32 // of each line, and of the end as if the last line were ended
	hunks   []Hunk
	// index lists, by key, the lines that could be a hunk's anchor or its longest
	// line. It is made on first use, so that all the hunks share one pass.
	index map[string][]int
}

func newDocument(text string, hunks []Hunk) *document {
	d := &document{text: text, hunks: hunks, offsets: make([]int32, 1, strings.Count(text, "\n")+2)}
	end := 0
	for line := range strings.Lines(text) {
		end += len(strings.TrimSuffix(line, "\n")) + 1
		d.offsets = append(d.offsets, int32(end))
	}
	return d
}

func (d *document) length() int { return len(d.offsets) - 1 }

func (d *document) line(i int) string { return d.text[d.offsets[i] : d.offsets[i+1]-1] }

// lineAt returns the line that holds an offset.
func (d *document) lineAt(offset int) int {
	after, _ := slices.BinarySearch(d.offsets, int32(offset+1))
	return after - 1
}

// keyOf is the same for any two lines that one of the comparisons takes as equal.
func keyOf(line string) string { return strings.TrimSpace(filetext.Fold(line)) }

// linesLike returns the lines that have the same key as one that the index covers.
func (d *document) linesLike(line string) []int {
	if d.index == nil {
		d.index = map[string][]int{}
		for _, hunk := range d.hunks {
			for _, anchor := range hunk.Anchors {
				d.index[keyOf(anchor)] = nil
			}
			if old := hunk.old(); len(old) > 0 {
				d.index[keyOf(old[longest(old)])] = nil
			}
		}
		for i := range d.length() {
			key := keyOf(d.line(i))
			if found, wanted := d.index[key]; wanted {
				d.index[key] = append(found, i)
			}
		}
	}
	return d.index[keyOf(line)]
}

// longest returns the index of the longest line, which is likely to be the rarest.
func longest(lines []string) (best int) {
	for i, line := range lines {
		if len(line) > len(lines[best]) {
			best = i
		}
	}
	return best
}

// candidates returns the lines at which a hunk's old lines could start.
func (d *document) candidates(old []string) []int {
	rarest := longest(old)
	starts := slices.Clone(d.linesLike(old[rarest]))
	for i := range starts {
		starts[i] -= rarest
	}
	return starts
}

// fits reports whether a hunk's old lines are at a line, by the comparison same.
func (d *document) fits(hunk Hunk, old []string, at int, same func(a, b string) bool) bool {
	if end := at + len(old); at < 0 || end > d.length() || hunk.AtEnd && end < d.length() {
		return false
	}
	for i, line := range old {
		if !same(d.line(at+i), line) {
			return false
		}
	}
	return true
}

// anchorLines returns the lines that are the anchor, or else those that contain
// it, or else those that look like it.
func (d *document) anchorLines(anchor string) []int {
	alike := d.linesLike(anchor)
	found := slices.DeleteFunc(slices.Clone(alike), func(i int) bool { return strings.TrimSpace(d.line(i)) != anchor })
	if len(found) > 0 {
		return found
	}
	for from := 0; from < len(d.text); {
		at := strings.Index(d.text[from:], anchor)
		if at < 0 {
			break
		}
		line := d.lineAt(from + at)
		found, from = append(found, line), int(d.offsets[line+1])
	}
	if len(found) > 0 {
		return found
	}
	return alike
}

// sameTrimmed overlooks spaces at the end of a line, and a byte order mark.
func sameTrimmed(a, b string) bool { return a == b || trim(a) == trim(b) }

// sameFolded also overlooks typographic dashes, quotes and spaces.
func sameFolded(a, b string) bool { return a == b || trim(filetext.Fold(a)) == trim(filetext.Fold(b)) }

func trim(line string) string {
	return strings.TrimRight(strings.TrimPrefix(line, byteOrderMark), " \t\r")
}
