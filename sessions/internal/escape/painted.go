package escape

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	fence = "¤"
	// spare follows a painted mark, which is whole without it. When a program erases
	// the rest of a full row, as zsh does around its prompt, the console erases that
	// row's last character too.
	spare = "¦"
	// MarkEnd is how a painted mark ends.
	MarkEnd = fence + spare
	// A painted mark is a few dozen characters. These bound a false start.
	maxPaintedBody = 64
	maxPaintedHeld = 2 << 10
)

// pieceKind says how a held piece of output is handed on.
type pieceKind int

const (
	markChar pieceKind = iota // a character of the possible mark
	gapChar                   // a space or control character inside it
	sequencePiece
	repeatPiece
)

type piece struct {
	kind pieceKind
	size int
}

// painted finds marks that arrive as visible text. The console may break one at
// the margin, so line ends, spaces, sequences and repeated characters inside it
// are passed over. A mark's characters are replaced by notes of the cells that
// they took up, since the console goes on addressing the cells after them.
type painted struct {
	sink   Sink
	prefix []byte
	second []byte  // another prefix, of the same length
	seen   []byte  // the visible part of a possible mark
	held   []byte  // everything since that began
	pieces []piece // held, piece by piece
	ended  bool    // the latest visible character was the end of a mark, or its spare
	spared bool    // that spare has come
}

func (m *painted) Mark(body string) { m.sink.Mark(body) }

func (m *painted) Note(p []byte) { m.sink.Note(p) }

func (m *painted) Sequence(seq []byte) {
	if len(m.held)+len(seq) > maxPaintedHeld {
		m.release()
	}
	if len(m.held) == 0 {
		m.sink.Sequence(seq)
		return
	}
	m.hold(sequencePiece, seq)
}

func (m *painted) Styled(p []byte) {
	if len(m.held) == 0 && !m.ended && !bytes.Contains(p, []byte(fence)) {
		m.sink.Styled(p)
		return
	}
	Split(p, m.Text, m.Sequence)
}

func (m *painted) Repeat(char []byte) {
	switch {
	case len(m.held) > 0:
		m.hold(repeatPiece, char)
	case m.ended:
		m.sink.Repeat([]byte(" "))
	default:
		m.sink.Repeat(char)
	}
}

func (m *painted) Text(p []byte) {
	for len(p) > 0 {
		if m.ended {
			p = m.afterMark(p)
			continue
		}
		if len(m.held) == 0 {
			i := bytes.Index(p, []byte(fence))
			if i < 0 {
				m.sink.Text(p)
				return
			}
			if i > 0 {
				m.sink.Text(p[:i])
			}
			p = p[i:]
		}
		_, n := utf8.DecodeRune(p)
		if m.take(p[:n]) {
			p = p[n:]
		} else {
			// With the nonce, it is what is left of a mark that was partly written over.
			m.deliver(len(m.seen) >= len(m.prefix))
		}
	}
}

// afterMark looks for a mark's spare character, and returns the rest of p.
func (m *painted) afterMark(p []byte) []byte {
	if rest, ok := bytes.CutPrefix(p, []byte(spare)); ok && !m.spared {
		m.sink.Note(Note{Kind: NoteMark, X: 1}.Append(nil, ""))
		m.spared = true
		return rest
	}
	if m.ended = p[0] < ' '; m.ended {
		m.sink.Text(p[:1])
		return p[1:]
	}
	return p
}

func (m *painted) hold(kind pieceKind, p []byte) {
	m.held, m.pieces = append(m.held, p...), append(m.pieces, piece{kind, len(p)})
}

// take reports whether char continues the possible mark.
func (m *painted) take(char []byte) bool {
	switch {
	case len(m.held) >= maxPaintedHeld || len(m.seen) > len(m.prefix)+maxPaintedBody:
		return false
	case char[0] <= ' ':
		m.hold(gapChar, char)
		return true
	case len(m.pieces) > 0 && m.pieces[len(m.pieces)-1].kind == gapChar && m.held[len(m.held)-1] == ' ':
		return false // padding is followed by a move, not by text
	case len(m.seen) < len(m.prefix):
		if next := slices.Concat(m.seen, char); !bytes.HasPrefix(m.prefix, next) && !bytes.HasPrefix(m.second, next) {
			return false
		}
	case string(char) == fence:
		m.hold(markChar, char)
		body := string(m.seen[len(m.prefix):])
		if !bytes.HasPrefix(m.seen, m.prefix) {
			body = Second + body
		}
		m.deliver(true)
		m.sink.Mark(body)
		return true
	}
	m.seen = append(m.seen, char...)
	m.hold(markChar, char)
	return true
}

// doubtful reports whether what is held may well be ordinary text.
func (m *painted) doubtful() bool { return len(m.held) > 0 && len(m.seen) <= len(fence) }

// release hands on what is held as ordinary output.
func (m *painted) release() {
	if len(m.held) > 0 {
		m.deliver(false)
	}
}

func (m *painted) deliver(isMark bool) {
	rest, cells := m.held, 0
	for i, p := range m.pieces {
		data := rest[:p.size]
		rest = rest[p.size:]
		switch {
		case p.kind == markChar && isMark:
			if cells++; i+1 == len(m.pieces) || m.pieces[i+1].kind != markChar {
				m.sink.Note(Note{Kind: NoteMark, X: cells}.Append(nil, ""))
				cells = 0
			}
		case p.kind == sequencePiece:
			m.sink.Sequence(data)
		case p.kind == repeatPiece && isMark:
			m.sink.Repeat([]byte(" "))
		case p.kind == repeatPiece:
			m.sink.Repeat(data)
		default:
			m.sink.Text(data)
		}
	}
	m.seen, m.held, m.pieces = m.seen[:0], m.held[:0], m.pieces[:0]
	m.ended, m.spared = isMark, false
}
