//go:build unix

package qualify

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

const enterProject = "mkdir -p ~/build ~/proj/build && cd ~/proj && echo $PPID"

// wantToldThenInProject checks that rm is refused once, and then removes the project's folder.
func wantToldThenInProject(t *testing.T, client *rig.Client, machine *rig.Machine) {
	t.Helper()
	remove := rig.Args{"command": "rm -r build"}
	told := client.Act("run", remove)
	if wantError(t, told, protocol.SessionExited); !strings.Contains(told.Text, filepath.Join(machine.UserHome, "proj")) {
		t.Errorf("the refusal does not name the folder: %s", told.Text)
	}
	wantOutput(t, client.View("run", remove), "", 0)
	if _, err := os.Stat(filepath.Join(machine.UserHome, "build")); err != nil {
		t.Errorf("the wrong folder was removed: %v", err)
	}
}

func TestClientsAndConversationsKeepTheirFoldersThroughARelay(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	first := relay.Client()
	callers := map[string]*rig.Client{"a": first, "b": relay.Client(), "c": first.In("v1/one"), "d": first.In("v1/two")}
	for folder, client := range callers {
		client.Run("mkdir " + folder + "; cd " + folder)
	}
	for folder, client := range callers {
		wantOutput(t, client.Run("basename $PWD"), folder, 0)
		if read := rig.Decode[rig.View](t, client.Call("terminal_read", rig.Args{"sessionId": "bash"})); read.Output != folder+"\n" {
			t.Errorf("%s read %+v", folder, read)
		}
	}

	client := callers["c"]
	client.Run(enterProject)
	client.Run("kill -0 $$ # the last command")
	device.Stop()
	machine.StartDevice()
	status := callers["d"].Call("device_status", nil)
	if !strings.Contains(status.Text, `"bash" (bash): lost when Holdfast stopped, cwd `+filepath.Join(machine.UserHome, "d")) || strings.Contains(status.Text, "the last command") {
		t.Errorf("device_status: %s", status.Text)
	}
	client.Epoch = callers["d"].Devices()[0].Epoch
	wantToldThenInProject(t, client, machine)
}

func TestAStdioClientIsToldAfterItsServerRestarts(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	client := machine.Stdio()
	server, err := strconv.Atoi(strings.TrimSpace(client.Run(enterProject).Output))
	rig.Must(t, err)

	beside := machine.Stdio()
	wantOutput(t, beside.Run("pwd"), machine.UserHome, 0)
	rig.Must(t, beside.Session.Close())

	rig.Must(t, syscall.Kill(server, syscall.SIGKILL))
	_ = client.Session.Close() // it reports the kill, once the process has gone
	client = machine.Stdio()
	wantToldThenInProject(t, client, machine)

	client.Run(enterProject)
	rig.Must(t, client.Session.Close())
	client = machine.Stdio()
	wantToldThenInProject(t, client, machine)

	// After a client has left, one that says where to run is taken to be new.
	rig.Must(t, client.Session.Close())
	client = machine.Stdio()
	wantOutput(t, client.View("run", rig.Args{"cwd": "~", "command": "pwd"}), machine.UserHome, 0)
	rig.Must(t, client.Session.Close())
	wantOutput(t, machine.Stdio().Run("pwd"), machine.UserHome, 0)
}

func TestRunTakesAFolderAsTheFileToolsSpellIt(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	project := filepath.Join(machine.UserHome, "proj")
	rig.Must(t, os.MkdirAll(filepath.Join(project, "sub"), 0o700))
	rig.Must(t, os.WriteFile(filepath.Join(project, "a"), []byte("text\n"), 0o600))
	machine.Configure(rig.Args{"roots": []rig.Args{{"name": "code", "path": project}}})
	client := machine.Stdio()
	wantOutput(t, client.View("run", rig.Args{"cwd": "/code", "command": "cat a"}), "text", 0)
	wantOutput(t, client.View("run", rig.Args{"cwd": "/code/sub", "command": "pwd"}), project+"/sub", 0)
	if read := client.Call("file_read", rig.Args{"files": []rig.Args{{"path": "~/proj/a"}}}); !strings.Contains(read.Text, "text\n") {
		t.Errorf("file_read: %s", read.Text)
	}
}
