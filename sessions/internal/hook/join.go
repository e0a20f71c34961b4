package hook

import (
	"regexp"
	"strings"
	"sync"
)

// Each begins with plain text, which makes the search of a long command quick.
var (
	setsNounset   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`set( +[-+\w]+)* +-([a-zA-Z]*u|[a-zA-Z]*o +nounset)`) })
	needsVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+:?\?`) })
)

// JoinLines puts braces around the lines of a command that checks for unset
// variables. Such a check ends a script, but in an interactive bash it ends only
// its own line. The braces are parsed before any line runs, which would be too
// early for a pattern that needs extglob.
func JoinLines(command string) string {
	if !strings.Contains(command, "\n") || strings.Contains(command, "extglob") ||
		!setsNounset().MatchString(command) && !needsVariable().MatchString(command) {
		return command
	}
	// The empty line ends one that a last backslash continues.
	return "{ " + command + "\n\n}"
}
