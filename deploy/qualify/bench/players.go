package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

// holdfastPlayer uses grep and sessionIds if the tool list offers them.
type holdfastPlayer struct {
	*meter
	tools string
}

// holdfastPlayer starts a server: this build, or else the given program.
func (b *bench) holdfastPlayer(program string) (player, *meter) {
	machine := b.machine(nil)
	if program != "" {
		machine.Program = []string{program}
	}
	m := &meter{bench: b, client: b.startLocal(machine.Command("mcp")).Client}
	list, err := m.client.Session.ListTools(b.Context(), nil)
	rig.Must(b, err)
	tools, err := protocol.Marshal(list)
	rig.Must(b, err)
	return holdfastPlayer{m, string(tools)}, m
}

func (p holdfastPlayer) offers(field string) bool { return strings.Contains(p.tools, `"`+field+`":`) }

// number returns the number that follows a word in a reply.
func (m *meter) number(text, word string) int {
	found := regexp.MustCompile(word + ` (\d+)`).FindStringSubmatch(text)
	if found == nil {
		m.Fatalf("the reply gives no %s: %.500s", word, text)
	}
	n, err := strconv.Atoi(found[1])
	rig.Must(m, err)
	return n
}

func inState(text, state string) bool {
	facts, _, _ := strings.Cut(text, "\n")
	return strings.Contains(facts, ": "+state+",")
}

func (p holdfastPlayer) findError(w workshop) {
	built := p.setUp("terminal_run", rig.Args{"name": "build", "cwd": w.folder, "command": "cat build.log; (exit 2)", "waitMs": 40000})
	if p.offers("grep") {
		p.expect(p.ask("terminal_read", rig.Args{"sessionId": "build", "grep": "(?i)error", "context": 2}), buildError)
		return
	}
	for cursor, page := p.number(built, "omitted"), ""; !strings.Contains(page, buildError); cursor = p.number(page, "cursor") {
		page = p.ask("terminal_read", rig.Args{"sessionId": "build", "cursor": cursor})
	}
}

func (p holdfastPlayer) followBuild(w workshop) {
	text := p.setUp("terminal_run", rig.Args{"name": "build", "cwd": w.folder, "command": "sh noisy.sh", "waitMs": 0})
	for inState(text, "running") {
		args := rig.Args{"sessionId": "build", "cursor": p.number(text, "cursor"), "waitMs": w.poll.Milliseconds()}
		// The last reply is the build's result, not a poll.
		polls := p.cost.largest
		if text = p.ask("terminal_read", args); !inState(text, "running") {
			p.cost.largest = polls
		}
	}
	p.expect(text, "built\n")
}

func (p holdfastPlayer) firstFailure(w workshop) {
	names := []string{"unit", "integration", "lint"}
	for i, command := range w.jobs() {
		p.setUp("terminal_run", rig.Args{"name": names[i], "command": command, "waitMs": 0})
	}
	if p.offers("sessionIds") {
		p.expect(p.ask("terminal_read", rig.Args{"sessionIds": names}), "lint failed")
		return
	}
	// Waiting on any one could miss the order in which the others end.
	for i := 0; ; i++ {
		if text := p.ask("terminal_read", rig.Args{"sessionId": names[i%len(names)], "waitMs": w.slow.Milliseconds() / 2}); inState(text, "idle") {
			p.expect(text, "lint failed")
			return
		}
	}
}

func (p holdfastPlayer) useREPL(w workshop) {
	p.setUp("terminal_run", rig.Args{"name": "repl", "command": "PYTHON_BASIC_REPL=1 " + w.python + " -q"})
	for n := range 5 {
		line, answer := w.statement(n)
		text := p.ask("terminal_input", rig.Args{"sessionId": "repl", "data": line + "\n", "waitMs": 20000})
		for inState(text, "running") {
			text = p.ask("terminal_read", rig.Args{"sessionId": "repl", "cursor": p.number(text, "cursor"), "waitMs": 20000})
		}
		p.expect(text, answer)
	}
}

func (p holdfastPlayer) fixTest(w workshop) {
	w.fixTest(p.meter, func(command string) string {
		return p.ask("terminal_run", rig.Args{"name": "fix", "cwd": w.folder, "command": command})
	})
}

// peerPlayer drives Desktop Commander. Its reads do not wait for an end, so the
// player sleeps between them, which costs no call.
type peerPlayer struct{ *meter }

func (b *bench) peerPlayer() (player, *meter) {
	m := &meter{bench: b, client: b.startPeer().Client}
	return peerPlayer{m}, m
}

const peerEnded = "Process completed with exit code"

func (p peerPlayer) start(command string, wait time.Duration) int {
	return p.number(p.setUp("start_process", rig.Args{"command": command, "timeout_ms": wait.Milliseconds()}), "PID")
}

func (p peerPlayer) tail(pid int) string {
	return p.ask("read_process_output", rig.Args{"pid": pid, "offset": -20})
}

func (p peerPlayer) findError(w workshop) {
	pid := p.start(w.in("cat build.log; exit 2"), 40*time.Second)
	for !strings.Contains(p.ask("read_process_output", rig.Args{"pid": pid}), buildError) {
	}
}

func (p peerPlayer) followBuild(w workshop) {
	pid := p.start(w.in("sh noisy.sh"), time.Millisecond)
	for text := ""; !strings.Contains(text, peerEnded); text = p.tail(pid) {
		time.Sleep(w.poll)
	}
}

func (p peerPlayer) firstFailure(w workshop) {
	var pids []int
	for _, command := range w.jobs() {
		pids = append(pids, p.start(command, time.Millisecond))
	}
	for strings.Contains(p.ask("list_sessions", rig.Args{}), fmt.Sprint("PID: ", pids[2])) {
		time.Sleep(w.slow)
	}
	p.expect(p.tail(pids[2]), "lint failed")
	for _, pid := range pids[:2] {
		p.setUp("force_terminate", rig.Args{"pid": pid})
	}
}

func (p peerPlayer) useREPL(w workshop) {
	pid := p.start(w.python+" -i -q", 20*time.Second)
	for n := range 5 {
		line, answer := w.statement(n)
		for text := p.ask("interact_with_process", rig.Args{"pid": pid, "input": line, "timeout_ms": 20000}); !strings.Contains(text, answer); {
			text = p.ask("read_process_output", rig.Args{"pid": pid, "timeout_ms": 20000})
		}
	}
	p.setUp("force_terminate", rig.Args{"pid": pid})
}

func (p peerPlayer) fixTest(w workshop) {
	w.fixTest(p.meter, func(command string) string {
		return p.ask("start_process", rig.Args{"command": w.in(command), "timeout_ms": 20000})
	})
}
