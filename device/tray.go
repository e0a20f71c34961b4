package device

import "github.com/holdfast/holdfast/device/internal/front/tray"

// showTray shows the icon of a device that has no console, until it stops.
func (d *Device) showTray(relayURL string) {
	dashboard := d.options.DashboardLink
	if dashboard == nil {
		dashboard = func() (string, error) { return relayURL, nil }
	}
	tray.Run(d.life, tray.Config{
		Device: d.control.Client(), Home: d.options.Home, Program: executable, Dashboard: dashboard, Quit: d.dismiss, Warn: d.events.Warn,
	})
}
