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

// An Excerpt is a part of a text file, with facts about the whole.
type Excerpt struct {
	// Body is the part as it is in the file's body. [View] converts it.
	Body  []byte
	Lines int
	// Encoding is empty for plain UTF-8.
	Encoding string
}

// ReadExcerpt reads a file to its end in constant memory, and keeps at most limit
// bytes of its body, starting skip bytes into a line. Lines count from 1. If the
// line has no more than skip bytes, it keeps nothing.
func ReadExcerpt(file io.Reader, line, skip, limit int) (Excerpt, error) {
	buffered := bufio.NewReaderSize(file, 16)
	head, _ := buffered.Peek(len(byteOrderMark)) // a later Read repeats any error
	format := formatOf(head)
	_, _ = buffered.Discard(len(format.mark))
	body := io.Reader(buffered)
	if format.codec != nil {
		body = format.codec.NewDecoder().Reader(body)
	}
	excerpt := Excerpt{Encoding: format.name}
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
		if excerpt.Lines+ended >= line-1 && len(excerpt.Body) < limit {
			wanted := chunk
			for range line - 1 - excerpt.Lines {
				_, wanted, _ = bytes.Cut(wanted, []byte("\n"))
			}
			skipped := min(skip, len(wanted))
			if bytes.IndexByte(wanted[:skipped], '\n') >= 0 {
				limit = 0
			}
			wanted, skip = wanted[skipped:], skip-skipped
			excerpt.Body = append(excerpt.Body, wanted[:min(len(wanted), limit-len(excerpt.Body))]...)
		}
		excerpt.Lines += ended
		unended = len(chunk) > 0 && chunk[len(chunk)-1] != '\n'
		held = copy(buffer, buffer[len(chunk):held+n])
	}
	if unended {
		excerpt.Lines++
	}
	return excerpt, nil
}
