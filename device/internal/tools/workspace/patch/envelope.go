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

// opensEnvelope also takes a file's heading, since the first line gets left out.
func opensEnvelope(line string) bool {
	return strings.TrimSpace(line) == beginPatch || hasPrefix(line, "*** Add File:", "*** Update File:", "*** Delete File:")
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
		if _, found = s.take(endPatch); found {
			next := slices.IndexFunc(s.lines[s.at:], func(line string) bool { return opensEnvelope(line) || hasPrefix(line, "@@", "diff --git ") })
			if next < 0 {
				return files, nil
			}
			s.at += next
			continue
		}
		if file.Path, found = s.take("*** Add File:"); found {
			file.Op, file.Hunks = Add, envelopeHunks(s)
		} else if file.Path, found = s.take("*** Delete File:"); found {
			file.Op, file.Hunks = Delete, envelopeHunks(s)
		} else if file.Path, found = s.take("*** Update File:"); found {
			if to, moves := s.take("*** Move to:"); moves {
				file.To = to
			}
			file.Hunks = envelopeHunks(s)
		} else {
			return nil, s.fail("must start with a space, +, -, @@, or *** and Add File:, Update File: or Delete File:")
		}
		files = append(files, file)
	}
	return nil, errors.New("it has no " + endPatch + " line, so it may have been cut short")
}

func envelopeHunks(s *scanner) (hunks []Hunk) {
	for {
		from := s.at
		hunk, _, _ := s.heading()
		s.body(&hunk, func() bool { return false })
		if _, atEnd := s.take("*** End of File"); atEnd {
			hunk.AtEnd = true
		}
		if len(hunk.Lines) > 0 {
			hunks = append(hunks, hunk)
		}
		if s.at == from {
			return hunks
		}
	}
}
