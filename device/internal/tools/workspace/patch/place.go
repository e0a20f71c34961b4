package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// place finds the line at which a hunk starts. It is expected at or after from,
// but models also write hunks out of order. continues says that the hunk before
// it has the same anchors.
func (d document) place(hunk Hunk, from int, continues bool) (int, error) {
	starts, err := d.anchored(hunk.Anchors)
	if err != nil {
		return 0, err
	}
	old := hunk.old()
	if len(old) == 0 {
		return d.placeAddition(hunk, preferFrom(starts, from))
	}
	loose := d.matches(old, hunk.AtEnd)
	if slices.Contains(loose, hunk.Start) {
		return hunk.Start, nil
	}
	exact := slices.DeleteFunc(slices.Clone(loose), func(at int) bool { return !slices.Equal(d.lines[at:at+len(old)], old) })
	var choices [][]int
	if len(starts) == 0 {
		choices = [][]int{onward(exact, from), onward(loose, from), exact, loose}
	} else {
		// Where spaces at the ends of lines would decide, both places count.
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
	for _, found := range choices {
		if len(found) > 0 {
			return only(found)
		}
	}
	return 0, d.mismatch(old)
}

// placeAddition places a hunk that quotes no line of the file.
func (d document) placeAddition(hunk Hunk, starts []int) (int, error) {
	switch {
	case hunk.Start > len(d.lines):
		return 0, errors.New("has no context, and its line number is out of range. Add context lines")
	case hunk.Start >= 0:
		return hunk.Start, nil
	case len(starts) == 0 || hunk.AtEnd:
		return len(d.lines), nil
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
func (d document) anchored(anchors []string) ([]int, error) {
	var starts []int
	for i, anchor := range anchors {
		found := d.where(func(line string) bool { return strings.TrimSpace(line) == anchor })
		if len(found) == 0 {
			found = d.where(func(line string) bool { return strings.Contains(line, anchor) })
		}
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

func (d document) where(is func(string) bool) (found []int) {
	for i, line := range d.lines {
		if is(line) {
			found = append(found, i)
		}
	}
	return found
}

func firstAfterEach(found, starts []int) (firsts []int) {
	for _, start := range starts {
		if i, _ := slices.BinarySearch(found, start); i < len(found) {
			firsts = append(firsts, found[i])
		}
	}
	return slices.Compact(firsts)
}

// matches lists where old occurs, apart from spaces at the ends of lines.
func (d document) matches(old []string, atEnd bool) (found []int) {
	first, last := 0, len(d.lines)-len(old)
	if atEnd {
		first = max(last, 0)
	}
	for at := first; at <= last; at++ {
		if slices.EqualFunc(d.lines[at:at+len(old)], old, sameTrimmed) {
			found = append(found, at)
		}
	}
	return found
}

// sameTrimmed also overlooks the byte order mark that git leaves on a first line.
func sameTrimmed(a, b string) bool {
	return strings.TrimRight(a, " \t") == strings.TrimRight(strings.TrimPrefix(b, "\uFEFF"), " \t")
}

// mismatch names the line at which the longest partial match fails.
func (d document) mismatch(old []string) error {
	best, length := 0, 0
	for at := range d.lines {
		n := 0
		for n < len(old) && at+n < len(d.lines) && sameTrimmed(d.lines[at+n], old[n]) {
			n++
		}
		if n > length {
			best, length = at, n
		}
	}
	switch {
	case length == 0:
		return fmt.Errorf("starts with %.120q, which is not in the file. Read the file again", old[0])
	case length == len(old) || best+length == len(d.lines):
		return fmt.Errorf("matches from line %d, but not where its @@ line or the file's end puts it. Read the file again", best+1)
	}
	return fmt.Errorf("expects %.120q at line %d, which is %.120q. Read the file again", old[length], best+length+1, d.lines[best+length])
}
