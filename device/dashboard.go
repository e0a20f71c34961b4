package device

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/home/config"
)

// controlDashboard answers with a new link to the dashboard of `holdfast up`.
// It goes by local control, which refuses that process's own shells.
const controlDashboard = "dashboard"

// dashboardLink serves controlDashboard.
func (d *Device) dashboardLink(context.Context, control.None) (string, error) {
	return d.options.DashboardLink()
}

// dashboardCommand is "holdfast dashboard".
type dashboardCommand struct{}

func (dashboardCommand) Run(ctx context.Context) error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	processes, err := control.List(ctx, home)
	if err != nil {
		return err
	}
	for _, process := range processes {
		if process.Role != "up" {
			continue
		}
		link, err := control.Call[string](ctx, process, controlDashboard, control.None{})
		if err != nil {
			return errors.New(control.Message(err))
		}
		_, err = fmt.Println(link)
		return err
	}
	return errors.New("`holdfast up` is not running. Start it; or, for a relay elsewhere, open that relay's address in a browser")
}
