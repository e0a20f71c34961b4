package redact

import (
	"bytes"
	"slices"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

func startsWith(s, prefix []rune) bool {
	return len(prefix) <= len(s) && slices.Equal(s[:len(prefix)], prefix)
}

// unrelated returns how much of the start of p has nothing to do with any secret.
func (f *Filter) unrelated(p []byte) int {
	if len(f.units)+len(f.seen) > 0 || f.atTop || f.marking || f.covered {
		return 0
	}
	p = p[:escape.Whole(p[:min(len(p), 128)])] // the search for a rare start must not run on
	for _, s := range f.secrets {
		if i := bytes.IndexRune(p, s.visible[0]); i >= 0 {
			p = p[:i]
		}
	}
	return len(p)
}

// match covers each secret that ends at r, then cuts seen down to what may
// still grow into one.
func (f *Filter) match(r rune) {
	f.coverRedraw(r)
	f.seen = append(f.seen, r)
	keep := f.matchTop(r)
	for _, s := range f.secrets {
		if n := len(f.seen) - len(s.visible); n >= 0 && slices.Equal(f.seen[n:], s.visible) {
			f.cover(0, len(s.visible))
		}
		for n := min(len(f.seen), len(s.visible)-1); n > keep; n-- {
			if startsWith(s.visible, f.seen[len(f.seen)-n:]) {
				keep = n
			}
		}
	}
	f.seen = append(f.seen[:0], f.seen[len(f.seen)-keep:]...)
}

// matchTop covers the end of a secret at the top of the screen. When the console
// paints the whole screen again, the secret's start may have scrolled off. It
// returns how many characters must stay held.
func (f *Filter) matchTop(r rune) int {
	if !f.atTop {
		return 0
	}
	f.top, f.atTop = append(f.top, r), false
	for _, s := range f.secrets {
		for i := range s.visible {
			rest := s.visible[i:]
			if !startsWith(rest, f.top) {
				continue
			}
			if len(rest) > len(f.top) {
				f.atTop = true
			} else if len(rest) > harmless {
				f.cover(0, len(rest))
			}
		}
	}
	if !f.atTop {
		return 0
	}
	return min(len(f.top), len(f.seen))
}

// coverRedraw handles a prompt that draws its line again at each key, and so
// prints ever longer starts of the secret. If r breaks off such a start, and it
// is at most a little longer than the last one, that start is covered.
func (f *Filter) coverRedraw(r rune) {
	n := len(f.seen)
	for i := range f.secrets {
		s := &f.secrets[i]
		// One may be skipped, where the line starts with the secret's next character.
		if s.ended || n == 0 || n > s.drawn+2 || n >= len(s.visible) || s.visible[n] == r || !startsWith(s.visible, f.seen) {
			continue
		}
		if s.drawn = max(s.drawn, n); n > harmless {
			f.cover(1, n)
		}
	}
}

// cover hides n visible characters: the last n, if the last skip are left aside.
// It hides the spaces among them too, except those that end a row as padding.
func (f *Filter) cover(skip, n int) {
	end, inside := len(f.held), skip == 0
	var followed, wraps bool // the secret goes on right after this unit, or in the next row
	for i := len(f.units) - 1; i >= 0 && n > 0; i-- {
		u := &f.units[i]
		end -= u.size
		if u.visible {
			inside, skip = skip <= 0, skip-1
		}
		if !inside {
			continue
		}
		switch first, last := f.held[end], f.held[end+u.size-1]; {
		case u.visible:
			u.covered, followed, wraps = true, true, false
		case u.repeat:
			wraps = true
		case first == ' ':
			u.covered = u.covered || followed || wraps
		case first != escape.Esc || last != 'm':
			followed = false
		}
		if u.visible {
			n--
		}
	}
}
