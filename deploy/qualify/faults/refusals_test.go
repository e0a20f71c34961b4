//go:build linux

package faults

import (
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func TestAnEmptyRelayEndsNoShellAndARevocationMadeMeanwhileDoes(t *testing.T) {
	t.Parallel()
	relay, _, device := rig.StartBash(t, nil)
	token, data := relay.Client().Token, relay.Data
	run := func(command string) string {
		return rig.ConnectWithToken(t, relay.URL, token).View("run", rig.Args{"name": "work", "command": command, "waitMs": 40000}).Output
	}
	run("kept=$((6*7))")
	for _, relay.Data = range []string{t.TempDir(), data} {
		relay.Stop()
		relay.Start()
		if relay.Data != data {
			device.Expect("does not know this device")
		}
	}
	device.Expect(rig.Connected)
	wantText(t, run("echo is-$kept"), "is-42")

	relay.Stop()
	rig.Succeed(t, relay.Command("remove-device", "laptop"))
	relay.Start()
	if device.Expect("the owner removed this device"); device.Wait() != 3 {
		t.Error("the revoked device did not exit with code 3")
	}
}
