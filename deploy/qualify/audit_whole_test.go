//go:build unix

package qualify

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// wantAuditRow waits until exactly one row of holdfast audit matches a pattern.
func wantAuditRow(t *testing.T, machine *rig.Machine, pattern string) (table string) {
	t.Helper()
	row := regexp.MustCompile(`(?m)` + pattern + `$`)
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(100 * time.Millisecond) {
		table, _, _ = rig.Output(t, machine.Command("audit", "--limit", "0"))
		if len(row.FindAllString(table, -1)) == 1 {
			return table
		}
		if time.Now().After(deadline) {
			t.Fatalf("want one row like %s in:\n%s", pattern, table)
		}
	}
}

func TestEveryCommandThatAShellRunsHasARow(t *testing.T) {
	t.Parallel()
	machine := bashMachine(t, rig.Args{})
	client := machine.Stdio()
	input := func(data, waitFor string) {
		client.View("input", rig.Args{"sessionId": "bash", "data": data, "waitFor": waitFor, "waitMs": 60000})
	}

	client.View("run", rig.Args{"command": "echo began; until [ -e go ]; do sleep 0.05; done; sleep 1; (exit 5)", "waitFor": "began\n"})
	client.View("input", rig.Args{"sessionId": "bash", "data": "A_TOKEN=unlogged-1 sh -c 'exit 6'\n", "waitMs": 0})
	wantAuditRow(t, machine, `Rig +run +bash +allowed +running +\S+ +echo began.*`)
	rig.Must(t, os.WriteFile(machine.UserHome+"/go", nil, 0o600))
	wantAuditRow(t, machine, `Rig +run +bash +allowed +exit 5 +(\d+m)?[\d.]+s +echo began.*`)
	wantAuditRow(t, machine, `Rig +input +bash +allowed +exit 6 +\S+ +A_TOKEN=\[masked\] sh -c 'exit 6'`)

	// Text that is not entered has not run, and must not take an earlier command's code.
	client.View("run", rig.Args{"name": "other", "command": "true", "waitMs": 60000})
	client.View("input", rig.Args{"sessionId": "other", "data": "echo unfinished"})
	wantAuditRow(t, machine, `input +other +allowed +idle +\S+ +echo unfinished`)

	input("(exit 7)\n", "")
	table := wantAuditRow(t, machine, `input +bash +allowed +exit 7 +\S+ +\(exit 7\)`)
	if strings.Count(table, "(exit 7)") != 1 || strings.Count(table, "echo began") != 1 {
		t.Errorf("a command has two rows:\n%s", table)
	}

	// The program turns echo off, and never reads what is typed.
	client.View("run", rig.Args{"command": "stty -echo; echo quiet; until [ -e loud ]; do sleep 0.05; done; stty echo; (exit 8)", "waitFor": "quiet\n"})
	client.View("input", rig.Args{"sessionId": "bash", "data": "unlogged-4\n", "waitMs": 0})
	rig.Must(t, os.WriteFile(machine.UserHome+"/loud", nil, 0o600))
	wantAuditRow(t, machine, `exit 8 +\S+ +stty -echo.*`)
	for client.View("read", rig.Args{"sessionId": "bash", "waitMs": 50}).State != "idle" { // the prompt follows
	}

	client.View("run", rig.Args{"command": "PS1='inner> ' bash --norc", "waitFor": "inner> "})
	input("B_TOKEN=unlogged-2 echo nested-$((1+1))\n", "nested-2")
	wantAuditRow(t, machine, `Rig +input +bash .* B_TOKEN=\[masked\] echo nested-\$\(\(1\+1\)\)`)
	input("stty -echo; echo quiet-$((1+1)); read -r; stty echo; echo loud-$((1+1))\n", "quiet-2")
	input("unlogged-3\n", "loud-2")
	client.View("close", rig.Args{"sessionId": "bash"})
	wantAuditRow(t, machine, `run +bash +allowed +interrupted +\S+ +PS1=.*`)
	rig.Must(t, client.Session.Close())
	if lines := rig.Succeed(t, machine.Command("audit", "--json", "--limit", "0")); strings.Contains(lines, "unlogged") {
		t.Errorf("the log has a secret:\n%s", lines)
	}
}

func TestEachLineOfAnInputToPowerShellHasARow(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	machine.Configure(rig.Args{"profiles": rig.Args{"pwsh": rig.Args{"command": need.Program(t, "pwsh")}}})
	client := machine.Stdio()
	client.View("run", rig.Args{"command": "1", "waitMs": 50000})
	client.View("input", rig.Args{"sessionId": "pwsh", "data": "sh -c 'exit 3'\n$env:A_TOKEN = 'unlogged'; sh -c 'exit 4'\n"})
	wantAuditRow(t, machine, `Rig +input +pwsh +allowed +exit 3 +\S+ +sh -c 'exit 3'`)
	wantAuditRow(t, machine, `Rig +input +pwsh +allowed +exit 4 +\S+ +\$env:A_TOKEN = \[masked\]; sh -c 'exit 4'`)
}

// machineOfFirstRelease has the audit log and job logs that commit 539b72b wrote.
func machineOfFirstRelease(t *testing.T) *rig.Machine {
	machine := bashMachine(t, rig.Args{})
	rig.Must(t, os.CopyFS(machine.Home, os.DirFS("testdata/first-release-home")))
	return machine
}

func TestTheLogsOfTheFirstReleaseReadWhole(t *testing.T) {
	t.Parallel()
	machine := machineOfFirstRelease(t)
	stored, err := os.ReadFile("testdata/first-release-home/audit/000001.jsonl")
	rig.Must(t, err)
	if lines := rig.Succeed(t, machine.Command("audit", "--json")); lines != string(stored) {
		t.Errorf("holdfast audit --json printed:\n%s", lines)
	}
	wantAuditRow(t, machine, `Rig +run +bash +allowed +exit 0 +29ms +echo héllo`)
	if table := wantAuditRow(t, machine, `exit 3 +11ms +DB_PASSWORD_PROD=\[masked\] sh -c 'exit 3'`); strings.Count(table, "\n") != 9 {
		t.Errorf("want a heading and 8 rows:\n%s", table)
	}

	client := machine.Stdio()
	if build := client.View("read", rig.Args{"sessionId": "job:build"}); build.Output != "one\ntwo\n" || !build.Exited(4) {
		t.Errorf("build: %+v", build)
	}
	if server := client.View("read", rig.Args{"sessionId": "job:server"}); server.Output != "listening\n" || !strings.Contains(server.Hint, "interrupted") {
		t.Errorf("server: %+v", server)
	}
}
