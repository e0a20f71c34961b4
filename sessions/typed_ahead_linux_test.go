package sessions

import (
	"strings"
	"testing"
)

func TestALineTypedAheadIsNotGivenTheRunningCommandsCode(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.view(r.Run(t.Context(), "echo waiting; until [ -e go ]; do sleep 0.05; done", Wait{Timeout: patience, For: "^waiting"}))
		op, err := r.StartInput(Input{Data: "false\n"}, Wait{Timeout: patience, UntilAsked: true})
		must(t, err)
		r.touch("go")
		if v := op.Wait(t.Context()); !strings.Contains(v.Hint, "the command that was already running") {
			t.Errorf("got %+v", v)
		}
	})
}
