package search

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/holdfast/holdfast/protocol/clip"
)

const (
	maxLineBytes = 300
	// leadBytes are shown before a match that lies far into its line.
	leadBytes = 80
)

// window returns where to start showing a matching line so that the match is seen.
func (s *scanner) window(line []byte) int {
	if len(line) <= maxLineBytes {
		return 0
	}
	locator, err := s.locator()
	if err != nil {
		return 0
	}
	at := locator.FindReaderIndex(untilDone{bytes.NewReader(line), s.done})
	if len(at) < 2 || at[1] <= maxLineBytes {
		return 0
	}
	from := max(at[0]-leadBytes, 0)
	for from < at[0] && !utf8.RuneStart(line[from]) {
		from++
	}
	return from
}

// untilDone ends a slow match when the search does.
type untilDone struct {
	source io.RuneReader
	done   <-chan struct{}
}

func (u untilDone) ReadRune() (rune, int, error) {
	select {
	case <-u.done:
		return 0, 0, io.EOF
	default:
		return u.source.ReadRune()
	}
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
