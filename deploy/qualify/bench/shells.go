package main

import (
	"fmt"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// shells measures what the hooks add in zsh, and to PowerShell's output.
func (b *bench) shells() {
	client := func(shell string) *rig.Client { return b.startStdio(b.onlyShell(shell)).Client }
	times := b.byTurns(b.calls, b.barePTY([]string{"zsh", "-f", "+o", "prompt_sp"}, "echo hi", "hi"), b.echoHi(client("zsh")))
	b.report(row{what: "`echo hi` in zsh, stdio, p50", floor: span(times[0].p50()) + " (PTY)", ours: span(times[1].p50())})

	table := fmt.Sprintf("1..%d | ForEach-Object { [pscustomobject]@{ N = $_; S = 'x' } }; 'end'", b.calls)
	times = b.byTurns(2, b.barePTY(strippedPowerShell, table, "end"), b.run(client("pwsh"), rig.Args{"command": table}, "end"))
	b.report(row{
		what:  fmt.Sprintf("A table of %d objects in pwsh, p50", b.calls),
		floor: span(times[0].p50()) + " (PTY)", ours: against(times[1].p50(), times[0].p50()),
	})
	if b.baseline != "" {
		for _, shell := range []string{"bash", "zsh", "pwsh"} {
			b.againstBaseline(shell)
		}
	}
}

// onlyShell is the configuration with one profile, for this shell.
func (b *bench) onlyShell(shell string) rig.Args {
	return rig.Args{"defaultProfile": shell, "profiles": rig.Args{shell: rig.Args{
		"command": need.Program(b, shell), "env": rig.Args{"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"},
	}}}
}

// againstBaseline sets `echo hi` in a shell against the same in the earlier build.
func (b *bench) againstBaseline(shell string) {
	earlier := b.machine(b.onlyShell(shell))
	earlier.Program = []string{b.baseline}
	times := b.byTurns(b.calls, b.echoHi(b.startLocal(earlier.Command("mcp")).Client), b.echoHi(b.startStdio(b.onlyShell(shell)).Client))
	before, ours := times[0].p50(), times[1].p50()
	b.report(row{
		what:  fmt.Sprintf("`echo hi` in %s against the baseline, p50", shell),
		floor: span(before) + " (baseline)", ours: against(ours, before), target: "1.15×", met: ratio(ours, before) <= 1.15,
	})
}
