// Package clip shortens UTF-8 text without splitting a character.
package clip

import "unicode/utf8"

// Head returns the longest start of text that has at most limit bytes and ends
// between characters. Text that is not UTF-8 is cut at the limit.
func Head[T ~string | ~[]byte](text T, limit int) T {
	if len(text) <= limit {
		return text
	}
	limit = max(limit, 0)
	for end := limit; end >= 0 && end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text[:limit]
}

// Ellipsis is like [Head], and adds … if it left anything out.
func Ellipsis(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Head(text, limit) + "…"
}
