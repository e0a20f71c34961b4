package sessions

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Discover returns a profile for each shell that is installed: windows-pwsh,
// windows-powershell and wsl-<distribution> on Windows; bash, zsh, fish and pwsh
// elsewhere, or sh if there is none of those. Under WSL and on macOS they are login
// shells. It starts no shell.
func Discover() map[string]Profile { return discover() }

// DefaultProfile names the profile to use when a caller names none:
// PowerShell on Windows and the login shell elsewhere, or failing that the
// first by name. It returns "" only if there are no profiles.
func DefaultProfile(profiles map[string]Profile) string {
	preferred := []string{"windows-pwsh", "pwsh", "windows-powershell", "powershell"}
	if runtime.GOOS != "windows" {
		preferred = []string{filepath.Base(os.Getenv("SHELL")), "bash", "zsh", "pwsh"}
	}
	names := slices.Sorted(maps.Keys(profiles))
	for _, want := range preferred {
		if _, ok := profiles[want]; ok {
			return want
		}
		for _, name := range names {
			if p := profiles[name]; p.WSL == nil && programName(p.Command) == want {
				return name
			}
		}
	}
	if len(names) == 0 {
		return ""
	}
	return names[0]
}

// wslProfiles names a profile after each distribution that people work in.
func wslProfiles(distributions []string) map[string]Profile {
	profiles := map[string]Profile{}
	for _, distribution := range distributions {
		name := strings.ToLower(distribution)
		if strings.HasPrefix(name, "docker-desktop") || strings.HasPrefix(name, "rancher-desktop") {
			continue
		}
		short := strings.TrimSuffix(name, "-linux")
		if !slices.ContainsFunc(distributions, func(other string) bool { return strings.EqualFold(other, short) }) {
			name = short
		}
		if p := (Profile{WSL: &WSL{Distribution: distribution}}); p.Validate() == nil {
			profiles["wsl-"+name] = p
		}
	}
	return profiles
}
