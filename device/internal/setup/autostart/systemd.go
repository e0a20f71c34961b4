//go:build !windows

package autostart

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config"
)

const unitName = "holdfast.service"

// The unit has no sandbox, because its shells must be able to do what their
// user can. KillMode leaves them to the device, which ends them when it is stopped
// but not when it crashes.
const unitFormat = `# Written by "holdfast autostart on". Put changes in "systemctl --user edit holdfast".
[Unit]
Description=Holdfast device
StartLimitIntervalSec=0

[Service]
ExecStart=%s %s
Environment=%s
Environment=%s
Restart=on-failure
RestartSec=5
RestartPreventExitStatus=%d
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`

type systemd struct {
	file   string
	manage manager
}

func newSystemd(configDir string, m manager) systemd {
	return systemd{filepath.Join(configDir, "systemd", "user", unitName), m}
}

func (s systemd) control(args ...string) error {
	_, err := s.manage("systemctl", append([]string{"--user"}, args...)...)
	return err
}

func unitText(e entry) (string, error) {
	if strings.ContainsAny(e.program, `"'\$*?[`) {
		return "", fmt.Errorf("systemd cannot start %q, whose path has a special character; move Holdfast to another folder", e.program)
	}
	return fmt.Sprintf(unitFormat, quote(e.program), strings.Join(deviceArguments(e.tunnel), " "), homeSetting(e.home), quote("PATH="+e.path), ExitDoNotRestart), nil
}

func quote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(s) + `"`
}

func homeSetting(home string) string { return quote(config.HomeVariable + "=" + home) }

func (s systemd) register(e entry) error {
	text, err := unitText(e)
	if err != nil {
		return err
	}
	if err := s.control("show-environment"); err != nil {
		return fmt.Errorf("systemd is not running for this user (%w); sign in as the user directly, "+
			"set systemd=true in /etc/wsl.conf under WSL, or run `holdfast device` from your own service manager", err)
	}
	if err := writeEntry(s.file, text); err != nil {
		return err
	}
	return s.control("enable", unitName) // which also reloads the file
}

func (s systemd) start(entry) error { return s.control("start", unitName) }

// unregister removes the link that "enable" made itself, so that it also works
// while no systemd answers.
func (s systemd) unregister() error {
	if err := removeEntry(s.link()); err != nil {
		return err
	}
	return removeEntry(s.file)
}

func (s systemd) link() string {
	return filepath.Join(filepath.Dir(s.file), "default.target.wants", unitName)
}

func (s systemd) stop() error {
	if state := s.state(); state != "active" && state != "activating" {
		return nil
	}
	if err := s.control("stop", unitName); err != nil {
		return err
	}
	return s.control("daemon-reload")
}

// CancelRestart keeps systemd from starting a home's failed device again, and
// reports whether it was about to. The entry stays. On other systems that is the
// supervisor's work, and it learns of a stop by itself.
func CancelRestart(home string) (cancelled bool, err error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return false, nil //nolint:nilerr // With no such folder there is no unit.
	}
	s := newSystemd(dir, runManager)
	if unit, _ := os.ReadFile(s.file); !strings.Contains(string(unit), homeSetting(home)) {
		return false, nil
	}
	waiting := s.state() == "activating"
	return waiting, s.stop()
}

// state is "activating" between a failure and the next start.
func (s systemd) state() string {
	state, _ := s.manage("systemctl", "--user", "show", "--property=ActiveState", "--value", unitName)
	return state
}

func (s systemd) status() (status, error) {
	return status{
		on: exists(s.file) && exists(s.link()), running: s.state() == "active",
		where: s.file, log: "journalctl --user -u holdfast",
	}, nil
}
