//go:build unix

package qualify

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

const toolListLimit = 10_000

// dialect is how one shell spells the steps of mainJob.
type dialect struct {
	profile, set, show, fail, repl string
}

var (
	bash = dialect{profile: "bash", set: "kept=42; mkdir inner; cd inner", show: `echo "$kept ${PWD##*/}"`, fail: "sh -c 'exit 3'"}
	pwsh = dialect{
		profile: "pwsh", set: "$kept = 42; $null = New-Item -Type Directory inner; Set-Location inner",
		show: `"$kept $(Split-Path -Leaf $PWD)"`, fail: "sh -c 'exit 3'",
	}
)

// mainJob opens a shell, uses it across calls, talks to a REPL in it, closes it and forgets it.
func mainJob(t *testing.T, client *rig.Client, shell dialect, folder string) {
	opened := client.View("open", rig.Args{"profile": shell.profile, "cwd": folder})
	act := func(action string, args rig.Args) rig.Reply {
		args["sessionId"] = opened.SessionID
		return client.Act(action, args)
	}
	view := func(action string, args rig.Args) rig.View {
		t.Helper()
		return rig.Decode[rig.View](t, act(action, args))
	}
	if opened.State == "running" { // a slow start, as under Wine on a busy machine
		opened = view("read", rig.Args{"waitMs": 40000})
	}
	if opened.State != "idle" {
		t.Fatalf("opened %+v", opened)
	}
	wantOutput(t, view("run", rig.Args{"command": shell.set}), "", 0)
	wantOutput(t, view("run", rig.Args{"command": shell.show}), "42 inner", 0)
	wantOutput(t, view("run", rig.Args{"command": shell.fail}), "", 3)

	if repl := view("run", rig.Args{"command": shell.repl, "waitFor": ">>>"}); repl.ExitCode != nil || repl.Hint == "" {
		t.Fatalf("the REPL gives %+v", repl)
	}
	wantError(t, act("run", rig.Args{"command": "echo no"}), protocol.SessionBusy)
	if answer := view("input", rig.Args{"data": "print(6 * 7 + 100)\n", "waitFor": "142"}); !strings.Contains(answer.Output, "142") {
		t.Fatalf("the REPL answers %+v", answer)
	}
	view("input", rig.Args{"data": "exit(5)\n"})
	if ended := view("read", rig.Args{"waitMs": 40000}); ended.State != "idle" || !ended.Exited(5) {
		t.Fatalf("after the REPL: %+v", ended)
	}

	view("close", rig.Args{})
	if closed := view("read", rig.Args{"cursor": 0}); closed.State != "exited" || !strings.Contains(closed.Output, "42 inner") {
		t.Fatalf("after close: %+v", closed)
	}
	wantError(t, act("run", rig.Args{"command": "echo no"}), protocol.SessionExited)
	if forgotten := act("forget", rig.Args{}); forgotten.MCP.IsError {
		t.Fatal(forgotten.Text)
	}
	wantError(t, act("read", rig.Args{}), protocol.UnknownSession)
}

func TestMainJob(t *testing.T) {
	t.Parallel()
	for way, connect := range map[string]func(*testing.T) *rig.Client{
		"relay": func(t *testing.T) *rig.Client { relay, _, _ := rig.StartBash(t, nil); return relay.Client() },
		"stdio": func(t *testing.T) *rig.Client { return rig.NewMachine(t).Stdio() },
	} {
		for _, shell := range []dialect{bash, pwsh} {
			t.Run(way+"/"+shell.profile, func(t *testing.T) {
				t.Parallel()
				need.Program(t, shell.profile)
				shell.repl = need.Python(t) + " -q"
				mainJob(t, connect(t), shell, t.TempDir())
			})
		}
	}
}

func TestAnotherGitHubAccountGetsNothing(t *testing.T) {
	t.Parallel()
	relay := rig.StartRelay(t)
	relay.GitHub.SignInAs(fakegithub.Stranger)
	if _, err := rig.SignIn(t, relay.URL, "stranger"); err == nil {
		t.Fatal("a stranger was let in")
	}
	if visits := relay.GitHub.Requests("/login/oauth/access_token"); visits == 0 {
		t.Fatal("the sign-in failed before it reached GitHub")
	}
}

func TestDefaultToolLists(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, nil)
	for want, client := range map[string]*rig.Client{
		"device_status terminal_read terminal_result terminal_submit":                                                          relay.Client(),
		"terminal_close terminal_forget terminal_input terminal_list terminal_open terminal_read terminal_resize terminal_run": machine.Stdio(),
	} {
		names, size := client.Tools()
		t.Logf("%d bytes: %s", size, names)
		if names != want || size > toolListLimit {
			t.Errorf("want %s within %d bytes", want, toolListLimit)
		}
	}
}

func TestSessionsAndReceiptsSurviveARelayRestart(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	client := relay.Client()
	first := client.Act("run", rig.Args{"command": "kept=yes; echo once >> log"})
	relay.Kill()
	relay.Start()
	device.Expect(rig.Connected)

	again := client.Act("run", rig.Args{"command": "kept=yes; echo once >> log", "operationId": first.OperationID})
	if !again.Replayed || again.AdmittedAt != first.AdmittedAt || string(again.Result) != string(first.Result) {
		t.Fatalf("first: %s\nagain: %s", first.Text, again.Text)
	}
	wantOutput(t, client.Run("echo $kept"), "yes", 0)
	wantFile(t, filepath.Join(machine.UserHome, "log"), "once\n")
	if log := relay.Output(); !strings.Contains(log, first.OperationID) || strings.Contains(log, "kept") {
		t.Errorf("the log lacks the call, or has its text:\n%s", log)
	}
}

func TestSeveralDevices(t *testing.T) {
	t.Parallel()
	relay, _, laptop := rig.StartBash(t, nil)
	other := rig.NewMachine(t)
	other.Pair(relay, "desktop")
	desktop := other.StartDevice()
	client := relay.Client()
	laptop.Expect(`a new client, "Rig"`)

	devices := client.Devices()
	if len(devices) != 2 || devices[0].DeviceID != "desktop" || !devices[0].Online || !slices.Contains(devices[0].Profiles, "bash") {
		t.Fatalf("devices: %+v", devices)
	}
	ran := client.View("run", rig.Args{"command": "echo $HOME", "epoch": devices[0].Epoch})
	wantOutput(t, rig.Decode[rig.View](t, client.Call("terminal_read", rig.Args{"sessionId": ran.SessionID})), other.UserHome, 0)
	wantError(t, client.Call("terminal_read", rig.Args{"sessionId": ran.SessionID, "deviceId": "laptop"}), protocol.UnknownSession)
	if sessions := client.Devices()[0].Sessions; len(sessions) != 1 || sessions[0].SessionID != ran.SessionID {
		t.Errorf("sessions: %+v", sessions)
	}

	if _, stderr, code := rig.Output(t, other.Command("device")); code != 3 || !strings.Contains(stderr, "another process is connected") {
		t.Errorf("a second process exits %d: %s", code, stderr)
	}
	if now := client.Devices()[0]; now.Epoch != devices[0].Epoch || strings.Contains(desktop.Output(), "not connected") {
		t.Errorf("the second process disturbed the first: %+v", now)
	}

	rig.Succeed(t, relay.Command("remove-device", "desktop"))
	if code := desktop.Wait(); code != 3 || !strings.Contains(desktop.Output(), "holdfast pair") {
		t.Errorf("a removed device exits %d", code)
	}
	relay.Stop()
	if listed := rig.Succeed(t, relay.Command("devices")); !strings.Contains(listed, "laptop  offline") || strings.Contains(listed, "desktop") {
		t.Errorf("with the relay stopped:\n%s", listed)
	}
}

func TestUpNeedsNoSetUp(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	machine := rig.NewMachine(t)
	machine.Env = append(machine.Env, "HOLDFAST_NAME=Mine") // which no shell may get
	for range 2 {                                           // the second start finds its own device and token
		up := rig.Start(t, machine.Command("up", "--listen", "127.0.0.1:0"))
		url := up.Expect(`MCP URL +(\S+)/mcp`)[1] // printed only once the device is online
		token, err := os.ReadFile(filepath.Join(machine.Home, "local-token"))
		rig.Must(t, err)
		client := rig.ConnectWithToken(t, url, string(token))
		wantOutput(t, client.Run("echo hi; printenv HOLDFAST_HOME; env | grep -c HOLDFAST_NAME"), "hi\n"+machine.Home+"\n0", 1)
		if devices := client.Devices(); len(devices) != 1 || strings.Contains(up.Output(), string(token)) {
			t.Errorf("devices %+v; printed:\n%s", devices, up.Output())
		}
		up.Signal(syscall.SIGINT)
		if code := up.Wait(); code != 0 {
			t.Fatalf("exit %d", code)
		}
	}
}
