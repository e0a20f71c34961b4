package main

import (
	"fmt"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func (b *bench) echo() {
	times := b.byTurns(b.calls, b.barePTY(bareBash, "echo hi", "hi"), b.emptyCall(b.startLocal(b.floorCommand()).Client), b.echoHi(b.startStdio(nil).Client))
	terminal, call, ours := times[0], times[1], times[2]
	b.report(row{
		what:  "`run` of `echo hi` in an open bash, stdio, p50",
		floor: fmt.Sprintf("%s (PTY), %s (empty call)", span(terminal.p50()), span(call.p50())),
		peer:  b.withPeer(func() string { return span(b.byTurns(10, b.peerEcho(b.startPeer()))[0].p50()) }),
		ours:  span(ours.p50()), target: "2 ms", met: ours.p50() <= 2*time.Millisecond,
	})
	b.report(row{
		what: "The same, p99", floor: span(terminal.p99()) + " (PTY)",
		ours: span(ours.p99()), target: "10 ms", met: ours.p99() <= 10*time.Millisecond,
	})
}

func (b *bench) relay() {
	b.durableEcho("The same through the relay, durable, p50", b.calls, b.startRemote(rig.StartRelay(b), nil), b.commit())
}

// durableEcho sets `echo hi` through a relay against the sum of what it must do.
// It returns the time of the quickest call.
func (b *bench) durableEcho(what string, calls int, through remote, commit step) time.Duration {
	server := b.startFloorServer()
	times := b.byTurns(calls, b.barePTY(bareBash, "echo hi", "hi"), b.emptyCall(server.client), commit, b.linkTrip(server), b.holderTrip(server), b.echoHi(through.Client))
	terminal, call, stored, trip, hop, ours := times[0].p50(), times[1].p50(), times[2].p50(), times[3].p50(), times[4].p50(), times[5].p50()
	sum := terminal + call + 2*stored + trip + hop
	b.report(row{
		what:  what,
		floor: fmt.Sprintf("%s (PTY %s, empty call %s, two commits of %s, link %s, holder %s)", span(sum), span(terminal), span(call), span(stored), span(trip), span(hop)),
		ours:  against(ours, sum), target: "2.5×", met: ratio(ours, sum) <= 2.5,
	})
	return times[5][0]
}

func (b *bench) pwsh() {
	times := b.byTurns(b.calls/2, b.barePTY(stockPowerShell, "echo hi", "hi"), b.barePTY(strippedPowerShell, "echo hi", "hi"), b.echoHi(b.startStdio(b.onlyShell("pwsh")).Client))
	ours := times[2].p50()
	report := func(what string, floor time.Duration) {
		b.report(row{what: what, floor: span(floor) + " (prompt cycle)", ours: against(ours, floor), target: "2×", met: ratio(ours, floor) <= 2})
	}
	report("`echo hi` in pwsh, stdio, p50", times[0].p50())
	report("The same against a pwsh without PSReadLine", times[1].p50())
}
