package hook

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	// These two begin with plain text, which makes the search of a long command quick.
	setsNounset   = pattern(`set( +[-+\w]+)* +-([a-zA-Z]*u|[a-zA-Z]*o +nounset)`)
	needsVariable = pattern(`\$\{!?(\w+|[@*])(\[[^]\n]*\])?:?\?`)

	// preamble is the whole lines at the start that only set options and aliases.
	preamble     = pattern(`^([ \t]*(#.*|(set|shopt|alias) ([-+=\w ]|'[^'\n]*'|"[^"\\$\x60\n]*"|; *(set|shopt|alias) )*( #.*)?)?\n)*`)
	setsExtglob  = pattern(`shopt +-s[ \w]* extglob`)
	hereDocument = pattern(`(?:^|[^<])<<-? *(['"\\]?)([\w.-]+)`)
)

// JoinLines puts braces around the lines of a command that checks for unset
// variables. Such a check ends a script, but in an interactive bash it ends only
// its own line. The braces are parsed before any line in them runs, which is too
// early for a new alias or a pattern that needs extglob. So they begin after the
// lines that set those up, and are left out if extglob is set later.
func JoinLines(command string) string {
	if !strings.Contains(command, "\n") || !setsNounset().MatchString(command) && !needsVariable().MatchString(command) {
		return command
	}
	head := preamble().FindString(command)
	headCode, _ := withoutText(head)
	code, expanded := withoutText(command[len(head):])
	checks := setsNounset().MatchString(headCode+code) || needsVariable().MatchString(code+expanded)
	if !checks || strings.TrimSpace(code) == "" || setsExtglob().MatchString(code) {
		return command
	}
	// The empty line ends one that a last backslash continues.
	return head + "{ " + command[len(head):] + "\n\n}"
}

// withoutText takes the comment lines and here-documents out of a command, and also
// returns the here-documents that are expanded. A << with no last line to match it
// is taken for a shift or for part of a string.
func withoutText(command string) (code, expanded string) {
	lines, lastAt := strings.SplitAfter(command, "\n"), map[string]int{}
	if strings.Contains(command, "<<") {
		for i, line := range lines {
			lastAt[strings.TrimSpace(line)] = i
		}
	}
	var kept, bodies strings.Builder
	var open [][]string // for each here-document: its match, its quote and its last line
	for i, line := range lines {
		switch trimmed := strings.TrimSpace(line); {
		case len(open) > 0 && trimmed == open[0][2]:
			open = open[1:]
		case len(open) > 0 && open[0][1] == "":
			bodies.WriteString(line)
		case len(open) > 0, strings.HasPrefix(trimmed, "#"):
		default:
			kept.WriteString(line)
			if strings.Contains(line, "<<") {
				open = slices.DeleteFunc(hereDocument().FindAllStringSubmatch(line, -1), func(match []string) bool { return lastAt[match[2]] <= i })
			}
		}
	}
	return kept.String(), bodies.String()
}
