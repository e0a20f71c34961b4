package patch

import (
	"iter"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
)

// fewHunks can each search the text in less time than an index takes to make.
const fewHunks = 8

// document is a text by lines, which count from 0.
type document struct {
	text    string
	offsets []int32 // of each line, and of the end as if the last line were ended
	hunks   []Hunk
	// index lists, by key, the lines that could be a hunk's anchor or one of its old
	// lines. It is made on first use, so that all the hunks share one pass.
	index map[string]*[]int
	// inText does the same for anchors that are only a part of a line.
	inText filetext.Index
	// places keeps what was found for a hunk's old lines, which others may share.
	places map[quotation]places
}

func newDocument(text string, hunks []Hunk) *document {
	d := &document{text: text, hunks: hunks, places: map[quotation]places{}, offsets: make([]int32, 1, strings.Count(text, "\n")+2)}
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
		d.index = map[string]*[]int{}
		for _, hunk := range d.hunks {
			for _, wanted := range append(hunk.old(), hunk.Anchors...) {
				d.index[keyOf(wanted)] = new([]int)
			}
		}
		for i := range d.length() {
			if found := d.index[keyOf(d.line(i))]; found != nil {
				*found = append(*found, i)
			}
		}
	}
	return *d.index[keyOf(line)]
}

// quotation is a hunk's old lines, and whether they must end the file.
type quotation struct {
	text  string
	atEnd bool
}

// places are the lines at which a quotation starts, by ever stricter comparisons.
type places struct{ alike, loose, exact []int }

func (d *document) placesOf(hunk Hunk, old []string) places {
	key := quotation{strings.Join(old, "\n"), hunk.AtEnd}
	found, known := d.places[key]
	if !known {
		found.alike = d.keepFitting(hunk, old, d.candidates(old), sameFolded)
		found.loose = d.keepFitting(hunk, old, found.alike, sameTrimmed)
		found.exact = d.keepFitting(hunk, old, found.loose, func(a, b string) bool { return a == b })
		d.places[key] = found
	}
	return found
}

// candidates returns the lines at which a hunk's old lines could start, going by
// the one of them that is rarest in the file.
func (d *document) candidates(old []string) []int {
	rarest, starts := 0, d.linesLike(old[0])
	for i, line := range old {
		if found := d.linesLike(line); len(found) < len(starts) {
			rarest, starts = i, found
		}
	}
	starts = slices.Clone(starts)
	for i := range starts {
		starts[i] -= rarest
	}
	return starts
}

// keepFitting returns those of the starts at which the old lines fit.
func (d *document) keepFitting(hunk Hunk, old []string, starts []int, same func(a, b string) bool) (kept []int) {
	if hunk.AtEnd || len(starts)*len(old) <= 2*d.length() {
		return slices.DeleteFunc(slices.Clone(starts), func(at int) bool { return !d.fits(hunk, old, at, same) })
	}
	// The candidates overlap so much that one pass over the file is quicker.
	for at, length := range d.partialMatches(old, same) {
		if length == len(old) {
			kept = append(kept, at)
		}
	}
	return kept
}

// partialMatches yields, for each line of the file, the start and length of the
// longest run of old's first lines that ends there. It is the search of Knuth,
// Morris and Pratt, which stays linear in a file of repeated lines.
func (d *document) partialMatches(old []string, same func(a, b string) bool) iter.Seq2[int, int] {
	return func(yield func(at, length int) bool) {
		// fallback[n] is the longest shorter run that ends where a run of n lines does.
		fallback := make([]int, len(old)+1)
		extend := func(length int, line string) int {
			for ; length == len(old) || !same(line, old[length]); length = fallback[length] {
				if length == 0 {
					return 0
				}
			}
			return length + 1
		}
		for i := 1; i < len(old); i++ {
			fallback[i+1] = extend(fallback[i], old[i])
		}
		for i, length := 0, 0; i < d.length(); i++ {
			if length = extend(length, d.line(i)); !yield(i+1-length, length) {
				return
			}
		}
	}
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
	if found = d.linesContaining(anchor); len(found) > 0 {
		return found
	}
	return alike
}

func (d *document) linesContaining(anchor string) (found []int) {
	if d.inText == nil && len(d.hunks) > fewHunks {
		var anchors []string
		for _, hunk := range d.hunks {
			anchors = append(anchors, hunk.Anchors...)
		}
		d.inText = filetext.NewIndex(d.text, anchors)
	}
	if offsets, known := d.inText.Candidates(anchor); known {
		for _, at := range offsets {
			if strings.HasPrefix(d.text[at:], anchor) {
				found = append(found, d.lineAt(at))
			}
		}
		return slices.Compact(found)
	}
	for from := 0; from < len(d.text); {
		at := strings.Index(d.text[from:], anchor)
		if at < 0 {
			break
		}
		line := d.lineAt(from + at)
		found, from = append(found, line), int(d.offsets[line+1])
	}
	return found
}

// sameTrimmed overlooks spaces at the end of a line, and a byte order mark.
func sameTrimmed(a, b string) bool { return a == b || trim(a) == trim(b) }

// sameFolded also overlooks typographic dashes, quotes and spaces.
func sameFolded(a, b string) bool { return a == b || trim(filetext.Fold(a)) == trim(filetext.Fold(b)) }

func trim(line string) string {
	return strings.TrimRight(strings.TrimPrefix(line, byteOrderMark), " \t\r")
}
