package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func (b *bench) start() {
	machine := b.machine(nil)
	times := b.byTurns(10, b.startUp(func() *exec.Cmd { return b.floorCommand() }), b.startUp(func() *exec.Cmd { return machine.Command("mcp") }))
	ours := times[1].p50()
	b.report(row{
		what: "Start to `tools/list`", floor: span(times[0].p50()) + " (empty server)",
		peer: b.withPeer(func() string { return span(b.byTurns(1, b.startUp(b.peerCommands()))[0].p50()) }),
		ours: span(ours), target: "35 ms", met: ours <= 35*time.Millisecond,
	})
}

func (b *bench) startUp(command func() *exec.Cmd) step {
	return func() time.Duration {
		cmd := command()
		var server local
		took := timed(func() {
			server = b.startLocal(cmd)
			b.listTools(server.Client)
		})
		server.Session.Close()
		return took
	}
}

// listTools returns the size of a tool list, which must not be empty.
func (b *bench) listTools(client *rig.Client) int {
	names, size := client.Tools()
	if names == "" {
		b.Fatal("the server lists no tools")
	}
	return size
}

// atRest lists a server's tools, as every client does, and reads its memory a moment later.
func (b *bench) atRest(server local) mebibytes {
	b.listTools(server.Client)
	time.Sleep(b.rest)
	return b.resident(server.pid)
}

func (b *bench) idle() {
	server := b.startStdio(nil)
	empty := b.atRest(server)
	private := b.memory(server.pid, "RssAnon")
	b.report(row{
		what: "Idle memory, `holdfast mcp`", floor: b.atRest(b.startLocal(b.floorCommand())).String() + " (empty server)",
		peer: b.withPeer(func() string { return b.atRest(b.startPeer()).String() }),
		ours: fmt.Sprintf("%s, of which %s is private", empty, private), target: "20 MiB", met: empty <= 20,
	})

	through := b.startRemote(rig.StartRelay(b), nil)
	time.Sleep(b.rest)
	linked := b.resident(through.device.PID())
	b.report(row{what: "Idle memory, `holdfast device`", ours: linked.String(), target: "20 MiB", met: linked <= 20})
	b.echoHi(through.Client)()
	time.Sleep(b.rest)
	both := b.residentWithHelpers(through.device.PID())
	// Both run one executable, whose pages are in memory once and in the figure of each.
	twice := min(b.memory(through.device.PID(), "RssFile"), b.memory(b.holder(through), "RssFile"))
	b.report(row{
		what: "The same with its holder and one idle session",
		ours: fmt.Sprintf("%s; about %s with their executable counted once", both, both-twice), target: "40 MiB", met: both <= 40,
	})

	for i := range b.sessions {
		b.run(server.Client, rig.Args{"name": fmt.Sprint("idle-", i), "command": "echo hi"}, "hi")()
	}
	each := (b.atRest(server) - empty + b.guards(server.pid)) / mebibytes(b.sessions)
	b.report(row{what: "More for each idle session", ours: fmt.Sprintf("%.2f MiB", float64(each)), target: "2 MiB", met: each <= 2})
}

// guards is the memory of the sh that stands by each of a server's sessions, to
// end it should the server be killed. They share the pages of their executable.
func (b *bench) guards(server int) (total mebibytes) {
	found := 0
	for _, pid := range b.children(server) {
		if strings.Contains(procFile(b, fmt.Sprint(pid, "/cmdline")), "holdfast-guard") {
			total += b.memory(pid, "RssAnon")
			found++
		}
	}
	if found != b.sessions {
		b.Fatalf("%d sessions have %d guards", b.sessions, found)
	}
	return total
}

func (b *bench) tools() {
	kilobytes := func(client *rig.Client) float64 { return float64(b.listTools(client)) / 1000 }
	stdio, relay := kilobytes(b.startStdio(nil).Client), kilobytes(b.startRemote(rig.StartRelay(b), nil).Client)
	b.report(row{
		what: "Tool list", peer: b.withPeer(func() string { return fmt.Sprintf("%.1f KB", kilobytes(b.startPeer().Client)) }),
		ours: fmt.Sprintf("%.1f KB on stdio, %.1f KB on the relay", stdio, relay), target: "10 KB", met: max(stdio, relay) <= 10,
	})
}
