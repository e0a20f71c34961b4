package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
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
		return filepath.Abs(expandHome(home))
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

// expandHome replaces a leading ~ with the user's folder.
func expandHome(path string) string {
	rest, found := strings.CutPrefix(path, "~")
	if !found || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return filepath.Join(dir, rest)
}

func (c *Config) expandHomes() {
	for i := range c.Roots {
		c.Roots[i].Path = expandHome(c.Roots[i].Path)
	}
	for name, p := range c.Profiles {
		if p.WSL == nil { // inside WSL, ~ is the Linux user's
			p.Command = expandHome(p.Command)
			c.Profiles[name] = p
		}
	}
	for name, in := range c.Integrations {
		in.Command = expandHome(in.Command)
		c.Integrations[name] = in
	}
}
