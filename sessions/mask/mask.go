// Package mask hides the passwords and tokens in a command, so that the command
// can be logged, listed or shown to someone other than its sender.
//
// Masking goes by shape: a name such as DB_PASSWORD, an option such as
// mysql -p, a pipe into sudo -S, or a word that looks like a key. It misses a
// password that nothing marks as one, and prefers hiding a long hash to showing
// a key. A value that begins with a variable or a substitution is code, and stays.
//
// Never cut a command before masking it, because the cut may remove what marks
// a secret. [Head] and [Short] do both in the right order.
package mask

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// Placeholder stands where a secret was.
const Placeholder = "[masked]"

// lookahead is how far past a cut the sign of a secret is looked for.
const lookahead = 8 << 10

// Command returns text with each secret replaced by [Placeholder].
func Command(text string) string {
	masked, _ := Head(text, len(text))
	return masked
}

// Head masks the first size bytes of text, and counts the bytes that it leaves
// off. Its cost depends on size, not on the length of text.
func Head(text string, size int) (masked string, omitted int) {
	end := min(size, len(text))
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	var out strings.Builder
	copied := 0
	for _, secret := range find(text[:min(len(text), end+lookahead)]) {
		if secret.start >= end {
			break
		}
		out.WriteString(text[copied:secret.start])
		out.WriteString(Placeholder)
		copied = secret.end
	}
	end = max(end, copied)
	out.WriteString(text[copied:end])
	return out.String(), len(text) - end
}

// Short is [Head] with an ellipsis in place of what it leaves off.
func Short(text string, size int) string {
	masked, omitted := Head(text, size)
	if omitted > 0 {
		masked += "…"
	}
	return masked
}

// span is the bytes from start up to end.
type span struct{ start, end int }

// finder collects the secrets of one text. Every rule sees the original text,
// so that no rule hides another's evidence.
type finder struct {
	text    string
	lower   string // text with its ASCII letters in lower case, at the same offsets
	secrets []span
}

// find returns the secrets in text, in order and without overlaps.
func find(text string) []span {
	lower := []byte(text)
	for i, c := range lower {
		if classOf(c) == upperCase {
			lower[i] += 'a' - 'A'
		}
	}
	f := finder{text: text, lower: string(lower)}
	f.findNamed()
	f.findByPattern()
	f.findTokens()
	return merge(f.secrets)
}

// merge sorts spans, and joins those that touch.
func merge(spans []span) []span {
	if len(spans) < 2 {
		return spans
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (f *finder) add(secret span) {
	if secret.end > secret.start {
		f.secrets = append(f.secrets, secret)
	}
}

// words yields the runs of letters, digits and joiners.
func words(text, joiners string) iter.Seq[span] {
	return func(yield func(span) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && (classOf(text[i]) != other || strings.IndexByte(joiners, text[i]) >= 0) {
				continue
			}
			if i > start && !yield(span{start, i}) {
				return
			}
			start = i + 1
		}
	}
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
