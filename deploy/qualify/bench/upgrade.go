package main

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// upgrade measures the longest time in which a busy session cannot be read, while
// its device restarts or upgrades. Another caller is waiting for a command meanwhile.
func (b *bench) upgrade() {
	relay, machine := rig.StartRelay(b), b.machine(nil)
	program := machine.Install()
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	client := relay.Client()
	client.View("run", rig.Args{"name": "server", "command": "echo up; sleep 3600", "waitFor": "up", "waitMs": 40000})
	for _, command := range []string{"restart", "upgrade"} {
		var longest time.Duration
		for range b.rounds {
			rig.CopyProgram(b, rig.Binary(b), program, "earlier")
			waiting := rig.Args{"action": "run", "operationId": uuid.NewString(), "epoch": client.Devices()[0].Epoch, "name": uuid.NewString()[:8], "command": "sleep 60", "waitMs": 40000}
			go func() { _, _, _ = b.try(client, "terminal_submit", waiting) }() // the restart cuts its wait short
			running := rig.Start(b, machine.Command(command))
			for answered, over := time.Now(), false; !over; time.Sleep(5 * time.Millisecond) {
				select {
				case <-running.Exited():
					over = true
				default:
				}
				text, _, err := b.try(client, "terminal_read", rig.Args{"sessionId": "server", "waitMs": 0})
				if err == nil && strings.Contains(text, "running") {
					longest, answered = max(longest, time.Since(answered)), time.Now()
				} else if over {
					b.Fatalf("after the %s, the session gives: %s %v", command, text, err)
				}
			}
			if running.Wait() != 0 || !strings.Contains(running.Output(), "shells were kept") {
				b.Fatalf("%s failed: %s", command, running.Output())
			}
		}
		b.report(row{what: "Longest time without an answer during `holdfast " + command + "`", ours: span(longest), target: "2 s", met: longest <= 2*time.Second})
	}
}
