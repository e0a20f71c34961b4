package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// mostGrowth is how much longer a call may take on ten times the input.
const mostGrowth = 15

// A trial is one tool's call on an input of some size, with a server and a root of its own.
type trial struct {
	*bench
	local
	dir string
	// n is the size: 1,000 or 10,000 in a full run.
	n int
}

// A sizedCall is one row. prepare makes the input, and returns the call and its floor, or nil.
type sizedCall struct {
	what, floor string
	prepare     func(t *trial) (ours, floor step)
}

// sizes times each tool on a small input and on one of ten times the size.
func (b *bench) sizes() {
	few := *b
	few.rounds = min(b.rounds, 3)
	for _, call := range sizedCalls {
		var ours, floors []time.Duration
		var peak mebibytes
		t := &trial{bench: &few}
		for _, scale := range []int{1, 10} {
			t.dir, t.n = b.TempDir(), max(b.lines/2000, 1)*scale
			t.local = local{}
			own, floor := call.prepare(t)
			if floor == nil {
				floor = func() time.Duration { return 0 }
			}
			times := few.byTurns(1, own, floor)
			ours, floors = append(ours, times[0].p50()), append(floors, times[1].p50())
			if t.pid != 0 {
				peak = b.peak(t.pid)
				_ = t.Session.Close()
			}
			if b.rounds == 1 { // a smoke test needs one size only
				ours, floors = append(ours, ours[0]), append(floors, floors[0])
				break
			}
		}
		r := row{what: call.what, ours: span(ours[0]) + ", then " + span(ours[1]), target: fmt.Sprint("grows at most ", mostGrowth, "×"), met: ratio(ours[1], ours[0]) <= mostGrowth}
		if peak > 0 {
			r.ours += ", " + peak.String()
		}
		if call.floor != "" {
			r.floor = fmt.Sprintf("%s, then %s (%s)", span(floors[0]), span(floors[1]), call.floor)
		}
		b.report(r)
	}
}

// serve starts the trial's server, with more keys for its configuration.
func (t *trial) serve(config rig.Args) {
	config["roots"] = []rig.Args{{"name": "files", "path": t.dir, "write": true}}
	t.local = t.startStdio(config)
}

// tool returns the step that makes a call, whose reply must hold some text.
func (t *trial) tool(name string, args rig.Args, want string) step {
	if t.Client == nil {
		t.serve(rig.Args{})
	}
	client := t.Client
	return func() time.Duration {
		text, took := t.call(client, name, args)
		if !strings.Contains(text, want) {
			t.Fatalf("%s gave no %q: %.500s", name, want, text)
		}
		return took
	}
}

// program returns the step that runs a program in the root. Code 1 is grep's for no match.
func (t *trial) program(name string, args ...string) step {
	return func() time.Duration {
		cmd := exec.Command(name, args...)
		cmd.Dir = t.dir
		return timed(func() {
			if output, err := cmd.CombinedOutput(); err != nil && (len(output) > 0 || cmd.ProcessState.ExitCode() != 1) {
				t.Fatalf("%s: %v: %.500s", cmd, err, output)
			}
		})
	}
}

func (t *trial) write(name, content string) {
	path := filepath.Join(t.dir, name)
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

// after returns a step that first does something untimed.
func after(first func(), next step) step {
	return func() time.Duration {
		first()
		return next()
	}
}

// repeated joins count texts, which format makes of each number.
func repeated(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
