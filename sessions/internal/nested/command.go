// Package nested weighs the evidence that a shell inside a session is at its
// prompt: what was started, how the prompt reads, and what was typed since. A
// wrong yes types into a database or an editor, so what is not known is a no.
package nested

import (
	"regexp"
	"slices"
	"strings"
)

// Route says how a command reaches a shell.
type Route struct {
	// Program is the first program on the way, such as ssh or sudo, or the shell itself.
	Program string
	// Target is the ssh destination, if there is one.
	Target string
	// Remote says that the shell may be on another machine or in a container.
	Remote bool
}

// String describes the route, as in "ssh web1".
func (r Route) String() string { return strings.TrimSpace(r.Program + " " + r.Target) }

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

const (
	shells = "sh bash zsh fish dash ash ksh mksh"
	// Images whose default command is a shell.
	shellImages = "ubuntu debian alpine busybox fedora centos rockylinux almalinux archlinux amazonlinux bash"
	// These run the program that ends their arguments, or by default a shell.
	localWrappers = "bwrap firejail unshare nsenter chroot schroot setpriv systemd-run proot fakeroot flatpak sandbox-exec " +
		"env nice ionice setsid taskset arch time busybox direnv uv poetry pipenv conda mise pixi"
	remoteWrappers = "docker podman nerdctl docker-compose kubectl oc lxc incus systemd-nspawn apptainer singularity"
)

// shellSubcommands give a shell if nothing but a name follows them.
var shellSubcommands = map[string]Route{
	"nix develop": {}, "nix shell": {}, "guix shell": {}, "poetry shell": {}, "pipenv shell": {}, "hatch shell": {}, "pixi shell": {}, "devbox shell": {},
	"vagrant ssh": {Remote: true}, "multipass shell": {Remote: true}, "limactl shell": {Remote: true}, "machinectl shell": {Remote: true},
	"toolbox enter": {Remote: true}, "distrobox enter": {Remote: true}, "tailscale ssh": {Remote: true}, "minikube ssh": {Remote: true},
}

// Starts reports whether a command line ends by starting an interactive shell.
func Starts(line string) (Route, bool) {
	words, ok := lastCommand(line)
	if !ok {
		return Route{}, false
	}
	return StartsWith(words)
}

// IsShell reports whether a program and its arguments are an interactive shell.
func IsShell(words []string) bool {
	if len(words) == 0 || !oneOf(programName(words[0]), shells) {
		return false
	}
	options, operands := splitOptions(words[1:], "oOC", "--rcfile --init-file --init-command")
	return len(operands) == 0 && !hasAny(options, "-c --command --version --help")
}

var assignment = regexp.MustCompile(`^\w+=`)

// StartsWith is Starts for a program and its arguments.
func StartsWith(words []string) (Route, bool) {
	for len(words) > 0 && (assignment.MatchString(words[0]) || oneOf(words[0], "exec command")) {
		words = words[1:]
	}
	if len(words) == 0 {
		return Route{}, false
	}
	name, args := programName(words[0]), words[1:]
	route := Route{Program: name}
	// through continues with the command that the program was given, if any.
	through := func(command string, given bool) (Route, bool) {
		if !given {
			return route, true
		}
		inner, ok := Starts(command)
		route.Remote = route.Remote || inner.Remote
		return route, ok
	}
	switch {
	case IsShell(words):
		return route, true
	case oneOf(name, shells):
		options, operands := splitOptions(args, "oO", "")
		if options["-c"] && len(operands) > 0 {
			return Starts(operands[0])
		}
	case name == "ssh":
		const valued = "BbcDEeFIiJLlmOoPpQRSWw"
		options, operands := splitOptions(args, valued, "")
		if len(operands) == 0 || hasAny(options, "-N -W -T -s -f -n -O -G") {
			break
		}
		_, command := splitOptions(operands[1:], valued, "") // options may follow the destination
		route.Target, route.Remote = operands[0], true
		return through(strings.Join(command, " "), len(command) > 0)
	case name == "sshpass":
		_, operands := splitOptions(args, "pfdP", "")
		return StartsWith(operands)
	case oneOf(name, "sudo doas run0"):
		options, operands := splitOptions(args, "CDghpRrTtUu", "--user --group --chdir --prompt")
		if len(operands) == 0 {
			return route, name == "run0" || hasAny(options, "-i -s --login --shell")
		}
		inner, ok := StartsWith(operands)
		route.Remote = inner.Remote
		return route, ok
	case oneOf(name, "su runuser newgrp nix-shell"):
		if i := slices.Index(args, "--"); i >= 0 && name == "runuser" {
			return StartsWith(args[i+1:])
		}
		return through(commandOption(args))
	case name == "wsl":
		options, operands := splitOptions(args, "du", "--distribution --user --cd --shell-type")
		route.Remote = true
		for option := range options {
			if !oneOf(option, "-d -u -e --distribution --user --cd --shell-type --exec --system") {
				return route, false
			}
		}
		operands = slices.DeleteFunc(operands, func(word string) bool { return word == "~" })
		return through(strings.Join(operands, " "), len(operands) > 0)
	}
	return wraps(route, args)
}

// wraps judges the programs whose options are too many to parse.
func wraps(route Route, args []string) (Route, bool) {
	name := route.Program
	if len(args) > 0 {
		if known, ok := shellSubcommands[name+" "+args[0]]; ok {
			_, given := commandOption(args)
			return Route{Program: name, Remote: known.Remote}, !given && !slices.Contains(args, "--") && (len(args) <= 2 || name == "nix")
		}
	}
	if route.Remote = oneOf(name, remoteWrappers); !route.Remote && !oneOf(name, localWrappers) {
		return route, false
	}
	for i, word := range args {
		if program := programName(word); oneOf(program, shells) || !route.Remote && oneOf(program, "ssh su sudo") {
			if inner, ok := StartsWith(args[i:]); ok {
				route.Remote = route.Remote || inner.Remote
				return route, true
			}
		}
	}
	_, operands := splitOptions(args, "t", "--target")
	switch name {
	case "docker", "podman", "nerdctl":
		if slices.Contains(args, "run") && !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--entrypoint") }) {
			image, _, _ := strings.Cut(args[len(args)-1], ":")
			return route, oneOf(programName(image), shellImages)
		}
	case "chroot":
		return route, len(operands) == 1
	case "unshare", "nsenter", "firejail", "fakeroot":
		return route, len(operands) == 0
	}
	return route, false
}

// commandOption finds the command that su and its like were told to run.
func commandOption(args []string) (command string, given bool) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		short := len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && strings.Contains(arg, "c")
		switch {
		case !short && !oneOf(name, "--command --session-command --run"):
		case joined || i+1 == len(args):
			return value, true
		default:
			return args[i+1], true
		}
	}
	return "", false
}

// programName is a command without its folder, case, .exe and the dash of a login shell.
func programName(command string) string {
	return strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:]), ".exe"), "-")
}
