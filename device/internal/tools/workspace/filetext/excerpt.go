package filetext

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/holdfast/holdfast/protocol/clip"
)

const chunkBytes = 64 << 10

// A Range is a part of a text file.
type Range struct {
	// First and Last are its lines, which count from 1. A Last of 0 means the file's last.
	First, Last int
	// Skip bytes of the first line are left out. If it has no more, the part is empty.
	Skip int
}

// An Excerpt is parts of a text file, with facts about the whole.
type Excerpt struct {
	// Bodies has each part as it is in the file's body. [View] converts it.
	Bodies map[Range][]byte
	Lines  int
	// Encoding is empty for plain UTF-8.
	Encoding string
}

// ReadExcerpt reads a file once, to its end, and keeps at most limit bytes of each range.
func ReadExcerpt(file io.Reader, ranges []Range, limit int) (Excerpt, error) {
	parts := make([]part, len(ranges))
	for i, r := range ranges {
		parts[i] = part{Range: r, room: limit}
	}
	buffered := bufio.NewReaderSize(file, 16)
	head, _ := buffered.Peek(len(byteOrderMark)) // a later Read repeats any error
	format := formatOf(head)
	_, _ = buffered.Discard(len(format.mark))
	body := io.Reader(buffered)
	if format.codec != nil {
		body = format.codec.NewDecoder().Reader(body)
	}
	excerpt := Excerpt{Bodies: map[Range][]byte{}, Encoding: format.name}
	buffer, held, unended := make([]byte, chunkBytes), 0, false
	for last := false; !last; {
		n, err := io.ReadFull(body, buffer[held:])
		if last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !last {
			return Excerpt{}, err
		}
		chunk := buffer[:held+n]
		if !last {
			chunk = clip.Head(chunk, len(chunk)-1) // whole characters only
		}
		if bytes.IndexByte(chunk, 0) >= 0 {
			return Excerpt{}, ErrBinary
		}
		if !utf8.Valid(chunk) {
			excerpt.Encoding = "not UTF-8; bytes shown as \uFFFD cannot be changed"
		}
		ended := bytes.Count(chunk, []byte("\n"))
		for i := range parts {
			parts[i].take(chunk, excerpt.Lines, ended)
		}
		excerpt.Lines += ended
		unended = len(chunk) > 0 && chunk[len(chunk)-1] != '\n'
		held = copy(buffer, buffer[len(chunk):held+n])
	}
	if unended {
		excerpt.Lines++
	}
	for i, r := range ranges {
		excerpt.Bodies[r] = parts[i].body
	}
	return excerpt, nil
}

// part collects a range. Its Skip counts down.
type part struct {
	Range
	room int
	body []byte
}

// take adds what it wants of a chunk, which follows so many line ends and has so many.
func (p *part) take(chunk []byte, before, ended int) {
	if p.room == 0 || before+ended < p.First-1 {
		return
	}
	wanted, ends := afterLines(chunk, p.First-1-before), p.Last > 0 && before+ended >= p.Last
	if ends {
		wanted = wanted[:len(wanted)-len(afterLines(wanted, p.Last-max(p.First-1, before)))]
	}
	skipped := min(p.Skip, len(wanted))
	if bytes.IndexByte(wanted[:skipped], '\n') >= 0 {
		p.room = 0
	}
	wanted, p.Skip = wanted[skipped:], p.Skip-skipped
	wanted = wanted[:min(len(wanted), p.room)]
	if p.body, p.room = append(p.body, wanted...), p.room-len(wanted); ends {
		p.room = 0
	}
}

func afterLines(text []byte, count int) []byte {
	for range count {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text
}
