//go:build linux

package qualify

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/fakewsl/standin"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// clientsWineMachine returns a machine whose Windows build is started as an MCP
// client starts it, with twelve variables. pwsh and python are on its PATH.
func clientsWineMachine(t *testing.T) *rig.Machine {
	machine, local := rig.NewWineMachine(t), t.TempDir()
	wine, holdfast := machine.Program[0], machine.Program[1]
	machine.Program = []string{wine, rig.Build(t, "windows", "./deploy/qualify/testdata/asclient"), rig.WinePath(local), rig.WinePath(holdfast)}
	machine.Home = filepath.Join(local, "Holdfast")
	folder := func(variable string) string { return rig.WinePath(filepath.Dir(need.Path(t, variable))) }
	machine.Env = append(machine.Env, "WINEPATH="+folder("HOLDFAST_TEST_WINE_PWSH")+";"+folder("HOLDFAST_TEST_WINE_PYTHON"))
	return machine
}

// nativePrograms are commands for pwsh that need the variables which a client
// leaves out, with their output and exit code.
var nativePrograms = []struct {
	command, output string
	code            int
}{
	{`(hostname) -eq $env:COMPUTERNAME`, "True", 0},
	{`cmd.exe /c "exit 3"`, "", 3},
	{`python -c "import os, sys; print(os.environ['ProgramData']); sys.exit(4)"`, `C:\ProgramData`, 4},
	{`$env:HOLDFAST_SESSION.Length`, "8", 0},
}

// The Windows build of the device, under Wine, holds Windows pwsh in ConPTY and
// dials the Linux relay.
func TestMainJobUnderWine(t *testing.T) {
	t.Parallel()
	machine, relay := clientsWineMachine(t), rig.StartRelay(t)
	machine.Pair(relay, "windows")
	if _, stderr, code := rig.Output(t, machine.Command("device")); code == 0 || !strings.Contains(stderr, "allowElevated") {
		t.Fatalf("an elevated device exits %d: %s", code, stderr)
	}

	machine.Configure(rig.Args{"allowElevated": true})
	machine.StartDevice()
	client := relay.Client()
	if device := client.Devices()[0]; device.OS != "windows" {
		t.Fatalf("the device is %+v", device)
	}
	for _, c := range nativePrograms {
		wantOutput(t, client.Run(c.command), c.output, c.code)
	}
	shell := pwsh
	shell.profile, shell.fail, shell.repl = "windows-pwsh", "cmd /c exit 3", "python -q"
	mainJob(t, client, shell, rig.WinePath(t.TempDir()))
}

func TestTheTypeScriptSDKRunsProgramsOnStdioUnderWine(t *testing.T) {
	t.Parallel()
	machine := clientsWineMachine(t)
	machine.Configure(rig.Args{"allowElevated": true})
	var calls []sdkCall
	for _, c := range nativePrograms {
		calls = append(calls, sdkCall{Name: "terminal_run", Arguments: rig.Args{"command": c.command, "waitMs": 40000}})
	}
	const sdk = "@modelcontextprotocol/sdk/client/"
	server := machine.Command("mcp").Args
	seen := driveSDK(t, machine, rig.Args{
		"modules": []string{sdk + "index.js", sdk + "stdio.js"}, "options": rig.Args{}, "command": server[0], "args": server[1:], "calls": calls,
	})
	for i, c := range nativePrograms {
		var view rig.View
		rig.Must(t, json.Unmarshal(seen.Results[i].StructuredContent, &view))
		wantOutput(t, view, c.output, c.code)
	}
}

// The stand-in wsl.exe has no Linux behind it here: its shell repeats what is typed.
func TestWSLProfilesUnderWine(t *testing.T) {
	t.Parallel()
	machine, relay, bin := rig.NewWineMachine(t), rig.StartRelay(t), t.TempDir()
	rig.Must(t, os.Link(rig.Build(t, "windows", "./deploy/qualify/fakewsl"), filepath.Join(bin, "wsl.exe")))
	machine.Env = append(machine.Env, "WINEPATH="+rig.WinePath(bin))
	machine.Configure(rig.Args{"allowElevated": true})
	machine.Pair(relay, "windows")
	machine.StartDevice()
	client := relay.Client()
	if found := client.Devices()[0].Profiles; !slices.Contains(found, "wsl-kali") || !slices.Contains(found, "wsl-ubuntu") {
		t.Fatalf("discovery gives %q", found)
	}

	rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, "wsl.json"), []byte(`{"allowElevated": true, "profiles": {
		"wsl-kali": {"wsl": {"distribution": "kali-linux", "user": "kali"}, "command": "sh", "env": {"GREETING": "é \"x\""}},
		"absent": {"wsl": {"distribution": "Absent"}}}}`), 0o600))
	rig.Succeed(t, machine.Command("config", "apply", "wsl.json"))
	if refused := client.Act("open", rig.Args{"profile": "absent"}); !refused.MCP.IsError || !strings.Contains(refused.Text, "WSL_E_DISTRO_NOT_FOUND") {
		t.Errorf("a missing distribution gives: %s", refused.Text)
	}
	session := client.View("open", rig.Args{"profile": "wsl-kali", "cwd": `C:\my work`}).SessionID
	if view := client.View("input", rig.Args{"sessionId": session, "data": "uname\n", "waitFor": "typed: uname"}); !strings.Contains(view.Output, "typed: uname") {
		t.Errorf("the shell answers %+v", view)
	}
	if closed := client.View("close", rig.Args{"sessionId": session}); closed.State != "exited" {
		t.Errorf("after close: %+v", closed)
	}

	calls, err := standin.Calls(bin)
	rig.Must(t, err)
	if len(calls) != 2 {
		t.Fatalf("want a survey and a shell, got %+v", calls)
	}
	if shell := calls[1]; shell.Distribution != "kali-linux" || shell.User != "kali" || shell.Folder != "/mnt/c/my work" ||
		shell.Env["GREETING"] != `é "x"` || !slices.Contains(shell.Command, "/bin/sh") {
		t.Errorf("wsl.exe was asked for %+v", shell)
	}
}
