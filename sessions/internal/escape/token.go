// Package escape cuts a terminal's output into text, escape sequences and the
// marks that shell hooks print. Its results do not depend on how the stream
// was cut into reads.
package escape

import (
	"bytes"
	"iter"
	"unicode/utf8"
)

// Esc starts every escape sequence.
const Esc = 0x1b

const (
	// MaxSequence is the longest escape sequence. What runs longer is read as
	// text, so that a stray introducer cannot swallow the output after it.
	MaxSequence = 32 << 10
	maxCSI      = 256
	bel         = 0x07
)

// Status says what Measure found.
type Status int

// The results of Measure.
const (
	Complete  Status = iota // a whole sequence
	Partial                 // the start of one: more bytes are needed
	Malformed               // an introducer that leads nowhere
)

// Measure returns the length of the escape sequence, or of the malformed
// introducer, that p starts with. p[0] must be Esc.
func Measure(p []byte) (int, Status) {
	if len(p) < 2 {
		return 0, Partial
	}
	switch p[1] {
	case '[':
		return measureFinal(p, 2, 0x40)
	case ']', 'P', 'X', '^', '_':
		return measureString(p)
	}
	return measureFinal(p, 1, 0x30)
}

// measureFinal measures a sequence that ends at its first byte of at least final.
func measureFinal(p []byte, start int, final byte) (int, Status) {
	for i := start; i < len(p); i++ {
		switch {
		case p[i] < ' ' || p[i] > '~' || i >= maxCSI:
			return start, Malformed
		case p[i] >= final:
			return i + 1, Complete
		}
	}
	return 0, Partial
}

func measureString(p []byte) (int, Status) {
	for i := 2; i < len(p); i++ {
		switch {
		case i >= MaxSequence-1 || p[i] == '\n':
			return 2, Malformed
		case p[i] == bel && p[1] == ']':
			return i + 1, Complete
		case p[i] != Esc:
		case i+1 == len(p):
			return 0, Partial
		case p[i+1] == '\\':
			return i + 2, Complete
		default:
			return 2, Malformed
		}
	}
	return 0, Partial
}

// StyleLength returns the length of the sequence that p starts with, if it sets
// colours or erases the rest of the row, and otherwise 0.
func StyleLength(p []byte) int {
	if len(p) < 3 || p[1] != '[' {
		return 0
	}
	if p[2] == 'K' {
		return 3
	}
	for i, b := range p[2:min(len(p), 64)] {
		if b == 'm' {
			return i + 3
		}
		if b < '0' || b > ';' {
			break
		}
	}
	return 0
}

// Tokens cuts a Scanner's output into runs of text and single sequences. A
// token is a sequence if it starts with Esc.
func Tokens(p []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := p; len(rest) > 0; {
			n := bytes.IndexByte(rest, Esc)
			if n == 0 {
				n, _ = Measure(rest)
			}
			if n <= 0 {
				n = len(rest)
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Split hands the tokens of p to text or sequence.
func Split(p []byte, text, sequence func([]byte)) {
	for token := range Tokens(p) {
		if token[0] == Esc {
			sequence(token)
		} else {
			text(token)
		}
	}
}

// Whole returns the length of the longest prefix of p that ends neither inside
// a character nor inside a sequence. p is part of a Scanner's output, and
// starts at such a boundary, or holds a line feed or at least MaxSequence bytes.
func Whole(p []byte) int {
	for i := len(p) - 1; i >= max(0, len(p)-MaxSequence) && p[i] != '\n'; i-- { // no sequence holds a line feed
		if p[i] != Esc {
			continue
		}
		if _, status := Measure(p[i:]); status != Partial {
			break
		}
		if i == len(p)-1 && i > 0 && p[i-1] != Esc {
			return Whole(p[:i]) // this Esc may be half of a string's terminator
		}
		return i
	}
	return wholeRunes(p)
}

func wholeRunes(p []byte) int {
	for i := len(p) - 1; i >= max(0, len(p)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(p[i]) {
			if !utf8.FullRune(p[i:]) {
				return i
			}
			break
		}
	}
	return len(p)
}
