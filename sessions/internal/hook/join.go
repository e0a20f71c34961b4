package hook

import (
	"regexp"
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
	preamble     = pattern(`^([ \t]*(#.*|(set|shopt|alias) ([-+=\w ]|'[^'\n]*'|"[^"\\$\x60\n]*"|; *(set|shopt|alias) )*)?\n)*`)
	hereDocument = pattern(`(?:^|[^<])<<-? *(['"\\]?)([A-Za-z_]\w*)`)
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
	headCode, _, _ := withoutText(head)
	code, expanded, whole := withoutText(command[len(head):])
	checks := setsNounset().MatchString(headCode+code) || needsVariable().MatchString(code+expanded)
	if !checks || !whole || strings.TrimSpace(code) == "" || strings.Contains(code, "extglob") {
		return command
	}
	// The empty line ends one that a last backslash continues.
	return head + "{ " + command[len(head):] + "\n\n}"
}

// withoutText takes the comment lines and here-documents out of a command. It also
// returns the here-documents that are expanded, and whether each had its last line.
func withoutText(command string) (code, expanded string, whole bool) {
	var kept, bodies strings.Builder
	var open [][]string // for each here-document, its quote and its last line
	for line := range strings.Lines(command) {
		switch trimmed := strings.TrimSpace(line); {
		case len(open) > 0 && trimmed == open[0][2]:
			open = open[1:]
		case len(open) > 0 && open[0][1] == "":
			bodies.WriteString(line)
		case len(open) > 0, strings.HasPrefix(trimmed, "#"):
		default:
			kept.WriteString(line)
			if strings.Contains(line, "<<") && !strings.Contains(line, "((") { // where it is a shift
				open = hereDocument().FindAllStringSubmatch(line, -1)
			}
		}
	}
	return kept.String(), bodies.String(), len(open) == 0
}
