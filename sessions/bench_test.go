package sessions

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// barePTY returns a function that types a line into a shell without hooks, and
// drains the terminal until the next prompt. That is the floor for a run.
func barePTY(b *testing.B, shell string) func(line string) {
	b.Helper()
	args := map[string][]string{
		"bash": {"--norc"},
		"zsh":  {"-f"},
		"pwsh": {"-NoLogo", "-NoProfile", "-NoExit", "-Command", "Remove-Module PSReadLine; function prompt { 'READY' + '>' }"},
	}[shell]
	term, err := pty.Start(pty.Spec{
		Path: need.Program(b, shell), Args: args, Dir: b.TempDir(), Cols: DefaultCols, Rows: DefaultRows,
		Env: append(Environ(), "PS1=READY>", "TERM=xterm-256color", "HISTFILE=", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"),
	})
	must(b, err)
	b.Cleanup(func() { must(b, term.Close()) })
	buf := make([]byte, 32<<10)
	cycle := func(line string) {
		_, err := io.WriteString(term, line)
		for n := 0; err == nil && !bytes.Contains(buf[:n], []byte("READY>")); {
			if n, err = term.Read(buf); bytes.Contains(buf[:n], []byte("\x1b[6n")) {
				_, err = io.WriteString(term, "\x1b[1;1R")
			}
		}
		must(b, err)
	}
	cycle("")
	return cycle
}

// measure also reports the median, which other work on the machine moves less
// than the mean.
func measure(b *testing.B, step func()) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		step()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
}

func compare(b *testing.B, shell, command string) {
	b.Run(shell+"/bare", func(b *testing.B) {
		cycle := barePTY(b, shell)
		measure(b, func() { cycle(command + "\r") })
	})
	b.Run(shell+"/session", func(b *testing.B) {
		r := open(b, shell, nil)
		b.ReportAllocs()
		measure(b, func() {
			if v, err := r.Run(b.Context(), command, longWait); err != nil || v.State != StateIdle {
				b.Fatal(v, err)
			}
		})
	})
}

func BenchmarkEcho(b *testing.B) {
	for _, shell := range []string{"bash", "zsh", "pwsh"} {
		compare(b, shell, "echo hi")
	}
}

func BenchmarkFlood(b *testing.B) { compare(b, "bash", "seq 1 2000000") }

func BenchmarkIdleSession(b *testing.B) {
	m, home := newManager(b, "bash", nil)
	m.config.MaxSessions = 1 << 20
	before := heapInUse()
	for b.Loop() {
		openIn(b, m, home).check("echo hi", "hi\n", 0)
	}
	b.ReportMetric(float64(heapInUse()-before)/float64(b.N), "heap-B/session")
}
