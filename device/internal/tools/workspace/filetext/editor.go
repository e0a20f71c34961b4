package filetext

import (
	"bytes"
	"io"
	"slices"
	"sort"
	"strings"
)

// Every search looks at each pending change, so past these sizes it is cheaper
// to apply them first.
const (
	maxPending      = 1024
	maxPendingBytes = 256 << 10
)

// An Editor makes a series of changes to one file, each of which sees the result
// of those before it. It keeps them as splices of the file's view, so that a
// change costs neither a copy of the file nor, thanks to an index, a pass over it.
type Editor struct {
	// Expected lists the texts that Replace will be asked for, as a hint.
	Expected []string
	// MaxBytes is the size past which Replace refuses to grow the text.
	MaxBytes int

	raw      []byte
	file     *File // raw, decoded; nil until a change needs it
	pending  []pendingSplice
	changes  []Splice // pending, as splices of the body; set by Finish
	index    Index
	searches int // of file.View so far
	diff     strings.Builder
}

// pendingSplice is a splice of the file's view that has not been applied. The
// view with all of them applied is called the current text.
type pendingSplice struct {
	Splice
	at int // where New starts in the current text
}

func (p pendingSplice) end() int { return p.at + len(p.New) }

// NewEditor starts from a file's bytes, which must not change afterwards.
func NewEditor(raw []byte, maxBytes int) *Editor { return &Editor{raw: raw, MaxBytes: maxBytes} }

// Change applies the splices that plan makes for the current text. They must be in
// order and not overlap. With showMark, the text starts with the file's UTF-8
// byte order mark, if it has one, so that the splices can remove it.
func (e *Editor) Change(showMark bool, plan func(text string) ([]Splice, error)) (err error) {
	if err := e.flush(); err != nil {
		return err
	}
	if showMark && e.file.format.mark == byteOrderMark {
		if e.file, err = decodeAs(e.raw, format{}); err != nil {
			return err
		}
		e.index = nil
	}
	splices, err := plan(e.file.View)
	e.pending = make([]pendingSplice, len(splices))
	for i, splice := range splices {
		e.pending[i].Splice = splice
	}
	e.renumber(0)
	return err
}

// Finish checks that the changes can be saved. Call it after the last of them,
// and before Write and Diff.
func (e *Editor) Finish() (err error) {
	if len(e.pending) == 0 {
		return nil
	}
	splices := make([]Splice, len(e.pending))
	for i, pending := range e.pending {
		splices[i] = pending.Splice
	}
	e.file.writeDiff(&e.diff, splices)
	e.changes, err = e.file.toBody(splices)
	return err
}

// Write writes the file's new bytes.
func (e *Editor) Write(w io.Writer) error {
	if len(e.pending) > 0 {
		return e.file.write(w, e.changes)
	}
	_, err := w.Write(e.raw)
	return err
}

// Diff returns the hunks of a unified diff of the changes. It is whole unless it
// is longer than [MaxDiffBytes].
func (e *Editor) Diff() string { return e.diff.String() }

// Size is roughly that of the new file.
func (e *Editor) Size() int { return len(e.raw) + e.growth(len(e.pending)) }

// flush applies the pending splices, so that file.View is the current text.
func (e *Editor) flush() (err error) {
	if len(e.pending) > 0 {
		if err := e.Finish(); err != nil {
			return err
		}
		var raw bytes.Buffer
		raw.Grow(max(e.Size(), 0))
		if err := e.Write(&raw); err != nil {
			return err
		}
		e.raw, e.file, e.pending, e.changes, e.index, e.searches = raw.Bytes(), nil, nil, nil, nil, 0
	}
	if e.file == nil {
		e.file, err = Decode(e.raw)
	}
	return err
}

// flushIfCrowded prepares for a search.
func (e *Editor) flushIfCrowded() error {
	size := 0
	for _, pending := range e.pending {
		size += len(pending.New)
	}
	if e.file == nil || len(e.pending) > maxPending || size > maxPendingBytes {
		return e.flush()
	}
	return nil
}

// growth is what the first n pending splices add to the text's length.
func (e *Editor) growth(n int) int {
	if n == 0 {
		return 0
	}
	return e.pending[n-1].end() - e.pending[n-1].End
}

func (e *Editor) length() int { return len(e.file.View) + e.growth(len(e.pending)) }

func (e *Editor) renumber(from int) {
	for i := from; i < len(e.pending); i++ {
		e.pending[i].at = e.pending[i].Start + e.growth(i)
	}
}

// firstEndingAfter returns the index of the first pending splice whose text ends
// after an offset in the current text.
func (e *Editor) firstEndingAfter(offset int) int {
	return sort.Search(len(e.pending), func(i int) bool { return e.pending[i].end() > offset })
}

// text returns a part of the current text.
func (e *Editor) text(start, end int) string {
	var out strings.Builder
	out.Grow(end - start)
	for i := e.firstEndingAfter(start); start < end; i++ {
		unchangedEnd := end
		if i < len(e.pending) {
			unchangedEnd = min(end, e.pending[i].at)
		}
		if start < unchangedEnd {
			out.WriteString(e.file.View[start-e.growth(i) : unchangedEnd-e.growth(i)])
			start = unchangedEnd
		}
		if start < end {
			pending := e.pending[i]
			out.WriteString(pending.New[start-pending.at : min(end, pending.end())-pending.at])
			start = pending.end()
		}
	}
	return out.String()
}

// put replaces a part of the current text, and absorbs the splices that it overlaps.
func (e *Editor) put(start, end int, text string) {
	first := e.firstEndingAfter(start)
	after := first
	for after < len(e.pending) && e.pending[after].at < end {
		after++
	}
	merged := Splice{Start: start - e.growth(first), End: end - e.growth(after), New: text}
	if first < after {
		if head := e.pending[first]; head.at < start {
			merged.Start, merged.New = head.Start, head.New[:start-head.at]+merged.New
		}
		if tail := e.pending[after-1]; tail.end() > end {
			merged.End, merged.New = tail.End, merged.New+tail.New[end-tail.at:]
		}
	}
	e.pending = slices.Replace(e.pending, first, after, pendingSplice{Splice: merged})
	e.renumber(first)
}
