package sessions

import (
	"slices"
	"strings"
)

// skippedEditor is git's editor. Git takes the text as it stands: a rebase goes
// on, and a commit with no message is refused. The command first erases git's
// hint that it waits for an editor.
const skippedEditor = `printf '\r\033[KHoldfast skipped the editor, so %s was not edited. ` +
	`To get one, set GIT_EDITOR for the command (for example to vi) and type into it.\n' >&2`

// terminalVariables keep programs from opening a pager or an editor unasked,
// and from writing to the user's history files.
func terminalVariables(unix bool) []string {
	env := []string{
		"TERM=xterm-256color",
		"GIT_PAGER=cat", "GH_PAGER=cat", "AWS_PAGER=", // git and gh take cat to mean none, also on Windows
		"GIT_EDITOR=" + skippedEditor,
		"LESSHISTFILE=-", "NODE_REPL_HISTORY=",
		"POWERSHELL_UPDATECHECK=Off",
	}
	if unix {
		return append(env, "PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "HISTFILE=", "PYTHON_HISTORY=/dev/null")
	}
	return append(env, "PYTHONIOENCODING=utf-8", "PYTHON_HISTORY=NUL")
}

// overrides returns the terminal's variables that the user's start-up files may
// not change, with the values in env, where a profile can have changed them. The
// hook has a HISTFILE of its own.
func overrides(unix bool, env []string) []string {
	var entries []string
	for _, entry := range terminalVariables(unix) {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains([]string{"TERM", "HISTFILE", "PYTHONIOENCODING"}, name) {
			entries = append(entries, name+"="+lookupVariable(env, name))
		}
	}
	return entries
}
