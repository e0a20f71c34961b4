package escape

import "fmt"

// noteID is the first parameter of every note.
const noteID = 7717

// NoteKind says what a note is about.
type NoteKind int

// The kinds of note, with the meaning of X and Y.
const (
	NoteRow     NoteKind = iota + 1 // the cursor is on row Y, counted from 0
	NoteSize                        // the screen is now X columns by Y rows
	NotePainted                     // X is 1 if a Windows console paints what follows, or else 0
	NoteMark                        // a mark took up X cells here
	NoteSecret                      // a secret took up X cells here, of which its first character took Y
	NoteRepeat                      // the last cell of a full row was painted again, to make it wrap
	NoteCaption                     // the label is all that there is
)

// Note is a sequence that a session adds to its stored stream, to tell a
// renderer what it cannot see there. Terminals ignore it. It may be followed by
// a label: text for terminals, which a renderer skips.
type Note struct {
	Kind NoteKind
	X, Y int
}

// Append appends the note and its label to dst. The label must hold no control
// character.
func (n Note) Append(dst []byte, label string) []byte {
	return fmt.Appendf(dst, "\x1b[?%d;%d;%d;%d;%dz%s", noteID, n.Kind, n.X, n.Y, len(label), label)
}

// Note reports whether c is a note, and returns it with the length of its label.
func (c *CSI) Note() (n Note, label int, ok bool) {
	ok = c.Final == 'z' && c.Private == '?' && c.params[0] == noteID
	return Note{NoteKind(c.params[1]), c.params[2], c.params[3]}, c.params[4], ok
}
