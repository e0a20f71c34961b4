package sessions

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Profile says how to start one kind of shell. Callers choose among profiles,
// never an executable or a user.
type Profile struct {
	// Command is a program on PATH, or the path of one. With WSL it is looked
	// up inside the distribution. With neither Command nor Args, WSL starts the
	// user's own shell as a login shell; with only Args, bash.
	Command string `json:"command,omitempty"`
	// Args are passed to Command.
	Args []string `json:"args,omitempty"`
	// Cwd is the folder to start in. It defaults to the home folder, which ~
	// also names and at which relative paths start. If set, it wins over a cd
	// in the shell's start-up files.
	Cwd string `json:"cwd,omitempty"`
	// PassEnv names variables of the user's that the shell gets besides
	// those of [Environ]. HOLDFAST_ variables are never passed.
	PassEnv []string `json:"passEnv,omitempty"`
	// Env sets variables, overriding all others.
	Env map[string]string `json:"env,omitempty"`
	// WSL, if set, runs the shell in the Windows Subsystem for Linux.
	WSL *WSL `json:"wsl,omitempty"`
}

// WSL chooses a distribution and a user in it. Either may be left empty for
// WSL's default.
type WSL struct {
	Distribution string `json:"distribution,omitempty"`
	User         string `json:"user,omitempty"`
}

// Validate reports what is wrong with a profile, without looking at the machine.
func (p Profile) Validate() error {
	if p.Command == "" && p.WSL == nil {
		return errors.New(`it needs "command" or "wsl"`)
	}
	texts := slices.Concat([]string{p.Command, p.Cwd}, p.Args, slices.Collect(maps.Values(p.Env)))
	if strings.ContainsRune(strings.Join(texts, ""), 0) {
		return errors.New(`"command", "args", "cwd" and "env" cannot contain a NUL character`)
	}
	if i := slices.IndexFunc(p.PassEnv, isOwnVariable); i >= 0 {
		return fmt.Errorf(`%s cannot be in "passEnv": HOLDFAST_ variables may hold credentials`, p.PassEnv[i])
	}
	for _, name := range slices.Concat(p.PassEnv, slices.Sorted(maps.Keys(p.Env))) {
		if name == "" || strings.ContainsAny(name, "=\x00") || p.WSL != nil && strings.ContainsAny(name, ":/") {
			return fmt.Errorf("%q is not a variable's name", name)
		}
		if p.WSL != nil && strings.EqualFold(name, "PATH") {
			return errors.New("WSL makes its own PATH: change it in the distribution's ~/.bashrc instead")
		}
	}
	if p.WSL != nil {
		return p.WSL.validate()
	}
	return nil
}

// validate refuses what would need quotes, which wsl.exe does not understand
// around these two names.
func (w WSL) validate() error {
	for _, name := range []string{w.Distribution, w.User} {
		if strings.HasPrefix(name, "-") || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == '"' }) {
			return fmt.Errorf("%q cannot be a WSL distribution or user: such names have no spaces, quotes or leading dash", name)
		}
	}
	return nil
}
