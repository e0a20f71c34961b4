package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// A player does tasks as a careful model would that knows only one product's
// tools. It fails the run if it does not reach the right answer.
type player interface {
	// Each task's cost is that of the calls which the player makes through its meter.
	useSSH(w workshop)
	findError(w workshop)
	followBuild(w workshop)
	firstFailure(w workshop)
	useREPL(w workshop)
	fixTest(w workshop)
}

// task is one row of work.
type task struct {
	what   string
	play   func(player, workshop)
	target string
	met    func(cost) bool
}

var tasks = []task{
	{"Log in by ssh and run 20 commands, with exit codes", player.useSSH, "21 calls", func(c cost) bool { return c.calls == 21 }},
	{"Find the one error in a finished build", player.findError, "1 call, 1 KB", func(c cost) bool { return c.calls == 1 && c.bytes < 1000 }},
	{"Follow a noisy build: its polls, then its result", player.followBuild, "2.5 KB a poll", func(c cost) bool { return c.largest <= 2500 }},
	{"Learn which of three jobs failed first", player.firstFailure, "1 call", func(c cost) bool { return c.calls == 1 }},
	{"Five slow statements in a Python REPL", player.useREPL, "5 calls", func(c cost) bool { return c.calls == 5 }},
	{"Fix a failing test in a small repository", player.fixTest, "", func(cost) bool { return false }},
}

// cost counts calls, and the bytes of their replies' text.
type cost struct{ calls, bytes, largest int }

func (c cost) plus(other cost) cost {
	return cost{c.calls + other.calls, c.bytes + other.bytes, max(c.largest, other.largest)}
}

func (c cost) String() string {
	switch c.calls {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("1 call, %.1f KB", float64(c.bytes)/1000)
	}
	return fmt.Sprintf("%d calls, %.1f KB", c.calls, float64(c.bytes)/1000)
}

// meter is a client whose calls are counted, other than those that set a task up.
type meter struct {
	*bench
	client *rig.Client
	cost   cost
}

func (m *meter) setUp(tool string, args rig.Args) string {
	text, _ := m.call(m.client, tool, args)
	return text
}

func (m *meter) ask(tool string, args rig.Args) string {
	text := m.setUp(tool, args)
	m.count(text)
	return text
}

func (m *meter) count(text string) {
	if m.cost = m.cost.plus(cost{1, len(text), len(text)}); m.cost.calls > 2000 {
		m.Fatalf("the player is getting nowhere: %s", text)
	}
}

func (m *meter) expect(text, part string) {
	if !strings.Contains(text, part) {
		m.Fatalf("the reply lacks %q: %.2000s", part, text)
	}
}

// workshop has the programs and files that tasks work on.
type workshop struct {
	folder string
	python string
	// poll is one wait for the noisy build. It stands for 20 seconds of three minutes.
	poll time.Duration
	// slow is how long a statement or a job takes.
	slow time.Duration
}

const (
	buildError = "src/mod/widget.c:88:5: error: unknown type name 'widget_t'"
	buildLine  = "[%d] Building C object src/mod/CMakeFiles/widgets.dir/part_%[1]d.c.o\n"
)

func (b *bench) newWorkshop() workshop {
	w := workshop{folder: b.TempDir(), python: need.Program(b, "python3"), poll: 2 * b.burst, slow: 3 * b.burst / 2}
	var log strings.Builder
	lines := max(b.lines/40, 1000)
	for i := range lines {
		if fmt.Fprintf(&log, buildLine, i); i == 2*lines/3 {
			log.WriteString(buildError + "\n")
		}
	}
	for name, text := range map[string]string{
		"build.log":     log.String(),
		"noisy.sh":      fmt.Sprintf("for i in $(seq 35); do head -n 300 build.log; sleep %.3f; done; echo built\n", w.poll.Seconds()/4),
		"prices.py":     "def total(prices, discount):\n    return sum(prices) * (1 + discount)\n",
		"test_total.py": "import unittest\nfrom prices import total\n\n\nclass Total(unittest.TestCase):\n    def test_discount(self):\n        self.assertEqual(total([40, 60], 0.25), 75)\n",
	} {
		rig.Must(b, os.WriteFile(filepath.Join(w.folder, name), []byte(text), 0o600))
	}
	return w
}

// in makes a command run in the workshop's folder, for a product that has no cwd.
func (w workshop) in(command string) string { return "cd '" + w.folder + "' && " + command }

// jobs are three commands, of which the last to be named fails first.
func (w workshop) jobs() []string {
	return []string{"sleep 600", "sleep 600", fmt.Sprintf("sleep %.3f; echo lint failed; (exit 3)", 3*w.slow.Seconds())}
}

// statement is a slow line of Python, and what it prints.
func (w workshop) statement(n int) (line, answer string) {
	return fmt.Sprintf("import time; time.sleep(%.3f); print(%d * 1111)", w.slow.Seconds(), n+1), fmt.Sprint((n + 1) * 1111)
}

// fixTest runs the tests, looks, edits and runs them again.
func (w workshop) fixTest(m *meter, run func(command string) string) {
	test := w.python + " -B -m unittest"
	m.expect(run(test), "125.0 != 75")
	m.expect(run("cat prices.py test_total.py"), "1 + discount")
	run("sed -i 's/1 + discount/1 - discount/' prices.py")
	m.expect(run(test), "\nOK")
}

// costs plays every task, each with a server and a workshop of its own.
func (b *bench) costs(start func() (player, *meter)) []cost {
	var costs []cost
	for _, task := range tasks {
		player, meter := start()
		task.play(player, b.newWorkshop())
		costs = append(costs, meter.cost)
	}
	return costs
}

// work counts the calls and reply bytes that everyday tasks take.
func (b *bench) work() {
	ours := b.costs(func() (player, *meter) { return b.holdfastPlayer("") })
	earlier, peer := make([]cost, len(tasks)), make([]cost, len(tasks))
	if b.baseline != "" {
		earlier = b.costs(func() (player, *meter) { return b.holdfastPlayer(b.baseline) })
	}
	if b.peerFolder != "" {
		peer = b.costs(b.peerPlayer)
	}
	floor := func(c cost) string {
		if c.calls == 0 {
			return ""
		}
		return c.String() + " (baseline)"
	}
	var allOurs, allEarlier, allPeer cost
	for i, task := range tasks {
		b.report(row{what: task.what, floor: floor(earlier[i]), peer: peer[i].String(), ours: ours[i].String(), target: task.target, met: task.met(ours[i])})
		allOurs, allEarlier, allPeer = allOurs.plus(ours[i]), allEarlier.plus(earlier[i]), allPeer.plus(peer[i])
	}
	all := row{what: "All of these", floor: floor(allEarlier), ours: allOurs.String()}
	if b.peerFolder != "" {
		all.peer = allPeer.String() + " (without ssh)"
	}
	if b.baseline != "" {
		all.target, all.met = "½ the calls, ⅓ the bytes", 2*allOurs.calls <= allEarlier.calls && 3*allOurs.bytes <= allEarlier.bytes
	}
	b.report(all)
}

// grep searches a session's whole kept output, beside ripgrep on the same text in a file.
func (b *bench) grep() {
	var log strings.Builder
	for i := 0; log.Len() < min(4*b.lines, 8<<20-200<<10); i++ { // each line gains a carriage return
		fmt.Fprintf(&log, buildLine, i)
	}
	path := filepath.Join(b.TempDir(), "build.log")
	rig.Must(b, os.WriteFile(path, []byte(log.String()+buildError+"\n"), 0o600))
	client := b.startStdio(nil).Client
	b.run(client, rig.Args{"command": "cat '" + path + "'", "waitMs": 40000}, buildError)()
	for _, pattern := range []string{"error", `(?i)\b(error|warning|failed)\b`} {
		times := b.byTurns(max(b.calls/40, 1), func() time.Duration {
			return timed(func() { rig.Succeed(b, exec.Command(need.Program(b, "rg"), "--no-config", "-b", pattern, path)) })
		}, func() time.Duration {
			text, took := b.call(client, "terminal_read", rig.Args{"sessionId": "bash", "grep": pattern})
			if !strings.Contains(text, buildError) || strings.Contains(text, "omitted") {
				b.Fatalf("the search gave: %s", text)
			}
			return took
		})
		floor, ours := times[0].p50(), times[1].p50()
		b.report(row{
			what:  fmt.Sprintf("`grep` of %.1f MiB of output for `%s`", float64(log.Len())/(1<<20), strings.ReplaceAll(pattern, "|", "&#124;")),
			floor: span(floor) + " (ripgrep)", ours: against(ours, floor), target: "3×", met: ratio(ours, floor) <= 3,
		})
	}
}
