package main

import (
	"fmt"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// shells measures what the hooks add in zsh, and to PowerShell's output.
func (b *bench) shells() {
	client := func(shell string) *rig.Client {
		return b.startStdio(rig.Args{"defaultProfile": shell, "profiles": rig.Args{shell: rig.Args{
			"command": need.Program(b, shell), "env": rig.Args{"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"},
		}}}).Client
	}
	times := b.byTurns(b.calls, b.barePTY([]string{"zsh", "-f", "+o", "prompt_sp"}, "echo hi", "hi"), b.echoHi(client("zsh")))
	b.report(row{what: "`echo hi` in zsh, stdio, p50", floor: span(times[0].p50()) + " (PTY)", ours: span(times[1].p50())})

	table := fmt.Sprintf("1..%d | ForEach-Object { [pscustomobject]@{ N = $_; S = 'x' } }; 'end'", b.calls)
	times = b.byTurns(2, b.barePTY(strippedPowerShell, table, "end"), b.run(client("pwsh"), rig.Args{"command": table}, "end"))
	b.report(row{
		what:  fmt.Sprintf("A table of %d objects in pwsh, p50", b.calls),
		floor: span(times[0].p50()) + " (PTY)", ours: against(times[1].p50(), times[0].p50()),
	})
}
