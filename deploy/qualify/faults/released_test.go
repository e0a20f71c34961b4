//go:build linux

package faults

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/relay/relaytest"
)

// The relay is upgraded under a running device, as an owner would do it.
func TestTheFirstReleasesDeviceAndDatabaseWorkWithThisRelay(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("builds an earlier commit")
	}
	need.Program(t, "bash")
	released := rig.BuildCommit(t, rig.FirstRelease)
	relay, machine := rig.NewRelay(t), rig.NewMachine(t)
	relay.Binary, machine.Program = released, []string{released}
	relay.Start()
	root, file := t.TempDir(), strings.Repeat("0123456789", 500_000)
	rig.Must(t, os.WriteFile(filepath.Join(root, "large"), []byte(file), 0o600))
	machine.Configure(rig.Args{"roots": []rig.Args{{"name": "files", "path": root}}, "fileLinks": true})
	machine.Pair(relay, "laptop")
	device, client := machine.StartDevice(), relay.Client()
	earlier := rig.Args{"operationId": uuid.NewString(), "command": "kept=$((6*7)); echo marked-$kept | tee -a effects"}
	before := client.View("run", earlier)

	relay.Stop()
	wantText(t, contents(t, relay.Data, relaytest.FileName), "marked-42")
	relay.Binary = rig.Binary(t)
	relay.Start()
	device.Expect(rig.Connected)
	if strings.Contains(contents(t, relay.Data, relaytest.FileName), "marked-42") {
		t.Error("the migrated file holds a result in clear")
	}
	client = rig.ConnectWithToken(t, relay.URL, client.Token)
	if after := client.View("run", maps.Clone(earlier)); after.Output != before.Output || contents(t, machine.UserHome, "effects") != "marked-42\n" {
		t.Errorf("repeating a call from before the upgrade gives %+v, not %+v", after, before)
	}
	// Large both ways, which this device takes only as whole frames.
	large := client.View("run", rig.Args{"command": ": " + strings.Repeat("x", 200_000) + "; seq 30000; echo still-$kept", "maxBytes": 250_000, "waitMs": 40000})
	if wantText(t, large.Output, "\n15000\n"); !large.Exited(0) {
		t.Errorf("the large command is %s", large.State)
	}
	wantText(t, client.Call("terminal_read", rig.Args{"sessionId": large.SessionID, "cursor": 0, "waitFor": "still-42", "maxBytes": 250_000}).Text, "still-42")
	// This device would take a credit on a download's socket for a fault.
	url := rig.Decode[struct{ URL string }](t, client.Effect("file_transfer", rig.Args{"path": "/files/large"})).URL
	if got := rig.Get(t, url, "").Body; got != file {
		t.Errorf("the download has %d of %d bytes", len(got), len(file))
	}
	if sessions := client.Devices()[0].Sessions; len(sessions) != 1 {
		t.Errorf("device_status lists %+v", sessions)
	}

	// A relay that has lost its database no longer makes even this device give up.
	data := relay.Data
	relay.Stop()
	relay.Data = t.TempDir()
	relay.Start()
	device.Expect("does not know this device.*Sessions are kept")
	device.Stop()
	relay.Stop()
	relay.Data = data
	relay.Start()
	rig.Succeed(t, relay.Command("remove-device", "laptop"))
	if _, stderr, code := rig.Output(t, machine.Command("device")); code != 3 {
		t.Errorf("once removed, the device exits %d: %s", code, stderr)
	}
}
