//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func TestAFullHomeKeepsItsLogsAndCanBeFreedFromAfar(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	relay, machine := rig.StartRelay(t), rig.NewMachine(t)
	rig.Must(t, os.MkdirAll(machine.Home, 0o700))
	if !mountSmallDisk(t, machine.Home, "4m") {
		t.Skip("mounting a tmpfs needs root")
	}
	// On most machines the shells' temporary files are on the same disk.
	temporary, ballast := filepath.Join(machine.Home, "tmp"), filepath.Join(machine.Home, "ballast")
	rig.Must(t, os.Mkdir(temporary, 0o700))
	machine.Env = append(machine.Env, "TMPDIR="+temporary)
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	client := relay.Client()

	fill := "cat /dev/zero >>" + ballast + " 2>/dev/null"
	job := func(name, command string, code int) {
		t.Helper()
		client.View("run", rig.Args{"job": name, "command": command})
		if log := client.View("read", rig.Args{"sessionId": "job:" + name}); log.State != "exited" || !log.Exited(code) {
			t.Fatalf("job %s: %+v", name, log)
		}
	}
	job("fills", fill+"; echo lost; (exit 7)", 7)
	job("later", fill+"; (exit 8)", 8)
	// Each command takes whatever space the one before left over.
	const commands = 20
	for range commands {
		if view := client.Run("echo ran; " + fill); !strings.Contains(view.Output, "ran") || !view.Exited(1) {
			t.Fatalf("got %+v", view)
		}
	}
	if view := client.View("run", rig.Args{"name": "new", "command": "rm " + ballast}); !view.Exited(0) {
		t.Fatalf("got %+v", view)
	}

	table, warnings, _ := rig.Output(t, machine.Command("audit", "--limit", "0"))
	if strings.Count(table, "echo ran") != commands || strings.Count(table, "exit 1 ") != commands || !strings.Contains(table, "rm "+ballast) || warnings != "" {
		t.Errorf("the audit log has:\n%s%s", table, warnings)
	}
}
