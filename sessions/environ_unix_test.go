//go:build unix

package sessions

import (
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestEveryShellKnowsItsSession(t *testing.T) {
	t.Setenv(sessionVariable, "outer")
	r := open(t, "bash", map[string]string{".bashrc": "early=$HOLDFAST_SESSION"})
	r.check(`echo $early; printenv HOLDFAST_SESSION`, r.ID()+"\n"+r.ID()+"\n", 0)
}

func TestAFailureForWantOfTheSSHAgentIsExplained(t *testing.T) {
	need.Program(t, "ssh-add")
	for socket, want := range map[string]string{"/run/agent": `"passEnv": ["SSH_AUTH_SOCK"]`, "": "started without SSH_AUTH_SOCK"} {
		t.Setenv(agentVariable, socket)
		r := open(t, "bash", nil)
		if v := r.run("ssh-add -l"); !strings.Contains(v.Hint, want) {
			t.Errorf("got %+v, want a hint with %s", v, want)
		}
		if v := r.run("echo 'git@host: Permission denied (publickey).'"); v.Hint != "" {
			t.Errorf("a success has the hint %q", v.Hint)
		}
	}
	t.Setenv(agentVariable, "/run/agent")
	if advice := (Profile{PassEnv: []string{agentVariable}}).agentAdvice(); advice != "" {
		t.Errorf("with the agent passed on, the advice is %q", advice)
	}
}
