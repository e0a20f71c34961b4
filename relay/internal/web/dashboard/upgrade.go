package dashboard

import (
	"context"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/broker"
)

// markBehind notes the devices that an upgrade would change. A build whose
// version has no order, such as one from a checkout, counts if it differs.
func (d *Dashboard) markBehind(devices []broker.Presence) {
	served := d.config.ServedVersion
	for i, device := range devices {
		if !device.BuiltIn && device.Build != "" && device.Build != served && !build.Newer(device.Build, served) {
			devices[i].Behind = served
		}
	}
}

func (d *Dashboard) restartDevice(ctx context.Context, r onDevice[protocol.Validity]) (none, error) {
	return decide[none](ctx, d.config.Broker, r.Device, owner.ControlRestart, &r.Args, &r.Args)
}

func (d *Dashboard) upgradeDevice(ctx context.Context, r onDevice[protocol.Validity]) (owner.Upgrade, error) {
	upgrade, err := decide[owner.Upgrade](ctx, d.config.Broker, r.Device, owner.ControlUpgrade, &r.Args, &r.Args)
	reveal(&upgrade.Text)
	return upgrade, err
}

func (d *Dashboard) upgradeState(ctx context.Context, r onDevice[none]) (owner.Upgrade, error) {
	upgrade, err := control[owner.Upgrade](ctx, d.config.Broker, r.Device, owner.ControlUpgradeState, r.Args)
	reveal(&upgrade.Text)
	return upgrade, err
}
