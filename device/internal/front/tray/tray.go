// Package tray shows a device that has no window as an icon in Windows's
// notification area. The icon's colour and text give the link's state and say
// when a password or an approval waits. On other systems it does nothing, and
// adds nothing to the binary.
package tray

import "github.com/holdfast/holdfast/device/internal/control"

// Config is what the icon shows and controls.
type Config struct {
	// Device is the process's own control client.
	Device *control.Client
	Home   string
	// Program is the path of this program, for starting its console.
	Program string
	// Dashboard returns the URL of the owner's pages.
	Dashboard func() (string, error)
	Quit      func()
	// Warn is told of a menu item that failed.
	Warn func(format string, args ...any)
}
