package main

import (
	"fmt"
	"os"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// forget fills sessions with output, forgets them, and reads what stays resident.
func (b *bench) forget() {
	count := 2 * b.sessions
	fill := fmt.Sprintf("yes 'a line of output' | head -n %d; echo filled", b.lines/4)
	measure := func(where string, client *rig.Client, pid int) {
		b.listTools(client)
		time.Sleep(b.rest)
		idle := b.residentWithHelpers(pid)
		for i := range count {
			b.run(client, rig.Args{"name": fmt.Sprint("full-", i), "command": fill, "waitMs": 50000}, "filled")()
		}
		filled := b.residentWithHelpers(pid)
		for i := range count {
			for _, action := range []string{"close", "forget"} {
				rig.Decode[rig.View](b, client.Act(action, rig.Args{"sessionId": fmt.Sprint("full-", i)}))
			}
		}
		time.Sleep(2 * b.watch)
		after := b.residentWithHelpers(pid)
		b.report(row{
			what:  fmt.Sprintf("Memory a minute after %d full sessions are forgotten, %s", count, where),
			floor: idle.String() + " (idle)", ours: fmt.Sprintf("%s, from %s", after, filled), target: "idle + 15 MiB", met: after <= idle+15,
		})
	}
	server := b.startStdio(nil)
	measure("on stdio", server.Client, server.pid)
	remote := b.startRemote(rig.StartRelay(b), nil)
	measure("through a relay", remote.Client, remote.device.PID())
}

// residentWithHelpers adds the memory of a process's children that run the same program.
func (b *bench) residentWithHelpers(pid int) mebibytes {
	program := func(pid int) string {
		path, _ := os.Readlink(fmt.Sprint("/proc/", pid, "/exe")) // it may have ended
		return path
	}
	total := b.resident(pid)
	for _, child := range b.children(pid) {
		if program(child) == program(pid) {
			total += b.resident(child)
		}
	}
	return total
}
