package filetext

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A guard refuses changes that could damage a file that is not UTF-8. Which code
// page such a file is in cannot be known, so it allows only what is safe in all.
type guard struct {
	*File
	iso2022 bool // the file has the escapes of a seven-bit Japanese, Chinese or Korean encoding
}

func newGuard(f *File) guard { return guard{f, strings.Contains(f.body, "\x1b$")} }

// check looks at a change to the body.
func (g guard) check(change Splice) error {
	switch {
	case !g.legacy && !g.iso2022:
		return nil
	case !utf8.ValidString(g.body[change.Start:change.End]):
		return fmt.Errorf("the change at line %d covers bytes that are not UTF-8, shown as \uFFFD. Change only the text around them", lineAt(g.body, change.Start))
	case g.legacy && strings.ContainsFunc(change.New, func(r rune) bool { return r >= utf8.RuneSelf }):
		return fmt.Errorf("it is in a legacy code page, so the new text at line %d must be ASCII. Convert the file to UTF-8 first", lineAt(g.body, change.Start))
	}
	if err := g.checkBoundary(change.Start); err != nil {
		return err
	}
	return g.checkBoundary(change.End)
}

// checkBoundary refuses an offset in the body that may be inside a character.
func (g guard) checkBoundary(at int) error {
	if g.legacy && mayBeTrailingByte(g.body, at) || g.iso2022 && isShifted(g.body[:at]) {
		return fmt.Errorf("it is in a legacy code page, where the change at line %d may start or end inside a character: "+
			"in Shift-JIS, GBK and Big5, a character's second byte can look like ASCII. Convert the file to UTF-8 first", lineAt(g.body, at))
	}
	return nil
}

// mayBeTrailingByte reports whether body[at] could continue a character of a
// double-byte code page.
func mayBeTrailingByte(body string, at int) bool {
	high := func(i int) bool { return i >= 0 && i < len(body) && body[i] >= utf8.RuneSelf }
	digit := func(i int) bool { return i >= 0 && i < len(body) && body[i] >= '0' && body[i] <= '9' }
	// GB18030 also has characters of four bytes: high, digit, high, digit.
	for first := at - 3; first < at; first++ {
		if high(first) && digit(first+1) && high(first+2) && digit(first+3) {
			return true
		}
	}
	return high(at-1) && at < len(body) && body[at] >= '@'
}

// isShifted reports whether text in ISO 2022 ends within a run of two-byte
// characters. Every line starts outside one.
func isShifted(text string) bool {
	line := text[strings.LastIndexByte(text, '\n')+1:]
	const shiftOut, shiftIn = '\x0e', '\x0f'
	return strings.LastIndex(line, "\x1b$") > strings.LastIndex(line, "\x1b(") ||
		strings.LastIndexByte(line, shiftOut) > strings.LastIndexByte(line, shiftIn)
}
