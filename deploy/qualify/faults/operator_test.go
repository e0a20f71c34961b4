//go:build linux

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/relaytest"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("want %q in: %s", want, got)
	}
}

func wantFailure(t *testing.T, relay *rig.Relay, want string, args ...string) {
	t.Helper()
	_, stderr, code := rig.Output(t, relay.Command(args...))
	if wantText(t, stderr, want); code != 1 {
		t.Fatalf("%q exited %d", args, code)
	}
}

func contents(t *testing.T, path ...string) string {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(path...))
	rig.Must(t, err)
	return string(file)
}

func TestAFullDiskRefusesEffectsAllowsCloseAndRecovers(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	relay, machine := rig.StartRelay(t), rig.NewMachine(t)
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	client := relay.Client()
	session := client.View("open", rig.Args{"name": "spare"}).SessionID
	earlier := rig.Args{"operationId": uuid.NewString(), "command": "echo earlier >> effects"}
	refused := rig.Args{"operationId": uuid.NewString(), "command": "echo refused >> effects"}
	client.View("run", earlier)

	free := limitWrites(t, relay.Process, 0)
	if reply := client.Act("run", refused); reply.Code() != protocol.Capacity || reply.Status != "" {
		t.Fatalf("got: %s", reply.Text)
	}
	wantText(t, client.Act("run", earlier).Text, "Nothing ran again")
	wantText(t, client.Act("close", rig.Args{"sessionId": session}).Text, "not recorded")
	if view := rig.Decode[rig.View](t, client.Call("terminal_read", rig.Args{"sessionId": session})); view.State != "exited" {
		t.Errorf("the closed session is %s", view.State)
	}
	rig.Succeed(t, relay.Command("backup", filepath.Join(t.TempDir(), "backup")))
	if effects := contents(t, machine.UserHome, "effects"); effects != "earlier\n" {
		t.Errorf("the effects are %q", effects)
	}
	free()
	client.View("run", refused)
	wantText(t, contents(t, machine.UserHome, "effects"), "earlier\nrefused\n")
}

// Its caller once waited out the whole call, for a result that could not be stored.
func TestACloseThatWasAdmittedAsTheDiskFilledIsAnswered(t *testing.T) {
	t.Parallel()
	relay, _, device := rig.StartBash(t, nil)
	client, id := relay.Client(), rig.Args{"operationId": uuid.NewString(), "waitMs": 0}
	session := client.View("open", nil).SessionID
	device.Signal(syscall.SIGSTOP)
	replies := submitAside(t, client, rig.Args{"operationId": id["operationId"], "epoch": client.Epoch, "action": "close", "sessionId": session})
	for client.Call("terminal_result", id).Status == "" {
		time.Sleep(10 * time.Millisecond)
	}
	free := limitWrites(t, relay.Process, 0)
	device.Signal(syscall.SIGCONT)
	wantText(t, (<-replies).Text, "not recorded")
	if reply := client.Call("terminal_result", id); reply.Status != protocol.StatusPending {
		t.Errorf("before it is stored: %s", reply.Text)
	}
	free()
	if id["waitMs"] = 40000; client.Call("terminal_result", id).Status != protocol.StatusDone {
		t.Error("the result was not stored later")
	}
}

// Were it refused, none of its sessions could be closed.
func TestALiveEpochReconnectsToAFullDiskWithAChangedDescription(t *testing.T) {
	t.Parallel()
	relay, epoch := rig.StartRelay(t), protocol.NewEpoch()
	options := &websocket.DialOptions{HTTPClient: rig.BearerClient(relay.AddDevice("laptop"))}
	for _, profile := range []string{"before", "after"} {
		socket, _, err := websocket.Dial(t.Context(), relay.URL+link.Path, options) //nolint:bodyclose // the library owns the body
		rig.Must(t, err)
		conn := link.NewConn(socket)
		conn.Send(link.Frame{Type: link.TypeHello, Version: link.Version, Epoch: epoch, Announcement: &link.Announcement{Description: link.Description{Profiles: []string{profile}}}})
		if frame, err := conn.Receive(t.Context()); err != nil || frame.Type != link.TypeWelcome {
			t.Errorf("%s: got %+v, %v", profile, frame.Refusal, err)
		}
		conn.Close()
		limitWrites(t, relay.Process, 0)
	}
}

func TestADiskWithNoFreeBlockStillStartsAndRecovers(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	relay, machine := rig.NewRelay(t), rig.NewMachine(t)
	if !mountSmallDisk(t, relay.Data, "4m") {
		t.Skip("mounting a tmpfs needs root")
	}
	relay.Start()
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	token := relay.Client().Token
	rig.ConnectWithToken(t, relay.URL, token).Run("true")
	free := fillSmallDisk(t, relay.Data)
	relay.Kill()
	relay.Start()
	relay.Expect("device connected")

	// The file's own free pages may hold an admission, but not this result.
	client := rig.ConnectWithToken(t, relay.URL, token)
	args := rig.Args{"operationId": uuid.NewString(), "epoch": client.Devices()[0].Epoch, "command": "echo once >> effects; seq 30000", "maxBytes": 200000}
	replies := runAside(t, client, args)
	relay.Expect("no space left on device")
	free()
	<-replies
	wantText(t, client.View("run", args).Output, "30000")
	if effects := contents(t, machine.UserHome, "effects"); effects != "once\n" {
		t.Errorf("the effects are %q", effects)
	}
}

// runAside runs a command without waiting for the reply.
func runAside(t *testing.T, client *rig.Client, args rig.Args) <-chan rig.Reply {
	args["action"], args["waitMs"] = "run", 40000
	return submitAside(t, client, args)
}

func submitAside(t *testing.T, client *rig.Client, args rig.Args) <-chan rig.Reply {
	replies := make(chan rig.Reply, 1)
	go func() {
		reply, err := client.Try(t.Context(), "terminal_submit", args)
		if err != nil {
			reply.Text = err.Error()
		}
		replies <- reply
	}()
	return replies
}

func TestASignalledRelayAnswersItsCallersAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			relay, machine, device := rig.StartBash(t, nil)
			client, id := relay.Client(), uuid.NewString()
			session := client.View("open", nil).SessionID
			replies := runAside(t, client, rig.Args{
				"operationId": id, "epoch": client.Epoch, "sessionId": session, "command": "echo began; until [ -e go ]; do sleep 0.1; done; echo ended",
			})
			client.Call("terminal_read", rig.Args{"sessionId": session, "cursor": 0, "waitFor": "began", "waitMs": 40000})
			relay.Signal(signal)
			if reply, code := <-replies, relay.Wait(); reply.Status != protocol.StatusPending || code != 0 {
				t.Fatalf("the relay exited %d, and its caller got: %s", code, reply.Text)
			}
			rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, "go"), nil, 0o600))
			relay.Start()
			wantText(t, rig.ConnectWithToken(t, relay.URL, client.Token).Call("terminal_result", rig.Args{"operationId": id, "waitMs": 40000}).Text, "ended")
			if device.Signal(signal); device.Wait() != 0 {
				t.Error("the device did not exit 0")
			}
		})
	}
}

func TestALockedOrDamagedDatabaseStopsTheRelayUntilARestore(t *testing.T) {
	t.Parallel()
	relay, backup := rig.StartRelay(t), filepath.Join(t.TempDir(), "backup")
	relay.AddDevice("laptop")
	rig.Succeed(t, relay.Command("backup", backup))
	if info, err := os.Stat(backup); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v (%v)", info, err)
	}
	wantFailure(t, relay, "is locked")
	wantFailure(t, relay, "the relay is running", "restore", backup)
	relay.Stop()

	path := filepath.Join(relay.Data, relaytest.FileName)
	rig.Must(t, os.Truncate(path, 9000))
	damaged := contents(t, path)
	for _, args := range [][]string{{"serve"}, {"add-device", "desktop"}, {"backup", backup + "2"}} {
		wantFailure(t, relay, "holdfast relay restore FILE", args...)
	}
	if contents(t, path) != damaged {
		t.Error("the damaged file changed")
	}
	wantText(t, rig.Succeed(t, relay.Command("restore", backup)), "Paired devices: laptop.")
	relay.Start()
}

func TestALostDatabaseARestoreAndADeviceRestartRunNothingAgain(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	backup, id := filepath.Join(t.TempDir(), "backup"), uuid.NewString()
	run := func() rig.Reply {
		return relay.Client().Act("run", rig.Args{"operationId": id, "command": "echo once >> effects"})
	}
	rig.Succeed(t, relay.Command("backup", backup))
	run()
	device.Kill()
	relay.Stop()
	rig.Must(t, os.Remove(filepath.Join(relay.Data, relaytest.FileName)))
	rig.Succeed(t, relay.Command("restore", backup))
	relay.Start()
	machine.StartDevice()
	wantText(t, run().Text, "Nothing ran again")
	if effects := contents(t, machine.UserHome, "effects"); effects != "once\n" {
		t.Errorf("the effects are %q", effects)
	}
}

// On Fly the relay cannot be stopped first, and a console is root's by default.
func TestRootRestoresARunningRelayOfAnotherUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	const user = 65532
	dir, err := os.MkdirTemp("", "holdfast-")
	rig.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	relay, backup := rig.NewRelay(t), filepath.Join(dir, "backup")
	// A child process makes the copy, so that no fork of this one holds it open.
	relay.Data, relay.Binary = dir, filepath.Join(dir, "holdfast")
	rig.Succeed(t, exec.Command("cp", rig.Binary(t), relay.Binary))
	rig.Must(t, os.Chown(dir, user, user))
	start := func() {
		cmd := relay.Command()
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		relay.Process = rig.Start(t, cmd)
	}
	relay.AddDevice("laptop")
	start()
	relay.Expect("relay listening")
	rig.Succeed(t, relay.Command("backup", backup))
	wantText(t, rig.Succeed(t, relay.Command("restore", "--next-start", backup)), "Restart the relay")
	relay.Stop()
	start()
	relay.Expect(`(?s)restored from a backup.*devices=\[laptop\].*relay listening`)
	relay.Stop()
	rig.Succeed(t, relay.Command("restore", backup))
	start()
	relay.Expect("relay listening")
}
