//go:build unix

package qualify

import (
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

func TestPhoneWithADeviceOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("builds an earlier commit")
	}
	relay, machine := rig.NewRelay(t), bashMachine(t, rig.Args{"approval": "ask"})
	machine.Program = []string{rig.BuildCommit(t, rig.FirstRelease)}
	network := relay.BehindNetwork()
	relay.Start()
	machine.Pair(relay, "laptop")
	device, client, tab := machine.StartDevice(), relay.Client(), browser.NewTab(t)

	// Its periods approve all that waits, so all of that must be read first.
	held := holdIn(t, client, "work", ": "+strings.Repeat("padding ", 1000)+"; echo old$((1+1))")
	tab.Open(relay.URL + "/unlock")
	tab.Tap("#unlock .read-first")
	tab.Tap("#unlock-now")
	held.wantOutput(t, "old2")

	network.Devices.Stall()
	network.Devices.Cut()
	tab.Sees("#bar", "0 of 1")
	tab.Tap("#stop")
	tab.Sees("#bar", "laptop (offline) has not heard yet")
	tab.Tap("#resume")
	tab.Sees("#bar", "Live")
	network.Devices.Resume()
	device.Expect(rig.Connected)
	held = holdIn(t, client, "work", "touch never")
	tab.Tap(".deny")
	held.wantFailure(t, protocol.ApprovalDenied)

	tab.Tap("#unlock-now")
	tab.Tap(".lock")
	tab.Counts(".period", 0)
	holdIn(t, client, "work", "touch never")

	tab.Open(relay.URL + "/watch/laptop/work")
	tab.Sees(".xterm-rows", "old2")
	tab.Sees("#notices", "Upgrade Holdfast on laptop")
	tab.Tap(".count")
	tab.Sees(".request", "touch never")
	tab.Look("session-request")
}
