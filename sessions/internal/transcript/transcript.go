// Package transcript stores a session's redacted output and reads it back, as
// raw bytes or as text, within a budget. Prompts and other parts that are not
// output stay in the raw stream but are hidden from the text.
package transcript

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/ring"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

const (
	// chunk is how much is read at a time. Any sequence fits.
	chunk = 2 * escape.MaxSequence
	// longChunk is that for a whole range. The last screenful of each chunk misses
	// the renderer's fast path.
	longChunk = 256 << 10
	// pinSize is how much of a command's start outlives the rest of its output.
	pinSize = 16 << 10
)

// Log is one session's output. It is not safe for concurrent use.
type Log struct {
	// Options have the terminal's size. Stored output may be for another; see Resize.
	Options text.Options

	ring      *ring.Ring
	keep      int64
	hidden    spans
	alternate spans     // the insides of alternate screens
	settings  []setting // in order; never empty
	pinAt     int64
	pinned    *pinned // nil until the ring is about to drop the stream at pinAt
}

// pinned is the start of a command's output.
type pinned struct {
	before *replay
	stream []byte
}

// New returns a log that keeps the last keep bytes.
func New(keep int, opts text.Options) *Log {
	return &Log{Options: opts, ring: ring.New(keep + escape.MaxSequence), keep: int64(keep), settings: []setting{{0, opts}}}
}

// Append adds whole characters and sequences to the stream.
func (l *Log) Append(p []byte) {
	if l.pinned == nil && l.End()+int64(len(p))-l.pinAt > l.keep && l.pinAt >= l.ring.Start() {
		head := l.Bytes(l.pinAt, min(l.pinAt+pinSize, l.End()))
		l.pinned = &pinned{l.replayTo(l.pinAt, minReplay, 0), head[:escape.Whole(head)]}
	}
	l.ring.Append(p)
}

// Pin keeps the first lines from the offset at, however much follows them. It
// replaces the previous pin.
func (l *Log) Pin(at int64) { l.pinAt, l.pinned = at, nil }

// End returns the offset just past the last byte.
func (l *Log) End() int64 { return l.ring.End() }

// Clamp returns the first offset, from at on, that is still kept.
func (l *Log) Clamp(at int64) int64 {
	if oldest := l.End() - l.keep; at < oldest {
		return l.Align(oldest)
	}
	return at
}

// Align moves an offset back out of a character or sequence.
func (l *Log) Align(at int64) int64 {
	if at <= l.ring.Start() || at >= l.End() {
		return at
	}
	var near [256]byte
	p := l.ring.Copy(near[:0], max(l.ring.Start(), at-int64(len(near))), at)
	if bytes.IndexByte(p, '\n') < 0 {
		p = l.Bytes(max(l.ring.Start(), at-escape.MaxSequence), at)
	}
	return at - int64(len(p)-escape.Whole(p))
}

// Bytes returns a copy of a kept part of the stream.
func (l *Log) Bytes(from, to int64) []byte {
	return l.ring.Copy(make([]byte, 0, max(0, to-from)), from, to)
}

var chunks = sync.Pool{New: func() any { return new([longChunk]byte) }}

// Chunks yields a kept part of the stream, with offsets, in pieces that end
// neither inside a character nor inside a sequence. Each is valid until the next.
func (l *Log) Chunks(from, to int64) iter.Seq2[int64, []byte] { return l.chunksOf(longChunk, from, to) }

func (l *Log) chunksOf(size, from, to int64) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		scratch := chunks.Get().(*[longChunk]byte)
		defer chunks.Put(scratch)
		var buf []byte
		for at := from; at < to; at += int64(len(buf)) {
			buf = l.ring.Copy(scratch[:0], at, min(to, at+size))
			if n := escape.Whole(buf); n > 0 && at+size < to {
				buf = buf[:n]
			}
			if !yield(at, buf) {
				return
			}
		}
	}
}

// Hide leaves everything from the offset from out of the text, until Show.
func (l *Log) Hide(from int64) { l.hidden.begin(from, l.ring.Start()) }

// Show ends what Hide began, at the offset to.
func (l *Log) Show(to int64) { l.hidden.end(to) }

// SwitchScreen appends a sequence that enters or leaves the alternate screen.
// Renderers skip what lies between the two.
func (l *Log) SwitchScreen(seq []byte, alternate bool) {
	l.alternate.end(l.End())
	if l.Append(seq); alternate {
		l.alternate.begin(l.End(), l.ring.Start())
	}
}

// LineStart returns where the line that reaches the offset at began. It looks
// back a few rows at most, and not past anything hidden.
func (l *Log) LineStart(at int64) int64 {
	const reach = 4 << 10
	from := l.Clamp(max(0, at-reach))
	if i := l.hidden.after(at); i > 0 {
		from = max(from, l.hidden[i-1].To)
	}
	if from >= at {
		return at
	}
	for i, b := range slices.Backward(l.Bytes(from, at)) {
		if b == '\n' {
			return from + int64(i) + 1
		}
	}
	if from == at-reach {
		return l.Align(from)
	}
	return from
}
