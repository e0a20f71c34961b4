//go:build unix

package terminal

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

func (r *rig) text(name, args string) string {
	r.t.Helper()
	got := r.submit(name, args)()
	r.view(got)
	return got.Result.Content[0].Text
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q of:\n%.1500s", part, text)
		}
	}
}

func TestGrepOfASessionAndOfAJob(t *testing.T) {
	r := newRig(t)
	wantParts(t, r.text("run", `{"job":"build","command":"seq 25000; echo x.c: error; seq 25000"}`), "with grep", "!error")
	for _, id := range []string{"bash", "job:build"} {
		view := r.do("read", `{"sessionId":"`+id+`","grep":"error","context":1}`)
		wantParts(t, view.Output, "-25000\n", ":x.c: error\n", "-1\n")
		cursor, _, _ := strings.Cut(strings.Split(view.Output, "\n")[1], ":")
		if page := r.do("read", `{"sessionId":"`+id+`","cursor":`+cursor+`,"maxBytes":11}`); page.Output != "x.c: error\n" || *view.Matches != 1 {
			t.Errorf("at the match in %s: %+v", id, page)
		}
		wantParts(t, r.text("read", `{"sessionId":"`+id+`","grep":"1"}`), "matches 31046, more")
		wantParts(t, r.text("read", `{"sessionId":"`+id+`","grep":"absent"}`), "matches 0", "!output:")
		r.refused("read", `{"sessionId":"`+id+`","grep":"("}`, protocol.InvalidArgument, "RE2")
	}
}

func TestReadWaitsForTheFirstOfSeveral(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"a", "b", "c"} {
		r.submit("run", fmt.Sprintf(`{"name":%[1]q,"job":%[1]q,"waitMs":0,"command":"until [ -e %[1]s ]; do sleep 0.02; done; . ./%[1]s"}`, name))
	}
	const names, jobs = `{"sessionIds":["a","b","c"]`, `{"sessionIds":["job:a","job:b","job:c"]`
	release := func(name, script string) {
		if err := os.WriteFile(r.home+"/next", []byte(script), 0o600); err != nil || os.Rename(r.home+"/next", r.home+"/"+name) != nil {
			t.Fatal("cannot write", name)
		}
	}
	wantParts(t, r.text("read", names+`,"waitMs":50}`), `"a": running`, `"b" is running; "c" is running`)
	byName, byJob := r.submit("read", names+`}`), r.submit("read", jobs+`}`)
	release("c", "echo broken; (exit 3)")
	for _, view := range []sessions.View{r.view(byName()), r.view(byJob())} {
		if view.Output != "broken\n" || *view.ExitCode != 3 {
			t.Errorf("got %+v", view)
		}
	}
	release("b", "read -p 'Sure? '")
	wantParts(t, r.text("read", `{"sessionIds":["job:a","job:b"]}`), `"b": input`, "Sure?")
	wantParts(t, r.text("read", jobs+`,"grep":"broke"}`), "session job:c: exited, exitCode 3", "0:broken", `"job:b" waits for typing; "job:a" is running`, "!others")

	r.refused("read", `{"sessionIds":["a","nobody"]}`, protocol.UnknownSession, "nobody")
	r.refused("read", `{"sessionIds":["job:none"]}`, protocol.UnknownSession, "none")
	r.do("run", `{"name":"c","job":"lint","command":"true"}`)
	r.refused("read", `{"sessionId":"lint"}`, protocol.UnknownSession, `"job:lint"`)
	wantParts(t, r.text("read", `{"sessionId":"c","sessionIds":["a"]}`), `"c": idle`)
	r.refused("read", names+`,"cursor":0}`, protocol.InvalidArgument, "cursor")
	r.refused("read", `{}`, protocol.InvalidArgument, "sessionId")
}

func TestRepliesTellOfTheCallersOtherSessionsOnce(t *testing.T) {
	r := newRig(t)
	r.do("run", `{"command":"mkfifo gate"}`)
	id := r.do("run", `{"name":"build","waitMs":0,"command":"read <gate; read -p 'Sure? '; (exit 2)"}`).SessionID
	wantParts(t, r.text("run", `{"command":"true"}`), "!others")
	r.as("stranger").do("run", `{"command":"echo >gate"}`)
	r.do("read", `{"sessionIds":["build"]}`)
	wantParts(t, r.as("").text("run", `{"command":"true"}`), "\nothers: session "+id+` "build" waits for typing`)
	wantParts(t, r.text("run", `{"command":"true"}`), "!others")
	r.as("stranger").do("input", `{"sessionId":"build","data":"y\n","waitMs":40000}`)
	r.as("").refused("read", `{"sessionId":"nobody"}`, protocol.UnknownSession, `"build" finished with exitCode 2`)

	id, pid := r.enter(`"name":"build",`, "proj")
	r.kill(pid)
	r.awaitEnd(id)
	wantParts(t, r.text("run", `{"command":"true"}`), `"build" was killed by signal 9`, r.home+"/proj")
	r.runsIn(`"name":"build",`, "proj")
}

func TestRepliesAreLean(t *testing.T) {
	r := newRig(t)
	id := r.do("open", `{"name":"work"}`).SessionID
	wantParts(t, r.text("run", `{"sessionId":"`+id+`","cwd":"/","command":"true"}`), `session "work": idle`, "!"+id, "!cwd")
	first := r.text("run", `{"name":"work","job":"noisy","command":"echo listening; seq 50000; sleep 1000","waitFor":"^50000\n"}`)
	wantParts(t, first, id, "cwd /", "and waitMs waits for more", "!match:")
	for r.do("read", `{"sessionId":"job:noisy","grep":"^50000$","waitMs":20}`).Output == "" { // the log follows the terminal
	}
	for _, args := range []string{`"sessionId":"work"`, `"sessionId":"job:noisy"`, `"sessionId":"job:noisy","cursor":0`} {
		poll := r.text("read", `{`+args+`,"waitMs":1}`)
		if wantParts(t, poll, "still running", "omitted", "\n50000\n", "!terminal_read"); len(poll) > 2500 {
			t.Errorf("a poll has %d bytes", len(poll))
		}
	}
	wantParts(t, r.as("new").text("read", `{"sessionId":"work","waitFor":"listen"}`), "and waitMs waits for more", "\nmatch: listening\n")
	listing := r.listed()
	if listing.User == "" || listing.Home != os.Getenv("HOME") || listing.Sessions[0].LastLine != "50000" {
		t.Errorf("listed %+v", listing)
	}
}
