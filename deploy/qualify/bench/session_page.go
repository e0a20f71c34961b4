package main

import (
	"fmt"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// sessionPage times a session's page in Chromium, from opening it until it shows
// the last line. At full size the session has more than the 8 MiB that it keeps.
func (b *bench) sessionPage() {
	remote, tab := b.startRemote(rig.StartRelay(b), nil), browser.NewTab(b)
	tab.Open(remote.relay.URL) // signs in
	open := func(name string, lines int) step {
		command := fmt.Sprintf("seq -f 'line %%g of a build, with words enough to fill the row' %d; echo last-$((1+1))", lines)
		b.run(remote.Client, rig.Args{"name": name, "command": command, "waitMs": 40000}, "last-2")()
		return func() time.Duration {
			return timed(func() {
				tab.Open(remote.relay.URL + "/watch/laptop/" + name)
				tab.Sees("#output", "last-2")
			})
		}
	}
	times := b.byTurns(2, open("small", 1), open("full", b.lines/10))
	b.report(row{
		what:  "The dashboard shows the end of a full session, in Chromium",
		floor: times[0].p50().Round(time.Millisecond).String() + " (one line)", ours: times[1].p50().Round(time.Millisecond).String(),
		target: "1 s", met: times[1].p50() <= time.Second,
	})
}
