package sessions

import (
	"context"
	"os"
	"sync"

	"golang.org/x/sys/windows"
)

// Elevated reports whether this process runs as root or, on Windows, with an
// administrator's elevated token. Its shells have the same rights.
func Elevated() bool {
	if windows.GetCurrentProcessToken().IsElevated() {
		return true
	}
	// An ordinary token has this group for denial only, which is not membership.
	administrators, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err != nil {
		return true
	}
	member, err := windows.Token(0).IsMember(administrators)
	return member || err != nil
}

// userEnviron is this process's environment, completed from the user's real one.
func userEnviron() []string { return fillIn(os.Environ(), firstSettings(), currentSettings()) }

var firstSettings = sync.OnceValue(currentSettings)

// currentSettings returns the environment that a new sign-in would get.
func currentSettings() []string {
	var token windows.Token
	// CreateEnvironmentBlock documents that it needs these rights.
	const access = windows.TOKEN_QUERY | windows.TOKEN_DUPLICATE | windows.TOKEN_IMPERSONATE
	if windows.OpenProcessToken(windows.CurrentProcess(), access, &token) != nil {
		return nil
	}
	defer func() { _ = token.Close() }()
	env, _ := token.Environ(false) // a shell can still start with the process's own
	return env
}

// withUTF8 has nothing to do: on Windows the encoding belongs to the console.
func withUTF8(_ context.Context, env []string) []string { return env }
