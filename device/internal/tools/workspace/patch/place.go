package patch

import (
	"errors"
	"fmt"
	"slices"
)

// place finds the line at which a hunk starts. It is expected at or after from,
// but models also write hunks out of order. continues says that the hunk before
// it has the same anchors.
func (d *document) place(hunk Hunk, from int, continues bool) (int, error) {
	starts, err := d.anchored(hunk.Anchors)
	if err != nil {
		return 0, err
	}
	old := hunk.old()
	if len(old) == 0 {
		return d.placeAddition(hunk, preferFrom(starts, from))
	}
	if d.fits(hunk, old, hunk.Start, sameTrimmed) {
		return hunk.Start, nil
	}
	found := d.placesOf(hunk, old)
	alike, loose, exact := found.alike, found.loose, found.exact
	var choices [][]int
	if len(starts) == 0 {
		choices = [][]int{onward(exact, from), onward(loose, from), exact, loose}
	} else {
		// If only spaces at the ends of lines tell two places apart, the hunk is ambiguous.
		after := func(starts ...int) []int { return union(firstAfterEach(exact, starts), firstAfterEach(loose, starts)) }
		switch last := starts[len(starts)-1]; {
		case last >= from:
			choices = [][]int{after(onward(starts, from)...), after(starts...)}
		case continues:
			choices = [][]int{after(from), after(starts...)}
		default:
			choices = [][]int{union(after(last), after(from)), after(starts...)}
		}
	}
	if len(loose) == 0 {
		// Lines that only look the same are taken where nothing else could be meant.
		if slices.Contains(alike, hunk.Start) {
			return hunk.Start, nil
		} else if len(starts) > 0 {
			alike = onward(alike, starts[0])
		}
		choices = [][]int{alike}
	}
	for _, found := range choices {
		if len(found) > 0 {
			return only(found)
		}
	}
	return 0, d.mismatch(old)
}

// placeAddition places a hunk that quotes no line of the file.
func (d *document) placeAddition(hunk Hunk, starts []int) (int, error) {
	switch {
	case hunk.Start > d.length():
		return 0, errors.New("has no context, and its line number is out of range. Add context lines")
	case hunk.Start >= 0:
		return hunk.Start, nil
	case len(starts) == 0 || hunk.AtEnd:
		return d.length(), nil
	}
	at, err := only(starts)
	return at + 1, err
}

func only(found []int) (int, error) {
	if len(found) > 1 {
		return 0, fmt.Errorf("matches in %d places, first at lines %d and %d. Add context lines", len(found), found[0]+1, found[1]+1)
	}
	return found[0], nil
}

// onward returns the lines at or after from.
func onward(lines []int, from int) []int {
	first, _ := slices.BinarySearch(lines, from)
	return lines[first:]
}

func preferFrom(lines []int, from int) []int {
	if later := onward(lines, from); len(later) > 0 {
		return later
	}
	return lines
}

func union(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// anchored returns every line that the last of the anchors could mean.
func (d *document) anchored(anchors []string) ([]int, error) {
	var starts []int
	for i, anchor := range anchors {
		found := d.anchorLines(anchor)
		if i > 0 {
			found = firstAfterEach(found, starts)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("follows the line %.80q, which is not in the file. Read the file again", anchor)
		}
		starts = found
	}
	return starts, nil
}

func firstAfterEach(found, starts []int) (firsts []int) {
	for _, start := range starts {
		if i, _ := slices.BinarySearch(found, start); i < len(found) {
			firsts = append(firsts, found[i])
		}
	}
	return slices.Compact(firsts)
}

// mismatch names the line at which the longest partial match fails.
func (d *document) mismatch(old []string) error {
	best, length := 0, 0
	for at, n := range d.partialMatches(old, sameTrimmed) {
		if n > length {
			best, length = at, n
		}
	}
	switch {
	case length == 0:
		return fmt.Errorf("starts with %.120q, which is not in the file. Read the file again", old[0])
	case length == len(old) || best+length == d.length():
		return fmt.Errorf("matches from line %d, but not where its @@ line or the file's end puts it. Read the file again", best+1)
	}
	return fmt.Errorf("expects %.120q at line %d, which is %.120q. Read the file again", old[length], best+length+1, d.line(best+length))
}
