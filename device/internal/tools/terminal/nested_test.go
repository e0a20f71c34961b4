//go:build unix

package terminal

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// nest starts a shell inside the session "work", and returns its process.
func (r *rig) nest() int {
	r.t.Helper()
	r.do("run", `{"name":"work","command":"PS1='$ ' sh"}`)
	view := r.do("run", `{"name":"work","command":"cd / && echo $$"}`)
	if !strings.Contains(view.Inside, "@") || view.Cwd != "/" {
		r.t.Fatalf("got %+v", view)
	}
	return must(strconv.Atoi(strings.TrimSpace(view.Output)))
}

// awaitOuterShell waits until the session "work" is back at its own prompt, without telling any caller.
func (r *rig) awaitOuterShell() {
	for ; ; time.Sleep(5 * time.Millisecond) {
		for _, session := range must(r.Listing()).Sessions {
			if session.Name == "work" && session.Inside == "" && session.State == "idle" {
				return
			}
		}
	}
}

func TestEveryCallerIsToldOnceOfANestedShellsEnd(t *testing.T) {
	r := newRig(t)
	r.as("first").enter(`"name":"work",`, "outer")
	r.as("other").runsIn(`"name":"work",`, "outer")
	inner := r.as("first").nest()
	r.as("other").refused("run", `{"name":"work","command":"pwd"}`, protocol.SessionBusy, "has moved", "a shell inside")
	r.as("new").refused("run", `{"name":"work","command":"pwd"}`, protocol.SessionBusy, "has been left in a shell inside")
	inside := r.as("other").do("run", `{"name":"work","command":"true"}`).Inside

	facts := r.planned("run", `{"name":"work","command":"pwd"}`, time.Minute).Inspect().Facts
	if !slices.Contains(facts, owner.Fact{Name: "Inside", Value: inside, Observed: true}) {
		t.Errorf("an approval would show %+v", facts)
	}
	if text := r.submit("list", `{}`)().Result.Content[0].Text; !strings.Contains(text, "inside "+inside+", cwd /,") {
		t.Errorf("the list is %q", text)
	}

	r.kill(inner)
	r.awaitOuterShell()
	r.as("first").refused("run", `{"name":"work","command":"pwd"}`, protocol.SessionExited, "inside "+inside+" has ended", `last folder was "/"`, filepath.Join(r.home, "outer"))
	r.runsIn(`"name":"work",`, "outer")
	r.as("other").refused("input", `{"sessionId":"work","data":"pwd\n"}`, protocol.SessionExited, "has ended")
	r.as("other").runsIn(`"name":"work",`, "outer")

	// A reply that reports the end counts as telling.
	r.nest()
	if left := r.do("run", `{"name":"work","command":"exit"}`); left.Inside != "" || strings.Count(left.Hint, "has ended") != 1 {
		t.Errorf("exit gave %+v", left)
	}
	r.runsIn(`"name":"work",`, "outer")
}

func TestACommandThatLostItsShellIsNotSaidToHaveFinished(t *testing.T) {
	r := newRig(t)
	inner := r.nest()
	r.do("run", `{"name":"work","command":"echo started; sleep 1000","waitFor":"started\n"}`)
	r.kill(inner)
	r.awaitOuterShell()
	wantParts(t, r.text("run", `{"command":"true"}`), `"work" is no longer inside`, "!finished")
}

func TestANestedShellsFolderIsNotANewShells(t *testing.T) {
	r := newRig(t)
	id, outer := r.enter(`"name":"work",`, "outer")
	r.nest()
	r.kill(outer)
	r.awaitEnd(id)
	r.refused("run", `{"name":"work","command":"pwd"}`, protocol.SessionExited, filepath.Join(r.home, "outer"))
	r.runsIn(`"name":"work",`, "outer")
}
