// Package visible makes untrusted text safe to show to a person.
//
// Whatever could move the cursor, reorder a line or hide in it is written out
// as ‹name›: control, bidirectional and invisible characters, unusual spaces,
// and bytes that are not UTF-8. A ‹ in the text is itself written out, so two
// different texts never give the same result.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns text as one line in which every character can be seen.
func Line(text string) string { return reveal(text, false) }

// Block is like Line, but keeps line feeds and tabs as they are. Indent its
// lines, so that none can pass for the program's own.
func Block(text string) string { return reveal(text, true) }

func reveal(text string, keepLayout bool) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "‹0x%02X›", text[0])
		case keepLayout && (r == '\n' || r == '\t'), !hidden(r):
			out.WriteRune(r)
		default:
			out.WriteString("‹" + name(r) + "›")
		}
		text = text[size:]
	}
	return out.String()
}

func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == '\x7f'
	}
	const blankBraille = '\u2800'
	return r == '‹' || r == blankBraille || !unicode.IsPrint(r) ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func name(r rune) string {
	switch r {
	case '\n':
		return "LF"
	case '\r':
		return "CR"
	case '\t':
		return "TAB"
	case '\x1b':
		return "ESC"
	}
	return fmt.Sprintf("U+%04X", r)
}
