// Package redact takes secrets out of a terminal's output before it is stored.
//
// A secret is recognised by its visible characters alone, so it is found when
// reads, escape sequences, spaces or line breaks cut it up. Output that may be
// the start of a secret is held back until that is settled. A secret is replaced
// by a note of the cells that it took up, so that the text after it stays in
// its place on the screen.
package redact

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

const (
	// minLastingLength is the length from which a secret is redacted for the rest
	// of the session. A shorter one is redacted only until its command ends,
	// because taking it out of every path and word would give it away.
	minLastingLength = 8
	maxHeld          = 64 << 10
	// harmless is how many characters of a possible secret Release may show.
	harmless = 2
)

type secret struct {
	whole   []byte
	visible []rune
	brief   bool // it is too short to be redacted for good
	draft   bool // it is still being typed; see Revise
	// drawn is the length of the longest prefix that a prompt has drawn; see
	// coverRedraw. It is tracked until ended is set, when the command that took the
	// secret ends.
	drawn int
	ended bool
}

// unit is a held character or sequence.
type unit struct {
	size    int
	visible bool
	repeat  bool // it is the character before it, painted again
	covered bool // it is part of a secret
}

// Filter redacts one stream. It is not safe for concurrent use.
type Filter struct {
	out     func([]byte)
	secrets []secret

	seen    []rune // the latest visible characters, as long as they are a prefix of some secret
	held    []byte
	units   []unit // held, piece by piece
	marking bool   // the [redacted] label has been written for the secret now being released
	covered bool   // the last character released was part of a secret
	ready   []byte

	// top has the visible characters since the cursor went to the top left corner,
	// for as long as they may be the end of a secret.
	top   []rune
	atTop bool
	// notes makes the filter write escape.Note sequences for the renderer. Without
	// it, the filter writes the plain label.
	notes bool
}

// New returns a filter that hands whole characters and sequences to out.
func New(out func([]byte)) *Filter { return &Filter{out: out, notes: true} }

func isVisible(r rune) bool { return r > ' ' && r != 0x7f }

// Add starts redacting a copy of value.
func (f *Filter) Add(value []byte) {
	visible := slices.DeleteFunc(bytes.Runes(value), func(r rune) bool { return !isVisible(r) })
	known := slices.ContainsFunc(f.secrets, func(s secret) bool { return bytes.Equal(s.whole, value) })
	if len(visible) > 0 && !known {
		f.secrets = append(f.secrets, secret{whole: bytes.Clone(value), visible: visible, brief: utf8.RuneCount(value) < minLastingLength})
	}
}

// Revise is Add for a secret that is typed a key at a time. Each value replaces
// the one before, until one is final or the command ends.
func (f *Filter) Revise(value []byte, final bool) {
	if bytes.ContainsFunc(value, isVisible) {
		f.secrets = slices.DeleteFunc(f.secrets, func(s secret) bool {
			if s.draft {
				s.wipe()
			}
			return s.draft
		})
	}
	before := len(f.secrets)
	if f.Add(value); len(f.secrets) > before {
		f.secrets[before].draft = !final
	}
}

func (s secret) wipe() {
	clear(s.whole)
	clear(s.visible)
}

// Text filters valid UTF-8 that holds no escape sequence.
func (f *Filter) Text(p []byte) {
	if len(f.secrets) == 0 {
		f.out(p)
		return
	}
	for len(p) > 0 {
		if n := f.unrelated(p); n > 0 {
			f.ready, p = append(f.ready, p[:n]...), p[n:]
			continue
		}
		r, n := utf8.DecodeRune(p)
		f.hold(p[:n], isVisible(r))
		if isVisible(r) {
			f.match(r)
		}
		f.settle()
		p = p[n:]
	}
	f.deliver()
}

// Styled filters text with colours.
func (f *Filter) Styled(p []byte) {
	if len(f.secrets) == 0 {
		f.out(p)
		return
	}
	for len(p) > 0 {
		n := f.unrelated(p)
		if n > 0 {
			f.ready = append(f.ready, p[:n]...)
		} else {
			for token := range escape.Tokens(p) {
				escape.Split(token, f.Text, f.Sequence)
				n = len(token)
				break
			}
		}
		p = p[n:]
	}
	f.deliver()
}

// Sequence filters one escape sequence. A title or link that carries a secret
// is dropped.
func (f *Filter) Sequence(seq []byte) {
	if len(f.secrets) == 0 {
		f.out(seq)
		return
	}
	if seq[1] != '[' && len(seq) > 3 && slices.ContainsFunc(f.secrets, func(s secret) bool { return bytes.Contains(seq, s.whole) }) {
		return
	}
	if string(seq) == "\x1b[H" {
		f.top, f.atTop = f.top[:0], true
	}
	f.Note(seq)
}

// Note passes on a note with its label, in its place in the stream.
func (f *Filter) Note(p []byte) {
	if len(f.secrets) == 0 {
		f.out(p)
		return
	}
	f.hold(p, false)
	f.settle()
	f.deliver()
}

// Repeat filters a character that Windows's console painted for the second time.
func (f *Filter) Repeat(char []byte) {
	f.hold(char, false)
	f.units[len(f.units)-1].repeat = true
	f.settle()
	f.deliver()
}

// String redacts text that is not part of the stream.
func (f *Filter) String(s string) string {
	if len(f.secrets) == 0 {
		return s
	}
	var clean []byte
	once := Filter{secrets: slices.Clone(f.secrets), out: func(p []byte) { clean = append(clean, p...) }}
	once.Text([]byte(s))
	once.Flush()
	return string(clean)
}

// Holding reports whether Release would pass on any output.
func (f *Filter) Holding() bool { return len(f.units) > 0 && len(f.seen) <= harmless }

// Release passes on held output if it is too short to say much about a secret.
// Call it after a silence, so that a prompt whose last characters happen to be the
// first of a secret is shown whole. If the rest of the secret follows after all,
// that rest is redacted.
func (f *Filter) Release() {
	if f.Holding() {
		f.Flush()
	}
}

// Flush passes on all held output. If that is more than half of a secret, it is
// redacted as the whole would be.
func (f *Filter) Flush() {
	for _, s := range f.secrets {
		if len(f.seen) > max(harmless+1, len(s.visible)/2) && startsWith(s.visible, f.seen) {
			f.cover(0, len(f.seen))
		}
	}
	f.release(len(f.units))
	f.deliver()
}

// EndCommand flushes, and forgets the secrets that last for one command.
func (f *Filter) EndCommand() {
	f.Flush()
	f.seen, f.marking, f.atTop = nil, false, false
	f.secrets = slices.DeleteFunc(f.secrets, func(s secret) bool { return s.brief })
	for i := range f.secrets {
		f.secrets[i].ended, f.secrets[i].draft = true, false
	}
}

// Close flushes, and wipes every secret.
func (f *Filter) Close() {
	f.Flush()
	for _, s := range f.secrets {
		s.wipe()
	}
	*f = *New(f.out)
}

func (f *Filter) hold(p []byte, visible bool) {
	f.held = append(f.held, p...)
	f.units = append(f.units, unit{size: len(p), visible: visible})
}

// settle releases the held output that comes before the characters in seen.
func (f *Filter) settle() {
	keep := len(f.units)
	if last := f.units[keep-1]; len(f.seen) > 0 && !last.visible && keep > 1 && len(f.held) <= maxHeld {
		return
	}
	for i, n := keep-1, len(f.seen); i >= 0 && n > 0 && len(f.held) <= maxHeld; i-- {
		if f.units[i].visible {
			keep = i
			n--
		}
	}
	f.release(keep)
}

func (f *Filter) release(count int) {
	rest, note := f.held, escape.Note{Kind: escape.NoteSecret}
	for i, u := range f.units[:count] {
		data := rest[:u.size]
		rest = rest[u.size:]
		switch {
		case u.repeat && f.covered:
			f.ready = escape.Note{Kind: escape.NoteRepeat}.Append(f.ready, " ")
		case u.repeat:
			f.ready = escape.Note{Kind: escape.NoteRepeat}.Append(f.ready, string(data))
		case !u.covered:
			f.ready = append(f.ready, data...)
			f.marking = f.marking && data[0] == escape.Esc
			f.covered = f.covered && data[0] < ' '
		default:
			r, _ := utf8.DecodeRune(data)
			note.X, note.Y, f.covered = note.X+text.Width(r), cmp.Or(note.Y, text.Width(r)), true
			if next := i + 1; next == count || !f.units[next].covered || f.units[next].repeat {
				f.replace(note)
				note.X, note.Y = 0, 0
			}
		}
	}
	f.held = append(f.held[:0], rest...)
	f.units = append(f.units[:0], f.units[count:]...)
}

// replace puts a marker in the place of a run of covered cells.
func (f *Filter) replace(note escape.Note) {
	label := text.Redacted
	if f.marking {
		label = ""
	}
	if f.marking = true; f.notes {
		f.ready = note.Append(f.ready, label)
	} else {
		f.ready = append(f.ready, label...)
	}
}

func (f *Filter) deliver() {
	if len(f.ready) > 0 {
		f.out(f.ready)
		f.ready = f.ready[:0]
	}
}
