package audit

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const masked = "[masked]"

// A rule finds secrets by what stands before them. Its pattern is compiled and
// run only for text that holds one of its cues, which few commands do. The
// first group is kept, and the rest of the match is masked.
type rule struct {
	cues    []string
	pattern func() *regexp.Regexp
}

func newRule(pattern string, cues ...string) rule {
	return rule{cues, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

const (
	secretName = `(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|private|secret|account)[-_]?key|credentials?|cookie)`
	// literal is a quoted or bare value. One that begins with $, ` or ( is code,
	// which the log must show.
	literal = `(?:'[^']+'?|"(?:[^"$\x60\\]|\\.)(?:[^"\\]|\\.)*"?|[^\s'"$\x60(;&|<>=-][^\s'";&|<>]*)`
)

var nameCues = []string{"pass", "pwd", "secret", "token", "key", "credential", "cookie"}

var rules = []rule{
	newRule(`(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)[\w\s+/=:,\\-]*`, "private key"),
	newRule(`(?i)(\bbearer\s+|\bauthorization:\s*(?:basic|token|bot)\s+)[\w.~+/=-]+`, "bearer", "authorization"),
	newRule(`(://[^\s/:@]*:)[^\s/$][^\s/]*(@)`, "://"),
	newRule(`(?i)(`+secretName+`\\?["']?[ \t]*[=:][ \t]*)`+literal, nameCues...),
	newRule(`(?i)((?:^|\s)--?[\w-]*`+secretName+`[ \t]+)`+literal, nameCues...),
	newRule(`(\bcurl\b[^\n|;]*\s(?:-u|--user)[ =]?["']?[^\s:]*:)[^\s'"$]+`, "curl"),
	newRule(`(\bsshpass\s+-p\s*|\b(?:mysql\w*|mariadb)\b[^\n|;]*\s-p|\blogin\b[^\n|;]*\s-p\s+)`+literal, "sshpass", "mysql", "mariadb", "login"),
	newRule(`(?i)(\bConvertTo-SecureString\s+(?:-(?:String|AsPlainText|Force)\s+)*)`+literal, "convertto-securestring"),
}

// tokenPrefixes begin the tokens of well-known services.
var tokenPrefixes = []string{
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-", "sk_live_", "sk_test_", "rk_live_",
	"xoxb-", "xoxp-", "xoxa-", "xapp-", "AKIA", "ASIA", "AIza", "pypi-", "tskey-", "eyJ",
}

// Mask replaces what is shaped like a token, or is given as a password, with
// [masked]. It prefers hiding a long hash to showing a key.
func Mask(text string) string {
	lower := strings.ToLower(text)
	for _, rule := range rules {
		if slices.ContainsFunc(rule.cues, func(cue string) bool { return strings.Contains(lower, cue) }) {
			text = rule.pattern().ReplaceAllString(text, "${1}"+masked+"${2}")
		}
	}
	// Base64 has slashes, as paths do: a word is judged whole, then piece by piece.
	text = maskWords(text, "_-+/", func(word string) bool { return !beginsAsPath(word) && looksRandom(word) })
	return maskWords(text, "_-+", func(word string) bool {
		return looksRandom(word) || hasLongMixedRun(word) ||
			slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
	})
}

// beginsAsPath reports whether a word begins with a plain folder, as /home/ does.
func beginsAsPath(word string) bool {
	rest, absolute := strings.CutPrefix(word, "/")
	after := strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz")
	return absolute && after != rest && strings.HasPrefix(after, "/")
}

// shortestToken is the length from which a word is examined.
const shortestToken = 20

// maskWords masks the runs of letters, digits and joiners that are secret.
func maskWords(text, joiners string, secret func(string) bool) string {
	var out strings.Builder
	copied, start := 0, 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && (classOf(text[i]) != other || strings.IndexByte(joiners, text[i]) >= 0) {
			continue
		}
		if i-start >= shortestToken && secret(text[start:i]) {
			out.WriteString(text[copied:start])
			out.WriteString(masked)
			copied = i
		}
		start = i + 1
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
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
