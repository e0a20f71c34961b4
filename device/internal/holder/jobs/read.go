package jobs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

// Page is a part of a job's log.
type Page struct {
	Status
	Text string
	// Asked is where the reader wanted to start. Text runs from From to To, and
	// the log to End. Anything before Kept is gone.
	Asked, From, To, Kept, End int64
}

// Read returns up to budget bytes of a job's log: from cursor or, if that is
// nil, the last ones, from the start of a line if one is near. A page begins and
// ends between characters.
func (s Store) Read(name string, cursor *int64, budget int) (Page, error) {
	folder, err := s.existing(name)
	if err != nil {
		return Page{}, err
	}
	// A running job may drop a segment between the listing and the reading.
	for tries := 1; ; tries++ {
		page, err := read(folder, cursor, int64(max(budget, utf8.UTFMax)))
		if !errors.Is(err, fs.ErrNotExist) || tries == keptSegments {
			return page, err
		}
	}
}

func read(folder string, cursor *int64, budget int64) (Page, error) {
	// The status comes first: once it is final, so is the log.
	status, err := statusIn(folder)
	if err != nil {
		return Page{}, err
	}
	page := Page{Status: status, Asked: status.Start, Kept: status.Start, End: status.Start}
	kept := segments(folder)
	if len(kept) > 0 {
		page.Kept, page.End = max(page.Kept, kept[0].start), max(page.End, kept[len(kept)-1].end)
	}
	page.From = max(page.Kept, page.End-budget)
	if cursor != nil {
		if *cursor < 0 || *cursor > page.End {
			return page, protocol.Errorf(protocol.InvalidArgument, "cursor %d is outside the job's log, which ends at %d. A job has cursors of its own.", *cursor, page.End)
		}
		page.Asked, page.From = *cursor, max(page.Kept, *cursor)
	}
	// One byte more shows whether the page would end inside a character.
	text, err := readRange(folder, kept, page.From, min(page.End, page.From+budget+1))
	if err != nil {
		return page, err
	}
	text = clip.Head(text, int(budget))
	page.To = page.From + int64(len(text))
	if cut := bytes.IndexByte(text, '\n') + 1; cursor == nil && page.From > page.Kept && cut < len(text)/2 {
		page.From, text = page.From+int64(cut), text[cut:] // part of a line would pass for the whole
	}
	for len(text) > 0 && !utf8.RuneStart(text[0]) {
		page.From, text = page.From+1, text[1:]
	}
	page.Text = string(text)
	return page, nil
}

func readRange(folder string, kept []segment, from, to int64) ([]byte, error) {
	text := make([]byte, to-from)
	for _, part := range kept {
		first, last := max(from, part.start), min(to, part.end)
		if first >= last {
			continue
		}
		file, err := os.Open(segmentPath(folder, part.start))
		if err != nil {
			return nil, err
		}
		_, err = file.ReadAt(text[first-from:last-from], first-part.start)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return text, nil
}

// segment is one file of a log, by its cursors.
type segment struct{ start, end int64 }

func segmentPath(folder string, start int64) string {
	return filepath.Join(folder, fmt.Sprintf("%016d.log", start))
}

// segments lists a log's files in order.
func segments(folder string) []segment {
	entries, _ := os.ReadDir(folder) // no folder, no output
	var found []segment
	for _, entry := range entries {
		start, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), ".log"), 10, 64)
		if err != nil {
			continue
		}
		// Not entry.Info: Windows lists a stale size for a file that is being written.
		if info, err := os.Stat(segmentPath(folder, start)); err == nil {
			found = append(found, segment{start, start + info.Size()})
		}
	}
	return found
}

// dropSegments deletes all but the last keep files of a log, oldest first.
func dropSegments(folder string, keep int) error {
	all := segments(folder)
	for _, old := range all[:max(0, len(all)-keep)] {
		if err := os.Remove(segmentPath(folder, old.start)); err != nil {
			return err
		}
	}
	return nil
}
