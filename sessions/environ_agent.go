package sessions

import (
	"runtime"
	"strings"
)

const agentVariable = "SSH_AUTH_SOCK"

// agentAdvice says why a profile's shell has no SSH agent. It is empty if the
// shell is given one, or needs no variable to find it, as on Windows.
func (p Profile) agentAdvice() string {
	switch {
	case runtime.GOOS == "windows", p.WSL != nil, lookupVariable(p.variables(), agentVariable) != "":
		return ""
	case lookupVariable(userEnviron(), agentVariable) == "":
		return "Holdfast was started without " + agentVariable + ", so this shell was given no SSH agent. " +
			"If the key is in one, the user can set that variable in the shell's start-up file."
	}
	return "Holdfast withholds " + agentVariable + " from its shells. If the key is in the user's SSH agent, they can add " +
		`"passEnv": ["` + agentVariable + `"] to config.json, which applies to new sessions after a reload.`
}

// missesAgent reports whether a command has failed, or asks, as ssh, ssh-add and
// git do when a key is only in an agent that they cannot reach.
func missesAgent(view *View) bool {
	if view.State != StateSecret && (view.ExitCode == nil || *view.ExitCode == 0) {
		return false
	}
	tail := view.Output[max(0, len(view.Output)-2048):]
	for _, complaint := range []string{
		"Permission denied (publickey", "Enter passphrase for key", "'s password:",
		"Could not open a connection to your authentication agent", "Couldn't get agent socket",
	} {
		if strings.Contains(tail, complaint) {
			return true
		}
	}
	return false
}
