package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/holdfast/holdfast/sessions"
)

// HomeVariable names the environment variable that moves the home folder.
const HomeVariable = "HOLDFAST_HOME"

// Home returns the absolute path of the folder that holds a device's state,
// and creates it, private to the user, if it is missing.
func Home() (string, error) {
	home, err := HomePath()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", fmt.Errorf("create the home folder: %w; set %s to a folder that you can write", err, HomeVariable)
	}
	return home, nil
}

// HomePath is like [Home], but creates nothing.
func HomePath() (string, error) {
	// cmd.exe keeps the quotes of set NAME="value".
	if home := strings.Trim(os.Getenv(HomeVariable), `" `); home != "" {
		return filepath.Abs(sessions.ExpandHome(home))
	}
	base, name := os.UserConfigDir, "holdfast"
	if runtime.GOOS == "windows" {
		base, name = os.UserCacheDir, "Holdfast" // %LOCALAPPDATA%, which does not roam
	}
	dir, err := base()
	if err != nil {
		return "", fmt.Errorf("find the home folder: %w; set %s", err, HomeVariable)
	}
	return filepath.Join(dir, name), nil
}

func (c *Config) expandHomes() {
	for i := range c.Roots {
		c.Roots[i].Path = sessions.ExpandHome(c.Roots[i].Path)
	}
	for name, p := range c.Profiles {
		if p.WSL == nil { // inside WSL, ~ is the Linux user's
			p.Command = sessions.ExpandHome(p.Command)
			c.Profiles[name] = p
		}
	}
	for name, in := range c.Integrations {
		in.Command = sessions.ExpandHome(in.Command)
		c.Integrations[name] = in
	}
}
