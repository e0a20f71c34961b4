package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
)

// chunkBytes is how much of a file is read at a time, from its end.
const chunkBytes = 64 << 10

// lineStart begins every line. It cannot occur inside one, where quotes are escaped.
var lineStart = []byte(`{"v":`)

// Line is an entry and its text as stored, which may have fields from a later release.
type Line struct {
	Entry
	Raw []byte
}

// Backwards passes a home's lines to visit, newest first, until it returns
// false. It counts the damaged lines that it passed over.
func Backwards(home string, visit func(Line) bool) (damaged int, err error) {
	return backwardsAmong(home, sieve{}, visit)
}

// backwardsAmong leaves out the rows of which no line passes a sieve.
func backwardsAmong(home string, s sieve, visit func(Line) bool) (damaged int, err error) {
	needed, err := s.wholeRows(home)
	if err != nil {
		return 0, err
	}
	// A line that a full disk tore is written again, whole. Lines of other
	// processes can come in between.
	var later [32][]byte
	seen := 0
	note := func(raw []byte) { later[seen%len(later)], seen = raw, seen+1 }
	err = scan(home, endOfLog, func(_ position, raw []byte) bool {
		if torn := !bytes.HasSuffix(raw, []byte("}")); !torn && !needed(raw) {
			note(raw)
			return true
		}
		line := Line{Raw: raw}
		if json.Unmarshal(raw, &line.Entry) == nil {
			note(raw)
			return visit(line)
		}
		if !slices.ContainsFunc(later[:], func(whole []byte) bool { return bytes.HasPrefix(whole, raw) }) {
			damaged++
		}
		return true
	})
	return damaged, err
}

// position is a place in the log: a file's number above fileBits, and an offset
// in that file below. Later lines have greater positions.
type position int64

const (
	fileBits          = 32
	endOfLog position = 1<<63 - 1
)

func positionIn(file int, offset int64) position { return position(int64(file)<<fileBits | offset) }

// scan passes the lines that begin before a position to visit, newest first and
// not yet decoded, until it returns false.
func scan(home string, before position, visit func(at position, raw []byte) bool) error {
	numbers, err := list(Folder(home))
	if err != nil {
		return err
	}
	for _, number := range slices.Backward(numbers) {
		first := positionIn(number, 0)
		if first >= before {
			continue
		}
		more, err := scanFile(path(Folder(home), number), int64(before-first), func(offset int64, raw []byte) bool {
			return visit(first+position(offset), raw)
		})
		if errors.Is(err, fs.ErrNotExist) {
			continue // rotated away meanwhile
		}
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func scanFile(name string, limit int64, visit func(offset int64, raw []byte) bool) (more bool, err error) {
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return false, err
	}
	var starts []int
	for end, size := min(end, limit), int64(chunkBytes); end > 0; {
		from := max(0, end-size)
		chunk := make([]byte, end-from)
		if _, err := file.ReadAt(chunk, from); err != nil {
			return false, err
		}
		if starts = lineStarts(starts[:0], chunk, from == 0); len(starts) == 0 {
			size *= 2 // the chunk is all inside one line
			continue
		}
		for _, start := range slices.Backward(starts) {
			raw, _, _ := bytes.Cut(chunk[start:], []byte("\n"))
			if raw = bytes.TrimSpace(raw); len(raw) > 0 && !visit(from+int64(start), raw) {
				return false, nil
			}
			chunk = chunk[:start]
		}
		end, size = from+int64(starts[0]), chunkBytes
	}
	return true, nil
}

// lineStarts appends the offsets at which lines begin. It does not go by line
// feeds, because a line that a full disk tore has none.
func lineStarts(starts []int, chunk []byte, beginsFile bool) []int {
	if beginsFile && !bytes.HasPrefix(chunk, lineStart) && !bytes.HasPrefix(chunk, []byte("\uFEFF")) {
		starts = append(starts, 0)
	}
	for from := 0; ; {
		at := bytes.Index(chunk[from:], lineStart)
		if at < 0 {
			return starts
		}
		starts, from = append(starts, from+at), from+at+len(lineStart)
	}
}
