//go:build unix

package terminal

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

func TestEveryAction(t *testing.T) {
	r := newRig(t)
	<-r.changes
	id := r.do("open", `{"name":"work","cols":90,"rows":20}`).SessionID
	<-r.changes
	if names := r.Names(); len(names) != 2 || !slices.Contains(names, id) || !slices.Contains(names, "work") {
		t.Errorf("names: %q", names)
	}
	ran := r.submit("run", `{"sessionId":"work","cwd":"/","command":"x=kept; stty size; (exit 3)"}`)()
	want := fmt.Sprintf("session %s \"work\": idle, exitCode 3, cursor %d\noutput:\n20 90\n", id, r.view(ran).Cursor)
	if text := ran.Result.Content[0].Text; text != want || ran.Result.Brief != "exit 3" {
		t.Errorf("run gave %q, %q\nwant %q", text, ran.Result.Brief, want)
	}
	r.do("resize", `{"sessionId":"work","cols":70,"rows":10}`)
	r.do("input", `{"sessionId":"work","data":"echo $x $(stty size)","keys":["enter"],"waitFor":"kept 10 70"}`)
	if view := r.do("read", `{"sessionId":"`+id+`","waitMs":30000}`); view.Output != "kept 10 70\n" {
		t.Errorf("read: %+v", view)
	}

	list := r.submit("list", `{}`)().Result
	listing := must(control.Decode[owner.Listing](list.Data))
	if len(listing.Sessions) != 1 || listing.Sessions[0].ID != id || listing.DefaultProfile != "bash" || len(listing.Profiles) != 3 ||
		!strings.Contains(list.Content[0].Text, "session "+id+` "work" (bash): idle, exitCode 0, cwd /`) {
		t.Errorf("list: %s\n%s", list.Data, list.Content[0].Text)
	}
	for range 2 {
		if view := r.do("close", `{"sessionId":"work"}`); view.State != sessions.StateExited {
			t.Errorf("close: %+v", view)
		}
	}
	r.do("forget", `{"sessionId":"work"}`)
	<-r.changes
	if data := string(r.submit("list", `{}`)().Result.Data); !strings.Contains(data, `"sessions":[]`) || len(r.Names()) > 0 {
		t.Errorf("after forget: %s", data)
	}
}

func TestRefusalsHaveTheirCodes(t *testing.T) {
	r := newRig(t)
	r.do("run", `{"name":"gone","command":"exit"}`)
	r.do("close", `{"sessionId":"gone"}`)
	r.do("run", `{"command":"sleep 1000 # the input action","waitMs":0}`)
	r.do("open", `{}`)
	r.do("open", `{"name":"idle"}`)
	for _, c := range []struct {
		name, args string
		code       protocol.Code
		says       string
	}{
		{"run", `{"command":"true"}`, protocol.SessionBusy, `# the input action"; nothing was typed. Wait with terminal_read, press ctrl-c with terminal_input`},
		{"run", `{"command":"true","profile":"fish"}`, protocol.UnknownProfile, "bash, other"},
		{"run", `{"command":"true","sessionId":"idle","profile":"other"}`, protocol.InvalidArgument, "is a bash shell"},
		{"run", `{"command":"true","name":"idle","profile":"other"}`, protocol.InvalidArgument, "is a bash shell"},
		{"run", `{"command":"true","name":"idle","waitFor":"("}`, protocol.InvalidArgument, "waitFor"},
		{"open", `{}`, protocol.Capacity, "3 sessions"},
		{"input", `{"sessionId":"gone","data":"x"}`, protocol.SessionExited, "can still be read"},
		{"read", `{"sessionId":"nobody"}`, protocol.UnknownSession, "terminal_list"},
		{"forget", `{"sessionId":"idle"}`, protocol.SessionBusy, "close it"},
	} {
		got := r.submit(c.name, c.args)()
		if got.Status != protocol.StatusFailed || got.Error.Code != c.code || !strings.Contains(got.Error.Message, c.says) {
			t.Errorf("%s %s: %s, %v", c.name, c.args, got.Status, got.Error)
		}
	}
}

func TestCallsQueueBehindTheOneThatOpens(t *testing.T) {
	r := newRig(t)
	calls := []func() protocol.Outcome{
		r.submit("open", `{"name":"new","profile":"other"}`),
		r.submit("run", `{"name":"new","command":"read a; read b; echo got $a$b","waitFor":"got.*\n"}`),
		r.submit("input", `{"sessionId":"new","data":"1\n","waitMs":0}`),
		r.submit("input", `{"sessionId":"new","data":"2\n","waitMs":0}`),
	}
	for _, call := range calls {
		r.view(call())
	}
	if view := r.do("read", `{"sessionId":"new","waitFor":"got.*\n"}`); !strings.Contains(view.Output, "got 12\n") {
		t.Errorf("got %+v", view)
	}
}

func TestOneSessionHasOneLane(t *testing.T) {
	r := newRig(t)
	first := r.planned("run", `{"command":"true"}`, time.Minute)
	id := r.finish(first).SessionID
	closing := r.planned("close", `{"sessionId":"bash"}`, time.Minute)
	for _, args := range []string{`{"sessionId":"` + id + `"`, `{"sessionId":"bash"`, `{"name":"` + id + `"`, `{"profile":"bash"`} {
		if plan := r.planned("run", args+`,"command":"true"}`, time.Minute); plan.Lane != first.Lane || plan.Session != "bash" || plan.Profile != "bash" {
			t.Errorf("%s: lane %q, session %q, profile %q", args, plan.Lane, plan.Session, plan.Profile)
		}
	}
	if other := r.planned("run", `{"profile":"other","command":"true"}`, time.Minute); first.Lane == "" || closing.Lane != first.Lane || other.Lane == first.Lane {
		t.Errorf("lanes: %q, %q, %q", first.Lane, closing.Lane, other.Lane)
	}
}

func TestShellThatIsNeverReady(t *testing.T) {
	r := newRig(t)
	// The deadline is to end the wait. It bounds the start too, so a slow start gets a later one.
	var wait action.Wait
	for timeout := 250 * time.Millisecond; wait == nil; timeout *= 2 {
		var err error
		wait, err = r.planned("run", `{"profile":"stuck","command":"true","waitMs":9000000000000000}`, timeout).Start(t.Context())
		if err != nil && timeout > time.Minute {
			t.Fatal(err)
		}
	}
	view := r.view(protocol.Outcome{Result: must(wait(t.Context()))})
	if view.State != sessions.StateRunning || !strings.Contains(view.Hint, "still starting") {
		t.Errorf("at the deadline: %+v", view)
	}
	opened := r.submit("open", `{"profile":"stuck","name":"second"}`)
	if closed := r.do("close", `{"sessionId":"second"}`); closed.State != sessions.StateExited || r.view(opened()).State != sessions.StateExited {
		t.Errorf("close: %+v", closed)
	}
}

func TestOnlyStoppingIsUrgent(t *testing.T) {
	r := newRig(t)
	for args, want := range map[string]bool{
		`"keys":["ctrl-c"]`: true, `"keys":["Ctrl+C","^C"]`: true, `"data":"\u0003"`: true,
		`"keys":["ctrl-c","enter"]`: false, `"data":"\u0003rm x\n\u0003"`: false, `"data":"y","keys":["ctrl-c"]`: false,
		`"data":"\u0003","keys":["up"]`: false, `"keys":["ctrl-d"]`: false, `"data":""`: false,
	} {
		if got := r.planned("input", `{"sessionId":"s",`+args+`}`, time.Minute).Urgent; got != want {
			t.Errorf("%s: urgent is %v", args, got)
		}
	}
	if !r.planned("close", `{"sessionId":"s"}`, time.Minute).Urgent {
		t.Error("close is not urgent")
	}
}

func TestAuditHasCommandsAndNoAnswers(t *testing.T) {
	r := newRig(t)
	r.do("open", `{"name":"s"}`)
	const answer = `{"sessionId":"s","data":"hunter2\n"}`
	command := r.planned("input", `{"sessionId":"s","data":"read -p 'Name: '","keys":["enter"],"waitFor":"Name: $"}`, time.Minute)
	queued := r.planned("input", answer, time.Minute)
	first := command.Inspect().Audit
	r.finish(command)
	second := queued.Audit + queued.Inspect().Audit
	r.finish(queued)
	if first != "read -p 'Name: '" || command.Summary != `"read -p 'Name: '" <enter>` || second != "" {
		t.Errorf("audit %q then %q; summary %s", first, second, command.Summary)
	}
	r.do("read", `{"sessionId":"s","waitMs":30000}`)
	run := r.planned("run", `{"name":"s","cwd":"/","command":"read","waitMs":0}`, time.Minute)
	r.finish(run)
	if typed := r.planned("input", answer, time.Minute); run.Audit != "read" || run.Entered != "/" || typed.Audit+typed.Inspect().Audit != "" || typed.Summary != `"hunter2\n"` {
		t.Errorf("audit %q then %q; summary %s", run.Audit, typed.Audit, typed.Summary)
	}
}

func TestHeldPlans(t *testing.T) {
	r := newRig(t)
	hold := func() func() bool {
		plan := r.planned("run", `{"name":"s","command":"true"}`, time.Minute)
		before := plan.Inspect().Version
		return func() bool { return plan.Inspect().Version == before }
	}
	for _, c := range []struct {
		name, args string
		unchanged  bool
	}{
		{"open", `{"name":"s"}`, false},
		{"read", `{"sessionId":"s"}`, true},
		{"run", `{"name":"elsewhere","command":"true"}`, true},
		{"input", `{"sessionId":"s","data":"x","waitMs":0}`, false},
		{"close", `{"sessionId":"s"}`, false},
	} {
		unchanged := hold()
		if r.do(c.name, c.args); unchanged() != c.unchanged {
			t.Errorf("after %s %s: unchanged is %v", c.name, c.args, !c.unchanged)
		}
	}

	// Policy goes by the planned profile, so no other shell may get the command.
	plan := r.planned("run", `{"name":"taken","command":"true"}`, time.Minute)
	r.do("open", `{"name":"taken","profile":"other"}`)
	_, err := plan.Start(t.Context())
	wantCode(t, err, protocol.SessionBusy)
}

func TestHintsNameTheCallersTools(t *testing.T) {
	r := newRig(t)
	local := r.do("run", `{"command":"read -p 'Name: '"}`).Hint
	if !strings.Contains(local, "terminal_input") || strings.Contains(local, "terminal_submit") {
		t.Errorf("local: %s", local)
	}
	r.caller = protocol.Caller{Grant: "far", Remote: true}
	remote := r.do("run", `{"name":"far","command":"read -p 'Name: '"}`).Hint
	if !strings.Contains(remote, "terminal_submit") || !strings.Contains(remote, "terminal_read") || strings.Contains(remote, "terminal_input") {
		t.Errorf("remote: %s", remote)
	}
}
