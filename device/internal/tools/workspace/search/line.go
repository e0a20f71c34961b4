package search

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/holdfast/holdfast/protocol/clip"
)

const (
	maxLineBytes = 300
	// trailBytes are shown after a match that lies far into its line.
	trailBytes = 150
)

// window returns where to start showing a matching line so that the match is seen.
func (s *scanner) window(line []byte) int {
	if len(line) <= maxLineBytes {
		return 0
	}
	end := s.matcher.FirstEnd(line)
	if end <= maxLineBytes-trailBytes {
		return 0
	}
	return len(clip.Head(line, end-(maxLineBytes-trailBytes)))
}

func display(line []byte, from int) string {
	line = bytes.TrimRight(line, "\r\n")
	rest := line[min(from, len(line)):]
	shown := clip.Head(string(rest[:min(len(rest), maxLineBytes+1)]), maxLineBytes)
	if len(shown) < len(rest) {
		shown += "…[" + strconv.Itoa(len(line)) + " bytes]"
	}
	if from > 0 {
		shown = "…" + shown
	}
	return strings.ToValidUTF8(shown, "\uFFFD")
}
