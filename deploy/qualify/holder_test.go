//go:build linux

package qualify

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

var deviceKills = flag.Int("device-kills", 10, "how often TestOutputSurvivesKillsOfTheDevice kills it")

// awaitEnd polls, since the process is no child of this one.
func awaitEnd(t *testing.T, what string, pid int) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); isRunning(pid); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s (process %d) is still running", what, pid)
		}
	}
}

func isRunning(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !strings.Contains(string(status), "State:\tZ")
}

// startDaemon leaves a process running in the client's shell, and returns its id.
func startDaemon(t *testing.T, client *rig.Client) int {
	t.Helper()
	view := client.Run("(setsid sleep 600 >/dev/null 2>&1 & echo $!)")
	pid, err := strconv.Atoi(strings.TrimSpace(view.Output))
	rig.Must(t, err)
	return pid
}

func sharedServer(t *testing.T, machine *rig.Machine, env ...string) *rig.Client {
	t.Helper()
	cmd := machine.Command("mcp", "--shared")
	cmd.Env = append(cmd.Env, env...)
	client, err := rig.Connect(t, &mcp.CommandTransport{Command: cmd})
	rig.Must(t, err)
	return client
}

func TestOutputSurvivesKillsOfTheDevice(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	client := relay.Client()
	asking := client.Run(`read -rsp 'Password: ' p; echo; i=0; until [ -e done ]; do echo "$((i += 1)) $p"; sleep 0.02; done; echo "last $i"; (exit 7)`)
	if waiting := machine.Status().Waiting; len(waiting) != 1 || waiting[0].Kind != "password" || waiting[0].ID != asking.SessionID {
		t.Errorf("status has %+v waiting", waiting)
	}
	console := rig.StartOnTerminal(t, machine.Command("console"))
	console.Expect("secret " + asking.SessionID)
	console.Type("secret " + asking.SessionID + "\r")
	console.Expect("Password: ")
	console.Type(password + "\r")
	view := rig.Decode[rig.View](t, client.Call("terminal_read", rig.Args{"sessionId": asking.SessionID, "waitFor": `^1 `, "waitMs": 40000}))

	var output strings.Builder
	view.Cursor = asking.Cursor
	read := func() {
		view = rig.Decode[rig.View](t, client.Call("terminal_read", rig.Args{"sessionId": asking.SessionID, "cursor": view.Cursor, "maxBytes": 256 << 10}))
		output.WriteString(view.Output[:strings.LastIndexByte(view.Output, '\n')+1]) // the cursor stays before an unfinished line
	}
	for kill := range *deviceKills {
		read()
		device.Kill()
		if kill == *deviceKills-1 { // the command ends while no device runs
			rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, "done"), nil, 0o600))
		}
		device = machine.StartDevice()
	}
	client.Call("terminal_read", rig.Args{"sessionId": asking.SessionID, "waitMs": 40000})
	read()
	lines := strings.Split(strings.TrimSuffix(output.String(), "\n"), "\n")[1:] // after the prompt
	for i, line := range lines {
		want := fmt.Sprintf("%d [redacted]", i+1)
		if i == len(lines)-1 {
			want = fmt.Sprint("last ", i)
		}
		if line != want {
			t.Fatalf("line %d is %q, want %q", i+1, line, want)
		}
	}
	if !view.Exited(7) || len(lines) < 2 {
		t.Errorf("after %d lines: %+v", len(lines), view)
	}
}

// startInAWindow starts a paired device with its console, and signs a client in.
func startInAWindow(t *testing.T) (*rig.Machine, *rig.Process, *rig.Client) {
	t.Helper()
	need.Program(t, "bash")
	relay, machine := rig.StartRelay(t), rig.NewMachine(t)
	machine.Pair(relay, "laptop")
	device := machine.StartDeviceOnTerminal()
	return machine, device, relay.Client()
}

func TestRestartKeepsTheShellsAndTheWindow(t *testing.T) {
	t.Parallel()
	machine, device, client := startInAWindow(t)
	client.Run("kept=yes")
	if machine.HolderPID() == 0 {
		t.Fatal("no holder has the shell")
	}
	if refused := client.Run(machine.Program[0] + " stop"); !strings.Contains(refused.Output, "its own shells") {
		t.Errorf("a session's own `holdfast stop` gives %+v", refused)
	}

	rig.Must(t, os.WriteFile(filepath.Join(machine.Home, "config.json"), []byte("{"), 0o600))
	wantRestartRefused(t, machine.Command("restart"), "config.json")
	machine.Configure(rig.Args{})
	for range 2 {
		rig.Succeed(t, machine.Command("restart"))
		device.Expect(rig.Connected)
	}
	client.Epoch = ""
	wantOutput(t, client.Run("echo $kept"), "yes", 0)
	status := machine.Status()
	if status.PID("device") != device.PID() || len(status.Sessions) != 1 || len(status.Processes) != 2 {
		t.Errorf("status is %+v", status)
	}
	if text := rig.Succeed(t, machine.Command("status")); !strings.Contains(text, "connected to") || !strings.Contains(text, "echo $kept") {
		t.Errorf("status prints:\n%s", text)
	}
	device.Type("quit\r")
	if code := device.Wait(); code != 0 || isRunning(status.PID("holder")) {
		t.Errorf("quit exits %d; the holder is running: %v", code, isRunning(status.PID("holder")))
	}
}

func wantRestartRefused(t *testing.T, restart *exec.Cmd, cause string) {
	t.Helper()
	if _, stderr, code := rig.Output(t, restart); code == 0 || !strings.Contains(stderr, "not restarted") || !strings.Contains(stderr, cause) {
		t.Errorf("restart exits %d: %s; want a refusal with %q", code, stderr, cause)
	}
}

func TestARestartDoesNotTakeTheKeyboardFromASession(t *testing.T) {
	t.Parallel()
	machine, device, client := startInAWindow(t)
	client.View("run", rig.Args{"name": "login", "command": "read -rsp 'Password: ' word"})
	for _, c := range []struct{ command, begun, keys, ended string }{
		{"secret", "Secret .hidden", "hunter22\r", "Sent to"}, {"attach", "Attached to", "\x1d", "Detached from"},
	} {
		device.Type(c.command + " login\r")
		device.Expect(c.begun)
		wantRestartRefused(t, machine.Command("restart"), "Finish there first")
		device.Type(c.keys)
		device.Expect(c.ended + `(?s:.*)holdfast>`)
	}
	rig.Succeed(t, machine.Command("restart"))
	if strings.Contains(device.Output(), "hunter22") {
		t.Error("the window shows the password")
	}
}

func TestARestartTriesAReplacedProgramFirst(t *testing.T) {
	t.Parallel()
	relay, machine := rig.StartRelay(t), bashMachine(t, rig.Args{})
	program := machine.Install()
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	restart := func() *exec.Cmd {
		cmd := machine.Command("restart")
		cmd.Path = rig.Binary(t)
		return cmd
	}
	whole, err := os.ReadFile(program)
	rig.Must(t, err)
	rig.Must(t, errors.Join(os.Rename(program, program+".whole"), os.WriteFile(program, whole[:len(whole)/10], 0o700)))
	wantRestartRefused(t, restart(), "does not run")
	rig.Must(t, errors.Join(os.Rename(program+".whole", program), os.Chtimes(program, time.Time{}, time.Now().Add(time.Hour))))
	rig.Succeed(t, restart())
}

func TestARetryAtARelayThatHasLostItsDataIsNotCalledSafeToRepeat(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, nil)
	call := rig.Args{"operationId": uuid.NewString(), "command": "echo once >>ran"}
	relay.Client().View("run", call)
	relay.Stop()
	relay.Data = t.TempDir()
	relay.Start()
	machine.Pair(relay, "laptop")
	rig.Succeed(t, machine.Command("restart"))
	client := relay.Client()
	if again := client.Act("run", call); again.Status != protocol.StatusUnknownOutcome || !strings.Contains(again.Text, "could run it twice") {
		t.Errorf("the retry is %s: %s", again.Status, again.Text)
	}
	wantOutput(t, client.Run("cat ran"), "once", 0)
}

func TestEveryWayOfEndingLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T, *rig.Relay, *rig.Machine, *rig.Process){
		"SIGTERM": func(_ *testing.T, _ *rig.Relay, _ *rig.Machine, device *rig.Process) { device.Signal(syscall.SIGTERM) },
		"Ctrl-C":  func(_ *testing.T, _ *rig.Relay, _ *rig.Machine, device *rig.Process) { device.Signal(syscall.SIGINT) },
		"hang-up": func(_ *testing.T, _ *rig.Relay, _ *rig.Machine, device *rig.Process) { device.Signal(syscall.SIGHUP) },
		"stop": func(t *testing.T, _ *rig.Relay, machine *rig.Machine, _ *rig.Process) {
			rig.Succeed(t, machine.Command("stop"))
		},
		"revocation": func(t *testing.T, relay *rig.Relay, _ *rig.Machine, _ *rig.Process) {
			rig.Succeed(t, relay.Command("remove-device", "laptop"))
		},
		"stop after a crash": func(t *testing.T, _ *rig.Relay, machine *rig.Machine, device *rig.Process) {
			device.Kill()
			rig.Succeed(t, machine.Command("stop"))
		},
		"stop with a suspended holder": func(t *testing.T, _ *rig.Relay, machine *rig.Machine, _ *rig.Process) {
			rig.Must(t, syscall.Kill(machine.HolderPID(), syscall.SIGSTOP))
			rig.Succeed(t, machine.Command("stop"))
		},
		"SIGTERM during a restart": func(t *testing.T, relay *rig.Relay, machine *rig.Machine, device *rig.Process) {
			// The device waits two seconds for a relay that does not answer its farewell.
			relay.Signal(syscall.SIGSTOP)
			defer relay.Signal(syscall.SIGCONT)
			rig.Start(t, machine.Command("restart"))
			device.Expect("restarting")
			device.Signal(syscall.SIGTERM)
			device.Wait() // before the relay can answer, or the restart might overtake the signal
		},
		"a crash of the holder": func(t *testing.T, _ *rig.Relay, machine *rig.Machine, device *rig.Process) {
			holder := machine.HolderPID()
			device.Kill()
			rig.Must(t, syscall.Kill(holder, syscall.SIGABRT))
			awaitEnd(t, "the holder", holder)
			if trace, err := os.ReadFile(filepath.Join(machine.Home, "run", "holder.crash")); !strings.Contains(string(trace), "goroutine") {
				t.Errorf("it left no trace: %v", err)
			}
		},
		"both killed": func(t *testing.T, _ *rig.Relay, machine *rig.Machine, device *rig.Process) {
			device.Kill()
			rig.Must(t, syscall.Kill(machine.HolderPID(), syscall.SIGKILL))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay, machine, device := rig.StartBash(t, nil)
			daemon := startDaemon(t, relay.Client())
			holder := machine.HolderPID()
			end(t, relay, machine, device)
			device.Wait()
			awaitEnd(t, "the holder", holder)
			awaitEnd(t, "the daemon", daemon)
		})
	}
}

func TestAKilledHolderIsReplacedAndItsCallersAreTold(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	client := relay.Client()
	client.Run("mkdir project; cd project")
	// The call is cut off after its command has had an effect, so it must not read as failed.
	cutOff := client.Act("run", rig.Args{"command": fmt.Sprintf("kill -KILL %d; sleep 60", machine.HolderPID()), "waitMs": 40000})
	if cutOff.Status != protocol.StatusDone || !strings.Contains(cutOff.Text, "may have taken effect") {
		t.Errorf("the call that was under way gives %s: %s", cutOff.Status, cutOff.Text)
	}
	wantError(t, client.Act("run", rig.Args{"command": "touch ran"}), protocol.SessionExited)
	wantOutput(t, client.Run("basename $PWD; ls"), "project", 0)
	device.Expect("the shells have ended, because their holder")
}

func TestTheHolderStartsWithTheFirstSessionAndExitsAfterTheLast(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, nil)
	client := relay.Client()
	if client.Devices(); machine.HolderPID() != 0 {
		t.Error("a holder runs before any session")
	}
	session := client.Run("echo one").SessionID
	holder := machine.HolderPID()
	client.Act("close", rig.Args{"sessionId": session})
	client.Act("forget", rig.Args{"sessionId": session})
	awaitEnd(t, "the holder", holder)
	wantOutput(t, client.Run("echo two"), "two", 0)
}

func TestASecondDeviceThatIsTurnedAwayLeavesTheShells(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, nil)
	client := relay.Client()
	client.Run("kept=yes")
	if _, stderr, code := rig.Output(t, machine.Command("device")); code != 3 {
		t.Fatalf("the second device exits %d: %s", code, stderr)
	}
	wantOutput(t, client.Run("echo $kept"), "yes", 0)
}

func TestASessionKeepsItsApprovalModeAcrossARestart(t *testing.T) {
	t.Parallel()
	config := func(mode string) rig.Args {
		return rig.Args{"profiles": rig.Args{"prod": rig.Args{"command": "bash", "approval": mode}}}
	}
	relay, machine, device := rig.StartBash(t, config("off"))
	client := relay.Client()
	client.View("open", rig.Args{"profile": "prod", "name": "live"})
	machine.Configure(config("read-only"))
	rig.Succeed(t, machine.Command("restart"))
	machine.Configure(rig.Args{"profiles": rig.Args{"other": rig.Args{"command": "bash"}}})
	for range 2 {
		device.Kill()
		device, client.Epoch = machine.StartDevice(), ""
		wantError(t, client.Act("run", rig.Args{"sessionId": "live", "command": "true"}), protocol.Forbidden)
	}
}

func TestSharedServersAndTheDeviceHaveTheSameShells(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	relay, machine := rig.StartRelay(t), rig.NewMachine(t)
	machine.Pair(relay, "laptop")
	first := sharedServer(t, machine, "KUBECONFIG=first")
	wantOutput(t, first.View("run", rig.Args{"name": "work", "command": "kept=$KUBECONFIG", "waitMs": 40000}), "", 0)
	rig.Must(t, first.Session.Close())

	machine.StartDevice()
	for name, client := range map[string]*rig.Client{"second": sharedServer(t, machine, "KUBECONFIG=second"), "": relay.Client()} {
		wantOutput(t, client.View("run", rig.Args{"name": "work", "command": "echo $kept", "waitMs": 40000}), "first", 0)
		// A new shell gets the variables of the process that opens it, not the holder's.
		wantOutput(t, client.Run(`echo "[$KUBECONFIG]"`), "["+name+"]", 0)
	}
	console := machine.Command("console")
	console.Stdin = strings.NewReader("sessions\n")
	if listed := rig.Succeed(t, console); strings.Count(listed, "echo $kept") != 1 && strings.Count(listed, " work ") != 1 {
		t.Errorf("the console lists:\n%s", listed)
	}
}

// Wine has no exec, so there a restart leaves the first process waiting for the next.
func TestShellsOutliveTheDeviceUnderWine(t *testing.T) {
	t.Parallel()
	machine, relay := rig.NewWineMachine(t), rig.StartRelay(t)
	machine.Configure(rig.Args{"allowElevated": true, "profiles": rig.Args{"cmd": rig.Args{"command": "cmd.exe"}}})
	machine.Pair(relay, "windows")
	device, client := machine.StartDevice(), relay.Client()
	session := client.View("open", rig.Args{"profile": "cmd"}).SessionID
	client.View("input", rig.Args{"sessionId": session, "data": "set kept=yes\n"})
	wantKept := func(round int) {
		t.Helper()
		client.Epoch = ""
		want := fmt.Sprintf("yes-%d", round)
		typed := rig.Args{"sessionId": session, "data": fmt.Sprintf("echo %%kept%%-%d\n", round), "waitFor": want, "waitMs": 40000}
		if view := client.View("input", typed); !strings.Contains(view.Output, want) {
			t.Fatalf("round %d: %+v", round, view)
		}
	}
	device.Kill()
	device = machine.StartDevice()
	wantKept(0)
	for round := range 2 {
		rig.Succeed(t, machine.Command("restart"))
		wantKept(round + 1)
	}
	rig.Succeed(t, machine.Command("stop"))
	if code := device.Wait(); code != 0 {
		t.Errorf("the first process exits %d", code)
	}
	// Every program that Holdfast started has its home in its environment, or is a shell.
	for _, pid := range processesWith(t, "HOLDFAST_HOME="+rig.WinePath(machine.Home), "HOLDFAST_SESSION="+session) {
		awaitEnd(t, "a program", pid)
	}
}

// processesWith returns the processes that have any of some variables.
func processesWith(t *testing.T, variables ...string) (pids []int) {
	files, err := filepath.Glob("/proc/[0-9]*/environ")
	rig.Must(t, err)
	for _, file := range files {
		environ, _ := os.ReadFile(file) // it may have exited
		name, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "comm"))
		ours := strings.HasPrefix(string(name), "holdfast") || strings.HasPrefix(string(name), "cmd.exe")
		for _, variable := range variables {
			if pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file))); ours && strings.Contains(string(environ), variable+"\x00") {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
