package hook

import (
	"fmt"
	"regexp"
	"strings"
)

// While the user's start-up files run, these variables keep tmux, screen and
// zellij from their servers, however they are called. Every value starts with
// nowhere, by which the hooks know to unset it afterwards.
const nowhere = "/dev/null"

var (
	// NoMultiplexer makes each of them fail.
	NoMultiplexer = []string{"TMUX_TMPDIR=" + nowhere, "SCREENDIR=" + nowhere + "/holdfast", "ZELLIJ_SOCKET_DIR=" + nowhere + "/holdfast"}
	// InMultiplexer makes the files believe that they run inside one already.
	InMultiplexer = []string{"TMUX=" + nowhere + "/holdfast,0,0", "STY=" + nowhere + "/holdfast", "ZELLIJ=" + nowhere + "/holdfast"}
	// MultiplexerFailed matches what they print when they fail so.
	MultiplexerFailed = regexp.MustCompile(nowhere + `/(tmux-|holdfast)`)
)

// unguard returns the code that unsets those variables, unless the files changed them.
func unguard(fish bool) string {
	form := "case ${%[1]s-} in %[2]s*) unset %[1]s ;; esac\n"
	if fish {
		form = "string match -q '%[2]s*' -- \"$%[1]s\"; and set -e %[1]s\n"
	}
	var b strings.Builder
	for _, entries := range [][]string{NoMultiplexer, InMultiplexer} {
		for _, entry := range entries {
			name, _, _ := strings.Cut(entry, "=")
			fmt.Fprintf(&b, form, name, nowhere)
		}
	}
	return b.String()
}

func exportAll(entries []string) (code string) {
	for _, entry := range entries {
		code += "export " + quote(entry) + "\n"
	}
	return code
}
