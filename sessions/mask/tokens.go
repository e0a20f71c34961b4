package mask

import (
	"slices"
	"strings"
)

// shortestToken is the length from which a word is examined.
const shortestToken = 20

// tokenPrefixes begin the tokens of well-known services.
var tokenPrefixes = []string{
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_",
	"xoxb-", "xoxp-", "xoxa-", "xapp-", "AKIA", "ASIA", "AIza", "GOCSPX-", "pypi-", "dckr_pat_", "dop_v1_", "tskey-", "eyJ", "AGE-SECRET-KEY-",
}

// findTokens finds words that look like a key, whatever stands around them.
func (f *finder) findTokens() {
	// Base64 has slashes, as paths do: a word is judged whole, then piece by piece.
	for at := range words(f.text, "_-+/") {
		if word := f.text[at.start:at.end]; len(word) >= shortestToken && !beginsAsPath(word) && looksRandom(word) {
			f.add(at)
		}
	}
	for at := range words(f.text, "_-+") {
		if word := f.text[at.start:at.end]; len(word) >= shortestToken && (looksRandom(word) || hasLongMixedRun(word) || hasTokenPrefix(word)) {
			f.add(at)
		}
	}
}

func hasTokenPrefix(word string) bool {
	return slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}

// beginsAsPath reports whether a word begins with a plain folder, as /home/ does.
func beginsAsPath(word string) bool {
	rest, absolute := strings.CutPrefix(word, "/")
	after := strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz")
	return absolute && after != rest && strings.HasPrefix(after, "/")
}

type class int

const (
	other class = iota
	lowerCase
	upperCase
	digit
)

func classOf(c byte) class {
	switch {
	case 'a' <= c && c <= 'z':
		return lowerCase
	case 'A' <= c && c <= 'Z':
		return upperCase
	case '0' <= c && c <= '9':
		return digit
	}
	return other
}

// looksRandom counts changes between digits and the two cases, less those that
// begin a capitalised word. Random base64 changes at 43% of its characters, and
// CamelCase at about 15%.
func looksRandom(word string) bool {
	var seen [digit + 1]bool
	changes, before := 0, other
	for i := range len(word) {
		now := classOf(word[i])
		if now != before && now != other && before != other && (before != upperCase || now != lowerCase) {
			changes++
		}
		seen[now], before = true, now
	}
	return seen[lowerCase] && seen[upperCase] && 4*changes >= len(word)
}

// hasLongMixedRun finds hex and base32, which have one case: an unbroken run in
// which digits and letters alternate several times.
func hasLongMixedRun(word string) bool {
	const leastChanges = 3
	length, changes := 0, 0
	for i := range len(word) {
		now := classOf(word[i])
		if now == other {
			length, changes = 0, 0
			continue
		}
		if length++; length > 1 && (now == digit) != (classOf(word[i-1]) == digit) {
			changes++
		}
		if length >= shortestToken && changes >= leastChanges {
			return true
		}
	}
	return false
}
