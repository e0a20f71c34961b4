package mask

import "strings"

// wordEnds are the characters that end an unquoted shell word.
const wordEnds = " \t\r\n;&|<>"

// addValue adds the shell word that begins at start, unless it is code, and
// returns its end.
func (f *finder) addValue(start int) int {
	rest := f.text[start:]
	if isCode(rest) || f.closesQuote(start) {
		return start
	}
	end := start + wordLength(rest)
	f.add(span{start, end})
	return end
}

// isCode reports whether a value begins with a variable or a substitution. The
// owner must be able to see what it runs.
func isCode(value string) bool {
	if strings.HasPrefix(value, "$'") {
		return false
	}
	value, quoted := strings.CutPrefix(value, `"`)
	return value == "" || value[0] == '$' || value[0] == '`' || value[0] == '(' && !quoted
}

// closesQuote reports whether the character at a position ends a string that
// began earlier on its line, as the last quote in `read -p "Password: "` does.
func (f *finder) closesQuote(at int) bool {
	const lookbehind = 1 << 10
	if !isQuote(f.text[at]) || !endsWord(f.text[at+1:]) {
		return false
	}
	line := f.text[max(0, at-lookbehind):at]
	line = line[strings.LastIndexByte(line, '\n')+1:]
	return strings.Count(line, f.text[at:at+1])%2 == 1
}

// wordLength measures a word made of quoted and unquoted pieces. The word may
// itself be inside a string, so a quote that nothing follows ends it.
func wordLength(text string) int {
	if inner, escaped := strings.CutPrefix(text, `\"`); escaped {
		if end := strings.Index(inner, `\"`); end >= 0 {
			return end + 2*len(`\"`)
		}
	}
	if rest, masked := strings.CutPrefix(text, Placeholder); masked && endsWord(rest) {
		return len(Placeholder)
	}
	i := 0
	for i < len(text) && strings.IndexByte(wordEnds, text[i]) < 0 {
		switch {
		case isQuote(text[i]) && i > 0 && endsWord(text[i+1:]):
			return i
		case isQuote(text[i]):
			i += quotedLength(text[i:])
			if endsWord(text[i:]) {
				return i
			}
		case text[i] == '\\' && i+1 < len(text):
			i += 2
		default:
			i++
		}
	}
	return i
}

// quotedLength measures a string with its quotes. One that is never closed
// takes the rest of the text.
func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i + 1
		}
		if text[0] == '"' && (text[i] == '\\' || text[i] == '`') {
			i++
		}
	}
	return len(text)
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// endsWord reports whether rest, which follows a quote, is no part of the same word.
func endsWord(rest string) bool {
	return rest == "" || strings.IndexByte(wordEnds+",)]}", rest[0]) >= 0
}
