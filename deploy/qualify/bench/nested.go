package main

import (
	"fmt"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/deploy/sshtest"
)

func (b *bench) startSlowSSH(delay time.Duration) *sshtest.Server {
	need.Program(b, sshtest.Program)
	server, err := sshtest.Start(b.TempDir(), sshtest.Options{Shell: "bash --norc", Delay: delay})
	rig.Must(b, err)
	b.Cleanup(server.Close)
	return server
}

// ssh sets a run inside ssh against the same line typed into ssh by hand.
func (b *bench) ssh() {
	for _, delay := range []time.Duration{0, 10 * time.Millisecond} {
		far, client := b.startSlowSSH(delay), b.startStdio(nil).Client
		b.call(client, "terminal_run", rig.Args{"command": far.Command()})
		bare := []string{"ssh", "-F", far.Config, "-t", "far", "env PS1='" + prompt + "' HISTFILE= bash --norc"}
		times := b.byTurns(max(b.calls/4, 1), b.barePTY(bare, "echo hi", "hi"), b.echoHi(client))
		floor, ours := times[0].p50(), times[1].p50()
		b.report(row{
			what:  fmt.Sprintf("`run` of `echo hi` inside ssh, with %d ms added each way, p50", delay.Milliseconds()),
			floor: span(floor) + " (bare ssh)", ours: against(ours, floor), target: "2× + 2 ms", met: ours <= 2*floor+2*time.Millisecond,
		})
	}
}
