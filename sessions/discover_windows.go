package sessions

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/wsl"
)

// listTimeout keeps a stuck wsl.exe from holding up the other profiles.
const listTimeout = 5 * time.Second

func discover() map[string]Profile {
	profiles := wslProfiles(distributions())
	for _, name := range []string{"pwsh", "powershell"} {
		if path, err := findProgram(name + ".exe"); err == nil {
			profiles["windows-"+name] = Profile{Command: path}
		}
	}
	return profiles
}

// distributions lists WSL's distributions from the registry. If that has none
// it asks wsl.exe, unless that is the copy in Windows's own folder: that copy is
// present without WSL too, and may then offer to install it and wait for an answer.
func distributions() []string {
	if names := wsl.Registered(); len(names) > 0 {
		return names
	}
	exe, err := findProgram("wsl.exe")
	if err != nil || strings.EqualFold(exe, under("SystemRoot", `System32\wsl.exe`)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	names, _ := wsl.List(ctx, exe, Environ()) // It fails when there are none.
	return names
}

// usualPlaces lists where to look for a program, in order. An installed
// PowerShell comes before PATH, where the Store's alias may be: that fails to
// start in some logon sessions.
func usualPlaces(name string) []string {
	switch programName(name) {
	case "pwsh":
		return []string{under("ProgramFiles", `PowerShell\7\pwsh.exe`), name, under("LOCALAPPDATA", `Microsoft\WindowsApps\pwsh.exe`)}
	case "powershell":
		return []string{under("SystemRoot", `System32\WindowsPowerShell\v1.0\powershell.exe`), name}
	}
	places := []string{name}
	// The user's PATH may have grown since this process started.
	for _, folder := range filepath.SplitList(lookupVariable(userEnviron(), "PATH")) {
		if filepath.IsAbs(folder) {
			places = append(places, filepath.Join(folder, name))
		}
	}
	return append(places, under("SystemRoot", `System32\`+name))
}

// under returns a path in the folder that a variable names, or "" if it is unset.
func under(variable, path string) string {
	if folder := lookupVariable(userEnviron(), variable); folder != "" {
		return filepath.Join(folder, path)
	}
	return ""
}
