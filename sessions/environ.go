package sessions

import (
	"maps"
	"runtime"
	"slices"
	"strings"
)

// sessionVariable holds a shell's session id, so that a start-up file can tell
// that it runs in Holdfast.
const sessionVariable = "HOLDFAST_SESSION"

// Environ returns the part of the user's environment that the system and
// ordinary tools need, as NAME=value entries. It is the base of every shell's
// environment, and suits any other child that should not see credentials.
//
// On Windows, this process's environment is first completed from the user's
// settings as they are now, whatever the process was started with.
func Environ() []string {
	return slices.DeleteFunc(userEnviron(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !isAllowed(name, value)
	})
}

// Withheld returns, in order, the names of the user's variables that the
// profile's shells do not get and that PassEnv could pass.
func (p Profile) Withheld() []string {
	given := slices.Concat(terminalVariables(runtime.GOOS != "windows"), p.variables())
	var names []string
	for _, entry := range userEnviron() {
		name, value, _ := strings.Cut(entry, "=")
		if _, replaced := findVariable(given, name); name != "" && !replaced && !isAllowed(name, value) && !isOwnVariable(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// variableKey is a name as the system compares it.
func variableKey(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func isOwnVariable(name string) bool { return strings.HasPrefix(strings.ToUpper(name), "HOLDFAST_") }

// findVariable returns a variable's value: that of its last entry.
func findVariable(env []string, name string) (value string, found bool) {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); variableKey(key) == variableKey(name) {
			return value, true
		}
	}
	return "", false
}

// lookupVariable is findVariable for callers to whom unset and empty are alike.
func lookupVariable(env []string, name string) string {
	value, _ := findVariable(env, name)
	return value
}

// variables returns what the profile adds to the environment.
func (p Profile) variables() []string {
	var env []string
	users := userEnviron()
	for _, name := range p.PassEnv {
		if value, ok := findVariable(users, name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		env = append(env, name+"="+p.Env[name])
	}
	return env
}
