package redact

import (
	"bytes"
	"slices"
	"unicode/utf8"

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
	p = p[:escape.Whole(p[:min(len(p), 1024)])] // bounded, so that a first character that never occurs is not sought in all of p each time
	for i := range f.secrets {
		if start := f.secrets[i].mayStartIn(p); start < len(p) {
			p = p[:escape.Whole(p[:start])]
		}
	}
	return len(p)
}

// mayStartIn returns the first offset in p at which the secret may start, or len(p).
func (s *secret) mayStartIn(p []byte) int {
	// Until a prompt has drawn the first character, coverRedraw needs to see it alone.
	needsSecond := len(s.visible) > 1 && (s.ended || s.drawn > 0)
	for from := 0; ; {
		at := bytes.IndexRune(p[from:], s.visible[0])
		if at < 0 {
			return len(p)
		}
		at += from
		from = at + utf8.RuneLen(s.visible[0])
		for from < len(p) && p[from] == ' ' {
			from++
		}
		if !needsSecond || from >= len(p) || p[from] >= utf8.RuneSelf || !isVisible(rune(p[from])) || rune(p[from]) == s.visible[1] {
			return at
		}
	}
}

// match takes the next visible character. It marks as covered each secret that
// ends at r, then trims seen to the longest ending that could still grow into a
// secret.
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

// coverRedraw handles a prompt that redraws its line at each key, and so prints
// ever longer prefixes of the secret. If seen is a prefix that r does not
// continue, and is at most two characters longer than the last such prefix, it is
// covered.
func (f *Filter) coverRedraw(r rune) {
	n := len(f.seen)
	for i := range f.secrets {
		s := &f.secrets[i]
		// Two, not one: a prefix goes unnoticed when the redrawn line happens to
		// start with the secret's next character.
		if s.ended || n == 0 || n > s.drawn+2 || n >= len(s.visible) || s.visible[n] == r || !startsWith(s.visible, f.seen) {
			continue
		}
		if s.drawn = max(s.drawn, n); n > harmless {
			f.cover(1, n)
		}
	}
}

// cover marks n held visible characters as part of a secret, counting back from
// the end after skipping skip of them. It also covers the spaces among them,
// except those that pad the end of a row.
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
