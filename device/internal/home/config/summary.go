package config

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/sessions"
)

// summary lists what c sets up on this machine. Things that are missing are
// only marked, since they may arrive after the configuration does.
func (c Config) summary(home string) (string, error) {
	var b strings.Builder
	row := func(label, text string) { fmt.Fprintf(&b, "  %-12s %s\n", label, text) }
	row("approval", string(c.Approval))
	profiles, err := c.describeProfiles()
	if err != nil {
		return "", err
	}
	for _, profile := range profiles {
		row("profile", profile)
	}
	if len(c.PassEnv) > 0 {
		row("passEnv", strings.Join(c.PassEnv, ", "))
	}
	if c.RemoteSecrets {
		row("passwords", "may be typed on the dashboard (remoteSecrets)")
	}
	for _, root := range c.Roots {
		row("root", root.describe())
	}
	for _, name := range sortedKeys(c.Integrations) {
		in := c.Integrations[name]
		text := name
		if _, found := in.Program(); in.Command != "" && !found {
			text += notFound(in.Command)
		}
		if _, err := in.Resolve(vault.Open(home)); err != nil {
			text += " - " + strings.ReplaceAll(err.Error(), "\n", " - ")
		}
		row("integration", text)
	}
	return b.String(), nil
}

func (c Config) describeProfiles() ([]string, error) {
	if !c.Terminals {
		return []string{"none: terminals are off"}, nil
	}
	profiles, defaultName, err := c.SessionProfiles()
	var lines []string
	for _, name := range sortedKeys(profiles) {
		line, p := name, c.Profiles[name]
		if name == defaultName {
			line += " (default)"
		}
		if p.Approval != "" {
			line += ", approval " + string(p.Approval)
		}
		if p.WSL == nil {
			line += missingProgram(p.Command)
			if cwd := sessions.ExpandHome(p.Cwd); filepath.IsAbs(cwd) {
				line += missingFolder(cwd)
			}
		}
		lines = append(lines, line)
	}
	return lines, err
}

func (r Root) describe() string {
	access := "read-only"
	if r.Write {
		access = "read and write"
	}
	return fmt.Sprintf("/%s = %s (%s)%s", r.Name, r.Path, access, missingFolder(r.Path))
}

func missingProgram(command string) string {
	if _, err := exec.LookPath(command); command == "" || err == nil {
		return ""
	}
	return notFound(command)
}

func notFound(command string) string {
	if strings.Contains(command, " ") {
		return fmt.Sprintf(` - program %q is not found; its arguments go in "args"`, command)
	}
	return fmt.Sprintf(" - program %q is not found", command)
}

func missingFolder(path string) string {
	if path == "" || isFolder(path) {
		return ""
	}
	return fmt.Sprintf(" - folder %q is not found", path)
}
