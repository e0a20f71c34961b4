//go:build unix

package sessions

import (
	"strings"
	"testing"
)

func TestFishGivesNoEarlierCommandsCode(t *testing.T) {
	t.Parallel()
	r := open(t, "fish", nil)
	for _, failure := range []string{"sh -c 'exit 3'", "false || exit 3; echo no"} {
		for _, keepsStatus := range []string{"set x 5", "set -gx X 5", "sleep 600 &"} {
			r.check(failure, "", 3)
			r.check(keepsStatus, "", 0)
		}
		r.check(failure, "", 3)
		r.check("echo $status", "3\n", 0)
		r.check(failure, "", 3)
		r.check("or echo failed", "failed\n", 0)
	}
}

func TestFishTakesALongCommandWithoutAPath(t *testing.T) {
	t.Parallel()
	r := open(t, "fish", nil)
	r.check("set PATH /nowhere", "", 0)
	r.check("string length "+strings.Repeat("x", 2000), "2000\n", 0)
	r.check("false || exit 3; echo no", "", 3)
}

func TestFishDoesNotRunInputThatACommandLeftUnread(t *testing.T) {
	t.Parallel()
	r := open(t, "fish", nil)
	r.shows(r.run(`sh -c 'printf "Name: "; read name'`), StateInput, "Name:")
	r.send("Ada\nset -g ran yes\n")
	r.until(StateIdle)
	r.check("set -q ran", "", 1)
}

func TestFishDoesNotRunASecretThatATypedCommandLeftUnread(t *testing.T) {
	t.Parallel()
	r := open(t, "fish", nil)
	r.sendFor("^Password:", "bash -c 'stty -echo; printf Password:; until read -t 0; do sleep 0.02; done; stty echo'\n")
	r.until(StateSecret)
	r.secret("set -g ran yes")
	if v := r.until(StateIdle); !strings.Contains(v.Hint, "never read the secret") {
		t.Errorf("got %+v", v)
	}
	r.check("set -q ran", "", 1)
}
