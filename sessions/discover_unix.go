//go:build unix

package sessions

import (
	"os"
	"path/filepath"
	"runtime"
)

func discover() map[string]Profile {
	profiles := map[string]Profile{}
	for _, name := range []string{"bash", "zsh", "fish", "pwsh"} {
		command := name
		if login := os.Getenv("SHELL"); filepath.Base(login) == name && isProgram(login) {
			command = login
		}
		if path, err := findProgram(command); err == nil {
			profiles[name] = Profile{Command: path, Args: loginArguments()}
		}
	}
	if len(profiles) == 0 && isProgram("/bin/sh") {
		profiles["sh"] = Profile{Command: "/bin/sh", Args: loginArguments()}
	}
	return profiles
}

// loginArguments makes a login shell on macOS and inside WSL, as their terminals
// do. No desktop session has read ~/.profile or ~/.zprofile there.
func loginArguments() []string {
	if runtime.GOOS == "darwin" || os.Getenv("WSL_DISTRO_NAME") != "" {
		return []string{"-l"}
	}
	return nil
}

// usualPlaces lists where to look for a program, in order. The folders are for
// a process that was started with a bare PATH, as desktop apps do.
func usualPlaces(name string) []string {
	return []string{name, "/opt/homebrew/bin/" + name, "/usr/local/bin/" + name, "/usr/bin/" + name, "/bin/" + name}
}
