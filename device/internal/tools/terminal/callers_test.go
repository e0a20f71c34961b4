//go:build unix

package terminal

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// refused makes a call that must do nothing, and whose error must say each part.
func (r *rig) refused(name, args string, code protocol.Code, parts ...string) {
	r.t.Helper()
	got := r.submit(name, args)()
	if got.Status != protocol.StatusFailed || got.Error.Code != code {
		r.t.Fatalf("%s %s: got %s, %v; want %s", name, args, got.Status, got.Error, code)
	}
	for _, part := range parts {
		if !strings.Contains(got.Error.Message, part) {
			r.t.Errorf("%q does not say %q", got.Error.Message, part)
		}
	}
}

// runsIn checks the folder, relative to the home, that a run with some fields goes to.
func (r *rig) runsIn(fields, folder string) (id string) {
	r.t.Helper()
	view := r.do("run", `{`+fields+`"command":"pwd"}`)
	if want := filepath.Join(r.home, folder) + "\n"; view.Output != want {
		r.t.Fatalf("run with %s was in %q, want %q", fields, view.Output, want)
	}
	return view.SessionID
}

// enter makes a folder and enters it, and returns the shell's session and process.
func (r *rig) enter(fields, folder string) (id string, pid int) {
	r.t.Helper()
	view := r.do("run", `{`+fields+`"command":"mkdir -p ~/`+folder+` && cd ~/`+folder+` && echo $$"}`)
	return view.SessionID, must(strconv.Atoi(strings.TrimSpace(view.Output)))
}

// kill does not wait, so the next call may arrive before the end is noticed.
func (r *rig) kill(pid int) {
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		r.t.Fatal(err)
	}
}

// awaitEnd waits for a session's end without telling any caller.
func (r *rig) awaitEnd(id string) {
	for {
		for _, session := range must(r.Listing()).Sessions {
			if session.ID == id && session.State == holder.StateExited {
				return
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (r *rig) listed() owner.Listing {
	return must(control.Decode[owner.Listing](r.submit("list", `{}`)().Result.Data))
}

func TestARunAfterTheShellWasKilledRunsNothingOnce(t *testing.T) {
	for name, fields := range map[string]func(id string) string{
		"own":        func(string) string { return `` },
		"profile":    func(string) string { return `"sessionId":"bash",` },
		"id":         func(id string) string { return `"sessionId":"` + id + `",` },
		"id as name": func(id string) string { return `"name":"` + id + `",` },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			id, pid := r.enter(``, "proj")
			r.kill(pid)
			r.refused("run", `{`+fields(id)+`"command":"touch ~/ran"}`, protocol.SessionExited, "killed by signal 9", r.home+"/proj", "variables")
			if next := r.runsIn(fields(id), "proj"); next == id || r.runsIn(fields(id), "proj") != next || r.runsIn(``, "proj") != next {
				t.Error("the new shell did not take the old one's place")
			}
			if _, err := os.Stat(filepath.Join(r.home, "ran")); err == nil {
				t.Error("the refused command ran")
			}
		})
	}
}

func TestCallsSentTogetherAreAllRefusedAfterAMove(t *testing.T) {
	t.Parallel()
	const shared = `"name":"shared",`
	for name, move := range map[string]func(r *rig, id string, pid int){
		"killed": func(r *rig, id string, pid int) {
			r.kill(pid)
			r.awaitEnd(id)
		},
		"nested shell killed": func(r *rig, _ string, _ int) {
			r.do("run", `{`+shared+`"command":"bash --norc"}`)
			_, inner := r.enter(shared, "inner")
			r.kill(inner)
			for must(r.Listing()).Sessions[0].Inside != "" {
				time.Sleep(5 * time.Millisecond)
			}
		},
		"moved by another caller": func(r *rig, _ string, _ int) {
			r.as("other").do("run", `{`+shared+`"command":"cd .."}`)
			r.as("")
		},
	} {
		for tell, args := range map[string]string{"run": `{` + shared + `"command":"touch ~/ran"}`, "read": `{"sessionId":"shared"}`, "list": `{}`} {
			t.Run(name+"/"+tell, func(t *testing.T) {
				t.Parallel()
				const delay = 100 * time.Millisecond
				r := startRig(t, holder.Options{MoveDelay: delay})
				id, pid := r.enter(shared, "proj")
				move(r, id, pid)
				// These have reached the device, but get their turn only after the news is out.
				sentAlong := []action.Plan{
					r.planned("run", `{`+shared+`"command":"touch ~/ran"}`, time.Minute),
					r.planned("input", `{"sessionId":"shared","data":"touch ~/ran\n"}`, time.Minute),
				}
				// A listing does not count as telling of a nested shell's end.
				sent, tells := time.Now(), tell != "list" || name != "nested shell killed"
				got := r.submit(tell, args)()
				if (got.Status == protocol.StatusFailed) != (tell == "run") || tells && time.Since(sent) < delay {
					t.Fatalf("the %s gave %s, %v after %v", tell, got.Status, got.Error, time.Since(sent))
				}
				for _, plan := range sentAlong {
					if refusal := wantNothingRan(t, plan); tell == "run" && refusal != got.Error.Message {
						t.Fatalf("got %v; want the refusal %v", refusal, got.Error)
					}
				}
				if view := r.do("run", `{`+shared+`"command":"test -e ~/ran || echo nothing ran"}`); view.Output != "nothing ran\n" {
					t.Errorf("the run after the refusals gave %+v", view)
				}
			})
		}
	}
}

// wantNothingRan starts a plan, which must end as the executor's status failed.
func wantNothingRan(t *testing.T, plan action.Plan) (message string) {
	t.Helper()
	wait, err := plan.Start(t.Context())
	failed := err != nil
	if !failed {
		_, err = wait(t.Context())
		failed = errors.As(err, new(action.NotStarted))
	}
	if !failed || !strings.Contains(err.Error(), "nothing ran") {
		t.Fatalf("%s gave %v, want a refusal", plan.Summary, err)
	}
	return protocol.AsError(err).Message
}

func TestAMoveOutlastsTheHolderThatToldOfIt(t *testing.T) {
	r := newRig(t)
	r.enter(``, "proj")
	r.restart()
	sentAlong := r.call("run", `{"command":"true"}`)
	r.do("read", `{"sessionId":"bash"}`)
	r.restart()
	wantNothingRan(t, must(r.Handlers()[sentAlong.Action](sentAlong)))
	r.runsIn(``, "proj")
}

func TestNewsIsHeldPastItsCallsDeadline(t *testing.T) {
	t.Parallel()
	r := startRig(t, holder.Options{})
	id, pid := r.enter(``, "proj")
	r.do("run", `{"name":"slow","command":"sleep 100","waitMs":0}`)
	r.kill(pid)
	r.awaitEnd(id)
	result := must(must(r.planned("read", `{"sessionId":"slow"}`, 0).Start(t.Context()))(t.Context()))
	if !strings.Contains(result.Content[0].Text, "opens a new shell") {
		t.Fatalf("the reply has no news: %s", result.Content[0].Text)
	}
	r.runsIn(``, "proj")
}

func TestAReplyThatReportsTheEndCountsAsTelling(t *testing.T) {
	r := newRig(t)
	for _, tell := range []func(id string){
		func(string) { r.do("read", `{"sessionId":"bash"}`) },
		func(string) { r.listed() },
		func(string) { r.refused("input", `{"sessionId":"bash","data":"x"}`, protocol.SessionExited, "/proj") },
	} {
		id, pid := r.enter(``, "proj")
		r.kill(pid)
		r.awaitEnd(id)
		tell(id)
		r.runsIn(``, "proj")
	}
	for _, end := range [][2]string{{"run", `{"command":"exit 137"}`}, {"close", `{"sessionId":"bash"}`}} {
		id := r.do(end[0], end[1]).SessionID
		for range 2 { // whoever ends a shell and then names it has made a mistake
			r.refused("run", `{"sessionId":"`+id+`","command":"true"}`, protocol.SessionExited, "without sessionId")
		}
		r.runsIn(``, "proj")
		r.refused("run", `{"sessionId":"`+id+`","command":"true"}`, protocol.SessionExited)
	}
}

func TestTheNewShellsFolder(t *testing.T) {
	r := newRig(t)
	r.enter(``, "proj/sub")
	r.do("run", `{"command":"cd .."}`)
	r.do("close", `{"sessionId":"bash"}`)
	r.runsIn(`"cwd":"sub",`, "proj/sub")
	r.do("close", `{"sessionId":"bash"}`)
	if err := os.RemoveAll(filepath.Join(r.home, "proj")); err != nil {
		t.Fatal(err)
	}
	r.refused("run", `{"command":"true"}`, protocol.SessionExited, "can no longer be entered", "starting folder")
	r.runsIn(``, "")
}

func TestEachCallerHasItsOwnShellAndNamesAreShared(t *testing.T) {
	r := newRig(t)
	first, _ := r.as("one").enter(``, "a")
	r.as("two").refused("read", `{"sessionId":"bash"}`, protocol.UnknownSession)
	r.enter(``, "b")
	r.as("one").runsIn(`"sessionId":"bash",`, "a")
	r.as("two").runsIn(`"name":"bash",`, "b")
	if listed := r.listed().Sessions; listed[0].ID != first || listed[0].Name != "" || !listed[0].OfOtherCaller || listed[1].Name != "bash" {
		t.Errorf("listed %+v", listed)
	}
	r.runsIn(`"sessionId":"`+first+`",`, "a")

	const task = `"name":"task",`
	r.as("one").enter(task, "a")
	r.as("two").runsIn(task, "a")
	r.as("one").runsIn(task, "a") // it was used, but not moved
	r.as("two").enter(task, "b")
	r.as("one").refused("run", `{`+task+`"command":"true"}`, protocol.SessionBusy, "moved", r.home+"/a", r.home+"/b")
	r.runsIn(task, "b")
	r.as("two").enter(task, "c")
	r.as("one").refused("input", `{"sessionId":"task","data":"rm x\n"}`, protocol.SessionBusy, "moved")

	r.as("two").do("close", `{"sessionId":"task"}`)
	r.do("forget", `{"sessionId":"task"}`)
	r.runsIn(task, "")
	r.as("one").refused("run", `{`+task+`"command":"true"}`, protocol.SessionExited, "Another caller")
	r.runsIn(task, "")
}

func TestCallsQueueBehindTheRunThatOpensACallersShell(t *testing.T) {
	r := newRig(t)
	ran := r.submit("run", `{"command":"read a; echo got $a","waitFor":"got.*\n"}`)
	r.do("input", `{"sessionId":"bash","data":"1\n","waitMs":0}`)
	if r.view(ran()); !strings.Contains(r.do("read", `{"sessionId":"bash","waitFor":"got.*\n"}`).Output, "got 1\n") {
		t.Error("the input was lost")
	}
}

func TestANewDefaultProfileIsAnnounced(t *testing.T) {
	r := newRig(t)
	r.enter(``, "proj")
	for _, profile := range [][2]string{{"other", ""}, {"bash", "proj"}} {
		r.settings.DefaultProfile = profile[0]
		r.configure()
		r.refused("run", `{"command":"true"}`, protocol.SessionExited, "default profile has changed")
		r.runsIn(``, profile[1])
	}
}

func TestCallersAreToldAfterARestart(t *testing.T) {
	r := newRig(t)
	id, _ := r.as("one").enter(``, "a")
	r.as("two").enter(`"name":"task","profile":"other",`, "b")
	r.do("run", `{"name":"task","command":"DB_PASSWORD=hunter22 true"}`)
	r.restart()
	r.restart()
	listed := r.as("three").listed().Sessions
	if len(listed) != 1 || !listed[0].Lost || listed[0].Name != "task" || listed[0].Cwd != r.home+"/b" || listed[0].Command != "DB_PASSWORD=[masked] true" {
		t.Errorf("listed %+v", listed)
	}
	for _, path := range must(filepath.Glob(filepath.Join(r.home, "shells", "*", "*"))) {
		if data := must(os.ReadFile(path)); !json.Valid(data) || strings.Contains(string(data), "hunter22") || must(os.Stat(path)).Mode().Perm() != 0o600 {
			t.Errorf("%s holds %s", path, data)
		}
	}
	r.runsIn(``, "")
	r.refused("run", `{"name":"task","command":"true"}`, protocol.SessionExited, "Holdfast stopped", "new other shell")
	r.runsIn(`"name":"task",`, "b")

	byID := `"sessionId":"` + id + `",`
	r.as("one").refused("run", `{`+byID+`"command":"true"}`, protocol.SessionExited, "Holdfast stopped", r.home+"/a")
	r.restart()
	if opened := r.runsIn(byID, "a"); r.runsIn(byID, "a") != opened {
		t.Error("the old id does not lead to the new shell")
	}
}

func TestDamagedRecordsAreDropped(t *testing.T) {
	r := newRig(t)
	for _, damage := range []string{"", "{", "null", `{"slot":"name x","callers":{"a":null}}`, "\x00\x00"} {
		r.enter(``, "a")
		r.stop()
		if err := os.WriteFile(must(filepath.Glob(filepath.Join(r.home, "shells", "*", "*")))[0], []byte(damage), 0o600); err != nil {
			t.Fatal(err)
		}
		r.boot()
		r.runsIn(``, "")
	}
}

func TestOnlyIdleOwnShellsMakeRoom(t *testing.T) {
	r := newRig(t)
	r.as("named").enter(`"name":"kept",`, "a")
	r.as("server").do("run", `{"command":"sleep 1000 &"}`)
	r.as("idle").enter(``, "b")
	r.as("busy").do("run", `{"command":"sleep 1000","waitMs":0}`)
	r.as("idle").refused("run", `{"command":"true"}`, protocol.SessionExited, "to make room", r.home+"/b")
	r.refused("run", `{"command":"true"}`, protocol.Capacity)
	r.as("server").do("run", `{"command":"kill %1; wait"}`)
	r.as("idle").runsIn(``, "b")
}

func TestAnUnusedOwnShellIsClosed(t *testing.T) {
	t.Parallel()
	r := startRig(t, holder.Options{IdleLimit: 300 * time.Millisecond})
	named, _ := r.enter(`"name":"kept",`, "a")
	server := r.as("server").do("run", `{"command":"sleep 1000 &"}`).SessionID
	id, _ := r.as("idle").enter(``, "b")
	r.awaitEnd(id)
	r.refused("run", `{"command":"true"}`, protocol.SessionExited, "without use")
	if r.runsIn(`"name":"kept",`, "a") != named || r.as("server").runsIn(``, "") != server {
		t.Error("a named shell, or one with a background job, was closed")
	}
}

// The default is more than the ended sessions that the manager keeps.
var conversations = flag.Int("conversations", 80, "how many callers TestManyConversationsInTurn plays")

func TestManyConversationsInTurn(t *testing.T) {
	r := newRig(t)
	r.as("first").enter(``, "a")
	for i := range *conversations {
		r.as(fmt.Sprint(i)).runsIn(``, "")
	}
	live := 0
	for _, session := range must(r.Listing()).Sessions {
		if session.State != holder.StateExited {
			live++
		}
	}
	if listed := r.listed().Sessions; live != r.settings.MaxSessions || len(listed) != live {
		t.Errorf("%d shells are left, and a caller is shown %d", live, len(listed))
	}
	r.as("first").refused("run", `{"command":"true"}`, protocol.SessionExited, "to make room")
	r.runsIn(``, "a")
}
