//go:build unix

package sessions

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// Elevated reports whether this process runs as root or, on Windows, with an
// administrator's elevated token. Its shells have the same rights.
func Elevated() bool { return os.Geteuid() == 0 }

// userEnviron is this process's environment. The rest of the user's comes from
// the shell's start-up files.
func userEnviron() []string { return os.Environ() }

// withUTF8 keeps the user's locale if it is a UTF-8 one that is installed,
// and otherwise replaces it with one that is.
func withUTF8(ctx context.Context, env []string) []string {
	fallback := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		fallback = "en_US.UTF-8"
	}
	locale := cmp.Or(lookupVariable(env, "LC_ALL"), lookupVariable(env, "LC_CTYPE"), lookupVariable(env, "LANG"))
	if strings.Contains(strings.ToUpper(locale), "UTF") && localeWorks(ctx, env) {
		return env
	}
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "LC_") })
	return append(env, "LANG="+fallback)
}

// localeWorks asks the C library, which complains of any category it lacks.
func localeWorks(ctx context.Context, env []string) bool {
	cmd := exec.CommandContext(ctx, "locale", "charmap")
	cmd.Env = env
	output, _ := cmd.CombinedOutput()
	return string(output) == "UTF-8\n"
}
