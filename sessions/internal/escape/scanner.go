package escape

import (
	"bytes"
	"math"
	"unicode/utf8"
)

// Sink receives a Scanner's findings in order. Slices are valid only during
// the call.
type Sink interface {
	// Text receives valid UTF-8 that holds no Esc.
	Text(p []byte)
	// Styled receives valid UTF-8 with sequences that StyleLength takes. It stands
	// for many calls of Text and Sequence, which would slow a coloured flood.
	Styled(p []byte)
	// Sequence receives one complete escape sequence.
	Sequence(seq []byte)
	// Repeat receives a character that Windows's console painted for the second
	// time, in the last cell of a row. It is not part of the text.
	Repeat(char []byte)
	// Note receives a note that stands for part of a painted mark.
	Note(p []byte)
	// Mark receives the body of a mark, which is taken out of the stream.
	Mark(body string)
}

// Scanner turns raw reads into whole characters, sequences and marks. Invalid
// UTF-8 becomes U+FFFD, and malformed introducers are dropped.
type Scanner struct {
	sink    Sink
	prefix  []byte   // how this session's OSC marks start
	second  []byte   // how those of AcceptSecond do
	painted *painted // nil unless marks arrive as visible text
	repeats repeats
	carry   []byte // an unfinished character or sequence
}

// NewScanner returns a scanner that knows the marks made by Envelope with the
// same arguments. Anything else that looks like a mark is ordinary output.
func NewScanner(sink Sink, nonce string, isPainted bool) *Scanner {
	open, _ := Envelope(nonce, isPainted)
	s := &Scanner{sink: sink, prefix: []byte(open), repeats: repeats{cols: math.MaxInt}}
	if isPainted {
		s.painted = &painted{sink: sink, prefix: s.prefix}
		s.sink, s.prefix = s.painted, nil
	}
	return s
}

// Second starts the body of a mark that has the nonce given to AcceptSecond.
const Second = "+"

// AcceptSecond makes the scanner know marks with another nonce of the same
// length too. Whoever has only that one cannot make marks of the first kind.
func (s *Scanner) AcceptSecond(nonce string) {
	open, _ := Envelope(nonce, s.painted != nil)
	if s.painted != nil {
		s.painted.second = []byte(open)
	} else {
		s.second = []byte(open)
	}
}

// SetWidth tells the scanner where the margin is. Until then it finds no
// repeated character.
func (s *Scanner) SetWidth(cols int) { s.repeats.cols = cols }

// Envelope returns what a hook prints before and after a mark's body.
//
// A PTY passes bytes through in order, so there a mark is an OSC sequence.
// ConPTY paints text in frames and lets OSC overtake it, so there a mark is
// painted: it is visible text, which cannot leave its place.
func Envelope(nonce string, painted bool) (open, end string) {
	if painted {
		return fence + "hf" + nonce + ";", MarkEnd
	}
	return "\x1b]7717;" + nonce + ";", "\a"
}

// Write scans the next bytes of the stream.
func (s *Scanner) Write(p []byte) {
	if len(s.carry) > 0 {
		s.carry = append(s.carry, p...)
		p = s.carry
	}
	rest := s.scan(p)
	s.carry = append(s.carry[:0], rest...)
}

// Holding reports whether text is held back because a mark may begin with it.
func (s *Scanner) Holding() bool { return s.painted != nil && s.painted.doubtful() }

// Release lets go of the text that Holding reports. Call it after a silence.
func (s *Scanner) Release() {
	if s.Holding() {
		s.painted.release()
	}
}

// Close ends the stream, and lets go of everything held.
func (s *Scanner) Close() {
	rest := s.carry
	if len(rest) > 0 && rest[0] == Esc {
		rest = bytes.TrimSuffix(rest[min(2, len(rest)):], []byte{Esc})
	}
	s.text(rest)
	s.carry = nil
	if s.painted != nil {
		s.painted.release()
	}
}

func (s *Scanner) scan(p []byte) (rest []byte) {
	unscanned := len(p) // how much of the end of p styledLength has not seen
	for {
		i := bytes.IndexByte(p, Esc)
		if i < 0 {
			i = wholeRunes(p)
			s.text(p[:i])
			return p[i:]
		}
		if i > 0 && !s.repeats.aimed && len(p) <= unscanned {
			n, looked := styledLength(p, i)
			if unscanned = len(p) - looked; n > 0 && utf8.Valid(p[:n]) {
				s.sink.Styled(p[:n])
				p = p[n:]
				continue
			}
		}
		s.text(p[:i])
		p = p[i:]
		n, status := Measure(p)
		switch status {
		case Partial:
			return p
		case Complete:
			s.sequence(p[:n])
		case Malformed:
		}
		p = p[n:]
	}
}

// styledLength returns how much of p can go to Styled, and how far it has looked.
// The first Esc is at i. The last characters are left for repeats to see.
func styledLength(p []byte, i int) (n, looked int) {
	for i < len(p) {
		size := StyleLength(p[i:])
		if size == 0 {
			break
		}
		if i += size; i < len(p) && p[i] >= ' ' && p[i] < utf8.RuneSelf || i+utf8.UTFMax <= len(p) && p[i] >= 0xc0 {
			n = i
		}
		for short := min(i+16, len(p)); i < short && p[i] != Esc; { // a call costs more than a word
			i++
		}
		if i < len(p) && p[i] != Esc {
			text, _, _ := bytes.Cut(p[i:], []byte{Esc})
			i += len(text)
		}
	}
	return n, i
}

func (s *Scanner) text(p []byte) {
	if len(p) == 0 {
		return
	}
	if !utf8.Valid(p) {
		p = bytes.Map(func(r rune) rune { return r }, p) // one U+FFFD for each bad byte
	}
	n := s.repeats.text(p)
	if n > 0 {
		s.sink.Repeat(p[:n])
	}
	if n < len(p) {
		s.sink.Text(p[n:])
	}
}

func (s *Scanner) sequence(seq []byte) {
	if s.prefix != nil && bytes.HasPrefix(seq, s.prefix) && seq[len(seq)-1] == bel {
		s.sink.Mark(string(seq[len(s.prefix) : len(seq)-1]))
		return
	}
	if s.second != nil && bytes.HasPrefix(seq, s.second) && seq[len(seq)-1] == bel {
		s.sink.Mark(Second + string(seq[len(s.second):len(seq)-1]))
		return
	}
	if !utf8.Valid(seq) {
		seq = bytes.ToValidUTF8(seq, []byte("?"))
	}
	s.repeats.sequence(seq)
	s.sink.Sequence(seq)
}
