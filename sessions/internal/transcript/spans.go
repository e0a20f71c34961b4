package transcript

import (
	"math"
	"sort"
)

const (
	// maxSpans bounds what a program that keeps switching screens can make a log remember.
	maxSpans = 1 << 16
	// open is the end of a span that has not ended yet.
	open = math.MaxInt64
)

// Range is the part [From, To) of the stream.
type Range struct{ From, To int64 }

// spans are ranges in order, with gaps between them. The last may be open.
type spans []Range

// begin opens a span, and forgets those that end before the offset oldest.
func (s *spans) begin(from, oldest int64) {
	if n := len(*s); n > 0 && (*s)[n-1].To >= from {
		(*s)[n-1].To = open
		return
	}
	stale := s.after(oldest)
	if len(*s) >= maxSpans {
		stale = max(stale, 1)
	}
	*s = append((*s)[stale:], Range{from, open})
}

// end closes the open span, if there is one.
func (s *spans) end(to int64) {
	if n := len(*s) - 1; n >= 0 && (*s)[n].To == open {
		if (*s)[n].To = to; to <= (*s)[n].From {
			*s = (*s)[:n]
		}
	}
}

// after returns the index of the first span that ends after the offset at.
func (s *spans) after(at int64) int {
	return sort.Search(len(*s), func(i int) bool { return (*s)[i].To > at })
}

// at reports whether an offset is in a span, and where that stops being so, up to limit.
func (s *spans) at(at, limit int64) (inside bool, until int64) {
	i := s.after(at)
	switch {
	case i == len(*s):
		return false, limit
	case (*s)[i].From <= at:
		return true, min((*s)[i].To, limit)
	}
	return false, min((*s)[i].From, limit)
}

func (s *spans) holds(at int64) bool {
	inside, _ := s.at(at, open)
	return inside
}
