//go:build unix

package terminal

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

var seeds = flag.Uint64("seeds", 2, "how many random histories TestNoCallerIsMovedSilently plays")

// belief is what a caller would take to be true of a shell, from its replies alone.
type belief struct {
	id, folder string
	// pid is that of the shell in which its last command ran. It is 0 once a
	// reply has said that the next one goes to another shell.
	pid int
}

// history plays several callers against shells that are killed, exited, closed,
// reaped and lost at random.
type history struct {
	*rig
	random  *rand.Rand
	beliefs map[[2]string]*belief // by caller and name
	live    map[int]string        // session ids by process
	counts  map[string]int
}

func TestNoCallerIsMovedSilently(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := history{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 0)), beliefs: map[[2]string]*belief{}, live: map[int]string{}, counts: map[string]int{}}
			h.settings.MaxSessions = 4 // for four own shells and two named ones
			h.configure()
			for range 150 {
				h.step()
			}
			if h.counts["ran"] < 40 || h.counts["refused"] < 10 {
				t.Errorf("the history tried too little: %v", h.counts)
			}
		})
	}
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func (h *history) step() {
	caller, name := pick(h.random, "a", "b", "c", "d"), pick(h.random, "", "", "x", "y")
	key := [2]string{caller, name}
	h.as(caller)
	known := h.beliefs[key]
	switch roll := h.random.IntN(40); {
	case roll == 0:
		h.t.Log("restart")
		h.restart()
	case roll < 5 && known != nil:
		for _, session := range must(h.Listing()).Sessions {
			if session.ID == h.live[known.pid] && session.State == string(sessions.StateIdle) {
				h.t.Log("kill", session.ID)
				delete(h.live, known.pid)
				if h.kill(known.pid); roll%2 == 0 || name != "" {
					h.awaitEnd(session.ID)
				} else {
					h.run(key, "true") // before the end is noticed
				}
			}
		}
	case roll < 7 && known != nil:
		got := h.submit("close", `{"sessionId":"`+known.id+`"}`)()
		defer h.hearOthers(caller, got)
		if h.t.Log(key, "close", known.id, got.Error); got.Error == nil {
			h.hear(key, got)
		}
	case roll < 9:
		h.run(key, "exit")
	case roll < 22:
		folder := pick(h.random, "one", "two", "three")
		h.run(key, "mkdir -p ~/"+folder+"; cd ~/"+folder)
	default:
		h.run(key, "true")
	}
}

// run checks, by what the command itself wrote, where it ran and whether it did.
func (h *history) run(key [2]string, command string) {
	trace := filepath.Join(h.home, "trace")
	_ = os.Remove(trace)
	known, fields := h.beliefs[key], `"name":"`+key[1]+`",`
	if known != nil && h.random.IntN(3) == 0 {
		fields = `"sessionId":"` + known.id + `",`
	}
	if command != "exit" {
		command = "echo $$ $PWD >~/trace; " + command
	}
	got := h.submit("run", `{`+fields+`"command":"`+command+`"}`)()
	defer h.hearOthers(key[0], got)
	written, _ := os.ReadFile(trace)
	h.t.Log(key, fields, command, "wrote", string(written), got.Error)
	if got.Error != nil {
		if h.counts["refused"]++; len(written) > 0 || got.Status != protocol.StatusFailed {
			h.t.Fatalf("a command that was refused ran, or may have: %+v", got)
		}
		h.hearRefusal(key, got.Error)
		return
	}
	view := h.hear(key, got)
	if command == "exit" {
		return
	}
	h.counts["ran"]++
	process, folder, _ := strings.Cut(strings.TrimSpace(string(written)), " ")
	pid := must(strconv.Atoi(process))
	switch {
	case known == nil && key[1] == "" && (folder != h.home || h.live[pid] != ""):
		h.t.Fatalf("a caller's first command ran in %s, or in another's shell", folder)
	case known != nil && (folder != known.folder || known.pid != 0 && pid != known.pid):
		h.t.Fatalf("the command ran in %s, process %d, but its caller expected %+v", folder, pid, *known)
	}
	h.beliefs[key].pid, h.live[pid] = pid, view.SessionID
}

func (h *history) hear(key [2]string, got protocol.Outcome) sessions.View {
	view := h.view(got)
	if view.Cwd != "" {
		h.beliefs[key] = &belief{id: view.SessionID, folder: view.Cwd}
	}
	return view
}

var lastQuoted = regexp.MustCompile(`"(/[^"]*)"[^"]*$`)

func (h *history) hearRefusal(key [2]string, refusal *protocol.Error) {
	message, _, _ := strings.Cut(refusal.Message, "\nothers: ")
	match := lastQuoted.FindStringSubmatch(message)
	if match == nil {
		return // it says nothing of where the next command goes
	}
	if h.beliefs[key] == nil {
		h.beliefs[key] = &belief{id: "unknown"}
	}
	if h.beliefs[key].folder = match[1]; refusal.Code == protocol.SessionExited {
		h.beliefs[key].pid = 0
	}
}

var endOfOther = regexp.MustCompile(`session \w+ "(\w+)" [^"]*opens a new shell in "([^"]*)"`)

// hearOthers takes in what a reply says of the caller's other shells.
func (h *history) hearOthers(caller string, got protocol.Outcome) {
	text := fmt.Sprint(got.Error)
	if got.Result != nil {
		text = got.Result.Content[0].Text
	}
	for _, match := range endOfOther.FindAllStringSubmatch(text, -1) {
		if known := h.beliefs[[2]string{caller, strings.TrimPrefix(match[1], "bash")}]; known != nil {
			known.folder, known.pid = match[2], 0
		}
	}
}
