package filetext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold returns text as someone would retype it: with ASCII in place of
// typographic dashes, quotes and spaces, with composed accents, and without
// invisible formatting characters. Texts that look alike fold to the same.
func Fold(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return strings.Map(func(r rune) rune {
				if unicode.Is(unicode.Cf, r) {
					return -1
				}
				return plainPunctuation(r)
			}, norm.NFC.String(text))
		}
	}
	return text
}

// plainPunctuation maps a typographic dash, quote or space to its ASCII form.
func plainPunctuation(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case r >= '‐' && r <= '―', r == '−':
		return '-'
	case r >= '‘' && r <= '‛', r == 'ʼ':
		return '\''
	case r >= '“' && r <= '‟':
		return '"'
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}
