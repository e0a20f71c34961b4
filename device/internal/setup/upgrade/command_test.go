package upgrade

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/owner"
)

// The device here has always just started, as after a crash in the middle of a download.
func TestADeviceThatLosesTheUpgradeIsNotReportedAsUpgraded(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	var asked atomic.Int32
	device := control.NewServer(control.Config{Role: "device", Controls: map[string]action.Control{
		owner.ControlUpgrade: control.Typed(func(context.Context, control.None) (owner.Upgrade, error) {
			asked.Add(1)
			return owner.Upgrade{Busy: true}, nil
		}),
		owner.ControlUpgradeState: control.Typed(func(context.Context, control.None) (owner.Upgrade, error) {
			return NewService(Installation{}).State(), nil
		}),
	}})
	defer device.Close()
	if err := device.Listen(home); err != nil {
		t.Fatal(err)
	}
	if state, err := upgradeDevice(t.Context(), home, device.Client(), new(display)); err == nil || asked.Load() != 2 {
		t.Errorf("after %d requests it gives %+v, %v", asked.Load(), state, err)
	}
}
