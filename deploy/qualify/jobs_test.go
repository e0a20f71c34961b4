//go:build unix

package qualify

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

func TestJobsAreReadableAfterTheHolderIsKilled(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	client := relay.Client()
	read := func(args rig.Args) rig.View {
		t.Helper()
		return rig.Decode[rig.View](t, client.Call("terminal_read", args))
	}
	wantOutput(t, client.View("run", rig.Args{"job": "Build", "command": `printf '\e[31mone\e[0m\ntwo'; (exit 4)`}), "one\ntwo", 4)
	client.View("run", rig.Args{"job": "server", "command": "echo ran >> effects; echo listening; sleep 100", "waitFor": "listening\n"})
	wantError(t, client.Act("run", rig.Args{"job": "server", "name": "second", "command": "echo ran >> effects"}), protocol.SessionBusy)
	wantError(t, client.Act("run", rig.Args{"job": "build", "command": "echo busy"}), protocol.SessionBusy)
	for read(rig.Args{"sessionId": "job:server", "waitMs": 50}).Output == "" { // the log follows the terminal
	}
	device.Kill()
	rig.Must(t, syscall.Kill(machine.HolderPID(), syscall.SIGKILL))
	machine.StartDevice()

	if build := read(rig.Args{"sessionId": "job:build", "cursor": 4}); build.State != "exited" || build.Output != "two" || !build.Exited(4) {
		t.Errorf("build: %+v", build)
	}
	if server := read(rig.Args{"sessionId": "job:server"}); server.Output != "listening\n" || server.ExitCode != nil || !strings.Contains(server.Hint, "interrupted") {
		t.Errorf("server: %+v", server)
	}
	if status := client.Call("device_status", nil); !strings.Contains(string(status.Result), `"job:build"`) || !strings.Contains(status.Text, "job:server: interrupted") {
		t.Errorf("device_status: %s\n%s", status.Text, status.Result)
	}
	wantFile(t, filepath.Join(machine.UserHome, "effects"), "ran\n")

	client.Epoch = ""
	client.View("run", rig.Args{"job": "server", "command": "read -r; seq 3", "waitMs": 0})
	client.View("input", rig.Args{"sessionId": "bash", "data": "\n", "waitMs": 0})
	if again := read(rig.Args{"sessionId": "job:server", "waitMs": 40000}); !strings.HasSuffix(again.Output, "1\n2\n3\n") || !again.Exited(0) {
		t.Errorf("the second run: %+v", again)
	}
	client.Act("forget", rig.Args{"sessionId": "job:build"})
	wantError(t, client.Call("terminal_read", rig.Args{"sessionId": "job:build"}), protocol.UnknownSession)
}
