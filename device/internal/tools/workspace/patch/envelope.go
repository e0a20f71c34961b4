package patch

import (
	"errors"
	"slices"
	"strings"
)

const (
	beginPatch = "*** Begin Patch"
	endPatch   = "*** End Patch"
)

// opensEnvelope also accepts a file's heading, because models leave out the first line.
func opensEnvelope(line string) bool {
	return strings.TrimSpace(line) == beginPatch || isFileHeading(line)
}

func isFileHeading(line string) bool {
	return hasPrefix(line, "*** Add File:", "*** Update File:", "*** Delete File:")
}

// dedent removes the indentation of the current line from the whole envelope, if
// all of it is indented alike, as in a script or a list item.
func (s *scanner) dedent() {
	lines := s.lines[s.at:]
	indent := lines[0][:len(lines[0])-len(strings.TrimLeft(lines[0], " \t"))]
	lines = lines[:slices.Index(lines, indent+endPatch)+1]
	if !slices.ContainsFunc(lines, func(line string) bool { return !strings.HasPrefix(line, indent) && strings.TrimSpace(line) != "" }) {
		for i, line := range lines {
			lines[i] = line[min(len(indent), len(line)):]
		}
	}
}

// unindentHeading makes the current line a heading if it is one but for its
// indentation, and reports whether it did. An indented End Patch counts only if it
// is the last.
func (s *scanner) unindentHeading() bool {
	line := strings.TrimLeft(s.peek(0), " \t")
	if line == s.peek(0) || !strings.HasPrefix(line, "*** ") {
		return false
	}
	isEnd := func(line string) bool { return strings.TrimSpace(line) == endPatch }
	if !isFileHeading(line) && (!isEnd(line) || slices.ContainsFunc(s.lines[s.at+1:], isEnd)) {
		return false
	}
	s.lines[s.at] = line
	return true
}

func parseEnvelope(s *scanner) ([]File, error) {
	var files []File
	for !s.done() {
		var file File
		var found bool
		if line := strings.TrimSpace(s.peek(0)); line == "" || line == beginPatch {
			s.at++
			continue
		}
		s.unindentHeading()
		if _, found = s.take(endPatch); found {
			next := slices.IndexFunc(s.lines[s.at:], func(line string) bool { return opensEnvelope(line) || hasPrefix(line, "@@", "diff --git ") })
			if next < 0 {
				return files, nil
			}
			s.at += next
			continue
		}
		if file.Path, found = s.take("*** Add File:"); found {
			file.Op = Add
		} else if file.Path, found = s.take("*** Delete File:"); found {
			file.Op = Delete
		} else if file.Path, found = s.take("*** Update File:"); found {
			if to, moves := strings.CutPrefix(strings.TrimSpace(s.peek(0)), "*** Move to:"); moves {
				file.To = strings.TrimSpace(to)
				s.at++
			}
		} else {
			return files, s.fail("must start with a space, +, -, @@, or *** and Add File:, Update File: or Delete File:")
		}
		envelopeHunks(s, &file)
		files = append(files, file)
	}
	return files, errors.New("it has no " + endPatch + " line, so it may have been cut short")
}

func envelopeHunks(s *scanner, file *File) {
	for {
		from := s.at
		hunk, _, _ := s.heading()
		s.body(&hunk, func() bool {
			indented := s.unindentHeading()
			if indented {
				file.indentedHeading = strings.TrimSpace(s.peek(0))
			}
			return indented
		})
		if _, atEnd := s.take("*** End of File"); atEnd {
			hunk.AtEnd = true
		}
		if len(hunk.Lines) > 0 {
			file.Hunks = append(file.Hunks, hunk)
		}
		if s.at == from {
			return
		}
	}
}
