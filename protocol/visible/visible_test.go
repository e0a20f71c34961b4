package visible

import (
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLineAndBlock(t *testing.T) {
	for _, c := range []struct{ text, line, block string }{
		{"git log --format='%h \\n' é 日本 🙂", "git log --format='%h \\n' é 日本 🙂", ""},
		{"a\tb\nc", "a‹TAB›b‹LF›c", "a\tb\nc"},
		{"rm -rf ~\rls      ", "rm -rf ~‹CR›ls      ", ""},
		{"\x1b]52;c;eA==\a", "‹ESC›]52;c;eA==‹U+0007›", ""},
		{"\u009b2J\x9b\x7f", "‹U+009B›2J‹0x9B›‹U+007F›", ""},
		{"a\u202eb\u2066c\u061c", "a‹U+202E›b‹U+2066›c‹U+061C›", ""},
		{"\u200b\u00ad\u3164\ufe0f\u034f\U000e0041\u2800", "‹U+200B›‹U+00AD›‹U+3164›‹U+FE0F›‹U+034F›‹U+E0041›‹U+2800›", ""},
		{"a\u00a0b\u2028", "a‹U+00A0›b‹U+2028›", ""},
		{"‹LF›", "‹U+2039›LF›", ""},
	} {
		if got := Line(c.text); got != c.line {
			t.Errorf("Line(%q) = %q, want %q", c.text, got, c.line)
		}
		if c.block == "" {
			c.block = c.line
		}
		if got := Block(c.text); got != c.block {
			t.Errorf("Block(%q) = %q, want %q", c.text, got, c.block)
		}
	}
}

// FuzzLine checks that the result is harmless and that it loses nothing.
func FuzzLine(f *testing.F) {
	f.Add("a\x1b[2J\u202e‹TAB›\t\xff\ufffd\r\n›")
	f.Fuzz(func(t *testing.T, text string) {
		shown := Line(text)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.In(r, unicode.C, unicode.Zl, unicode.Zp) }) {
			t.Fatalf("Line(%q) = %q", text, shown)
		}
		if back := undo(shown); back != text {
			t.Fatalf("Line(%q) = %q, which reads as %q", text, shown, back)
		}
	})
}

func undo(shown string) string {
	pieces := strings.Split(shown, "‹")
	text := pieces[0]
	for _, piece := range pieces[1:] {
		name, rest, _ := strings.Cut(piece, "›")
		code, _ := strconv.ParseInt(name[2:], 16, 32)
		switch name[:2] {
		case "0x":
			text += string([]byte{byte(code)})
		case "U+":
			text += string(rune(code))
		default:
			text += map[string]string{"LF": "\n", "CR": "\r", "TAB": "\t", "ESC": "\x1b"}[name]
		}
		text += rest
	}
	return text
}
