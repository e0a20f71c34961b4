package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/walk"
	"github.com/holdfast/holdfast/sessions/match"
)

const (
	// irregular leaves out ModeIrregular, which OneDrive's files have.
	irregular = fs.ModeType &^ fs.ModeIrregular
	// headBytes of a file are read first, so that little of a binary one is.
	headBytes = 64 << 10
	// binaryTestBytes is how far into a file git looks for a zero byte.
	binaryTestBytes = 8000
)

// hit is a matching line with its context, or in a search by name, a file.
type hit struct {
	position
	lines []numbered
}

type numbered struct {
	number int
	text   string // as "12:text", or "12-text" for context
}

// scanner is one worker's state.
type scanner struct {
	*Query
	start   roots.Path
	matcher *match.Matcher
	buffer  []byte
	found   int // bytes of hits in the current batch
}

func newScanner(ctx context.Context, q *Query, start roots.Path) *scanner {
	s := &scanner{Query: q, start: start}
	if q.pattern != nil {
		s.matcher = q.pattern.Matcher(ctx.Done())
	}
	return s
}

func (s *scanner) scan(ctx context.Context, b *batch) {
	if s.matcher == nil {
		for _, file := range b.files {
			b.hits = append(b.hits, hit{position: position{rel: file.Rel}})
		}
		return
	}
	dir, dirErr := s.start.Dir.OpenRoot(path.Dir(b.files[0].Rel))
	if dirErr == nil {
		defer dir.Close()
	}
	s.found = 0
	for _, file := range b.files {
		if b.resume.rel == "" && ctx.Err() != nil {
			if b.resume = (position{rel: file.Rel}); file.Rel == s.from.rel {
				b.resume = s.from
			}
		}
		if b.resume.rel != "" {
			return
		}
		err := dirErr
		if err == nil {
			err = s.scanFile(dir, file, b)
		}
		// A binary file is worth naming only if it was asked for by name.
		if err != nil && (!errors.Is(err, filetext.ErrBinary) || file.Rel == s.start.Rel) && !errors.Is(err, fs.ErrNotExist) {
			if failed, ok := errors.AsType[*fs.PathError](err); ok {
				err = failed.Err
			}
			b.skipped = append(b.skipped, fmt.Sprintf("%s (%v)", filetext.Name(roots.Name{Root: s.start.Root, Rel: file.Rel}.String()), err))
		}
	}
}

func (s *scanner) scanFile(dir *os.Root, entry walk.Entry, b *batch) error {
	file, err := dir.OpenFile(path.Base(entry.Rel), roots.ReadFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	// What the listing said may be out of date: on NTFS, even the size.
	info, err := file.Stat()
	if err != nil || info.Mode()&irregular != 0 || s.start.PrivateFile(file, info) {
		return err
	}
	body, err := s.read(file, info.Size())
	if err != nil {
		return err
	}
	hits, resume := s.hits(entry.Rel, body)
	b.hits, b.resume = append(b.hits, hits...), resume
	if s.matcher.Abandoned() {
		return errors.New("the pattern is too slow to finish it")
	}
	return nil
}

// read returns a file's text, which lasts until the next call.
func (s *scanner) read(file *os.File, size int64) ([]byte, error) {
	head := int(min(size, headBytes))
	if cap(s.buffer) < headBytes {
		s.buffer = make([]byte, 4*headBytes)
	}
	n, err := io.ReadFull(file, s.buffer[:head])
	if _, err := filetext.Body(s.buffer[:min(n, binaryTestBytes)]); err != nil {
		return nil, err
	}
	if err == nil && size > headBytes {
		if size > roots.MaxFileBytes {
			return nil, errors.New("too large")
		}
		if int(size) > cap(s.buffer) {
			s.buffer = append(make([]byte, 0, size+size/4), s.buffer[:head]...)
		}
		n, err = io.ReadFull(file, s.buffer[head:size])
		n += head
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	return filetext.UncheckedBody(s.buffer[:n])
}

func (s *scanner) hits(rel string, body []byte) (hits []hit, resume position) {
	line, counted, shown := 1, 0, 0
	for start, end := range s.matcher.Lines(body) {
		line, counted = line+bytes.Count(body[counted:start], []byte("\n")), start
		if rel == s.from.rel && line < s.from.line {
			continue
		}
		if s.found > s.MaxBytes {
			resume = position{rel, line}
			break
		}
		if last := len(hits) - 1; last >= 0 && shown >= line {
			// This line was taken for the previous match's context.
			hits[last].lines = hits[last].lines[:len(hits[last].lines)-(shown-line+1)]
			shown = line - 1
		}
		h := hit{position{rel, line}, s.around(body, start, end, line, shown)}
		hits, shown = append(hits, h), h.lines[len(h.lines)-1].number
		for _, shown := range h.lines {
			if s.found += len(shown.text) + 1; shown.number == line {
				break // the lines after it may yet go to the next match
			}
		}
	}
	return hits, resume
}

// around renders a match and its context, from the line after shown.
func (s *scanner) around(body []byte, start, end, line, shown int) (lines []numbered) {
	first, at := line, start
	for ; first > max(line-s.Context, shown+1); first-- {
		at = bytes.LastIndexByte(body[:at-1], '\n') + 1
	}
	number := first
	for content := range bytes.Lines(body[at:]) {
		mark, from := "-", 0
		if number == line {
			mark, content, from = ":", body[start:end], s.window(body[start:end])
		}
		lines = append(lines, numbered{number, strconv.Itoa(number) + mark + display(content, from)})
		if number++; number > line+s.Context {
			break
		}
	}
	return lines
}
