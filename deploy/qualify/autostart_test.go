//go:build linux

package qualify

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// systemctlScript stands in for a user's systemd, and starts nothing itself. Its
// states are those of systemd.service(5): "activating" while it waits to restart.
const systemctlScript = `#!/bin/sh
cd "${0%/*}"
case "$*" in
'--user show-environment' | '--user daemon-reload' | '--user enable holdfast.service') ;;
'--user start holdfast.service') echo active >state ;;
'--user stop holdfast.service') echo inactive >state ;;
'--user show --property=ActiveState --value holdfast.service') cat state ;;
*) exit 2 ;;
esac
`

// withSystemd puts that stand-in beside Tailscale's, and returns the file that holds the unit's state.
func withSystemd(t *testing.T, machine *rig.Machine) (n tailnet, state string) {
	n = newTailnet(t, machine)
	n.write("systemctl.sh", systemctlScript)
	n.write("state", "inactive\n")
	rig.Succeed(t, exec.Command("install", filepath.Join(n.folder, "systemctl.sh"), filepath.Join(n.folder, "systemctl")))
	machine.Env = append(machine.Env, "TMPDIR="+t.TempDir(), "SUDO_USER=") // autostart refuses a program in the temporary folder
	return n, filepath.Join(n.folder, "state")
}

func awaitText(t *testing.T, file, text string) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(10 * time.Millisecond) {
		if got, _ := os.ReadFile(file); strings.Contains(string(got), text) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s never had %q: %s", file, text, got)
		}
	}
}

func TestAutostartSaysThatTailscaleWaitsAndStopEndsTheWait(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	tailnet, state := withSystemd(t, machine)
	const allow = "https://login.tailscale.com/f/funnel?node=n1"
	tailnet.write("question", "\nFunnel is not enabled on your tailnet.\nTo enable, visit:\n\n         "+allow+"\n\n")
	up := rig.Start(t, machine.Command("up", "--tunnel", "tailscale", "--listen", rig.FreeAddress(t)))
	up.Expect("node=n1")
	fails := func(says string) {
		t.Helper()
		if stdout, stderr, code := rig.Output(t, machine.Command("autostart", "on", "--tunnel", "tailscale")); code == 0 || !strings.Contains(stderr, says) {
			t.Errorf("want %q; it exits %d: %s%s", says, code, stdout, stderr)
		}
	}
	fails("was not started by autostart")
	tailnet.write("state", "active\n") // from here on, it is the unit's
	fails(allow)
	awaitText(t, filepath.Join(machine.UserHome, ".config/systemd/user/holdfast.service"), "\" up --tunnel tailscale\n")
	if status := rig.Succeed(t, machine.Command("status")); !strings.Contains(status, allow) {
		t.Errorf("status prints:\n%s", status)
	}
	rig.Succeed(t, machine.Command("stop"))
	if code := up.Wait(); code != 0 {
		t.Errorf("it exits %d, so it would be started again", code)
	}

	tailnet.write("state", "activating\n")
	elsewhere := machine.Command("stop")
	elsewhere.Env = append(elsewhere.Env, "HOLDFAST_HOME="+t.TempDir())
	wantStop(t, elsewhere, "Nothing is running")
	wantStop(t, machine.Command("stop"), "about to start")
	awaitText(t, state, "inactive")
}

func TestCtrlCEndsTheShellsOfADeviceThatHasNoLinkYet(t *testing.T) {
	t.Parallel()
	machine := bashMachine(t, rig.Args{})
	tailnet := newTailnet(t, machine)
	tailnet.write("question", "To enable, visit:\n")
	daemon := startDaemon(t, sharedServer(t, machine))
	up := rig.Start(t, machine.Command("up", "--tunnel", "tailscale", "--listen", rig.FreeAddress(t)))
	up.Expect("To enable")
	up.Signal(os.Interrupt)
	up.Wait()
	awaitEnd(t, "the daemon", daemon)
}

func wantStop(t *testing.T, stop *exec.Cmd, says string) {
	t.Helper()
	if stdout := rig.Succeed(t, stop); !strings.Contains(stdout, says) {
		t.Errorf("stop prints %q, want %q", stdout, says)
	}
}

func TestStopEndsASupervisorThatWaitsToStartItsDeviceAgain(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	machine.Pair(rig.StartRelay(t), "laptop")
	machine.Configure(rig.Args{"mistake": true})
	supervisor := rig.Start(t, machine.Command("autostart", "supervise", machine.Home))
	awaitText(t, filepath.Join(machine.Home, "device.log"), "starting it again")
	wantStop(t, machine.Command("stop"), "about to start")
	if code := supervisor.Wait(); code != 0 {
		t.Errorf("the supervisor exits %d, so launchd would start it again", code)
	}
}

func TestStopReachesADeviceInTheMiddleOfARestart(t *testing.T) {
	t.Parallel()
	relay, machine := rig.StartRelay(t), bashMachine(t, rig.Args{})
	program := machine.Install()
	machine.Pair(relay, "laptop")
	device := machine.StartDevice()
	daemon := startDaemon(t, relay.Client())

	// The new program waits at a gate, as one does while a virus scanner reads it.
	machine.Program = []string{rig.Binary(t)}
	folder := t.TempDir()
	gate := filepath.Join(folder, "gate")
	script := "#!/bin/sh\n[ $1 != version ] || exit 0\necho at the gate\nuntil [ -e '" + gate + "' ]; do sleep 0.02; done\nexec '" + rig.Binary(t) + "' \"$@\"\n"
	rig.Must(t, os.WriteFile(filepath.Join(folder, "script"), []byte(script), 0o600))
	rig.Succeed(t, exec.Command("install", filepath.Join(folder, "script"), program))
	rig.Start(t, machine.Command("restart"))
	device.Expect("at the gate")
	rig.Succeed(t, machine.Command("stop"))
	rig.Must(t, os.WriteFile(gate, nil, 0o600))
	if code := device.Wait(); code != 0 {
		t.Errorf("the device exits %d", code)
	}
	awaitEnd(t, "the daemon", daemon)
	machine.StartDevice() // a stop holds nothing back that is started after it
}
