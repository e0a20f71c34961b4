package rig

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

// Machine is an operator's computer: a user's folder and a Holdfast home, both
// empty at first.
type Machine struct {
	t testing.TB
	// Home is HOLDFAST_HOME, and UserHome is where shells start.
	Home, UserHome string
	// Program runs holdfast, and Env is its whole environment.
	Program []string
	Env     []string
}

// NewMachine returns a machine that runs this system's build.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	m := newMachine(t, Binary(t))
	m.Env = append(m.Env, "HOME="+m.UserHome, "HOLDFAST_HOME="+m.Home, "SHELL=/bin/bash", "ZDOTDIR=", "XDG_CONFIG_HOME=")
	if runtime.GOOS == "windows" {
		m.Env = append(m.Env, "USERPROFILE="+m.UserHome)
		m.Configure(nil)
	}
	return m
}

// NewWineMachine returns a machine that runs the Windows build under Wine.
// Programs run elevated there, so its configuration needs allowElevated.
func NewWineMachine(t testing.TB) *Machine {
	t.Helper()
	m := newMachine(t, need.Path(t, "HOLDFAST_TEST_WINE"), Build(t, "windows", "."))
	m.Env = append(m.Env, "HOLDFAST_HOME="+WinePath(m.Home))
	return m
}

func newMachine(t testing.TB, program ...string) *Machine {
	m := &Machine{t: t, Home: filepath.Join(t.TempDir(), "holdfast"), UserHome: t.TempDir(), Program: program, Env: Environ()}
	t.Cleanup(m.stopHolder)
	return m
}

// WinePath spells a path of this machine as Windows programs see it.
func WinePath(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

// Configure writes config.json. On Windows it allows elevation unless config
// says otherwise, since GitHub's runners and Wine run everything as an administrator.
func (m *Machine) Configure(config Args) {
	m.t.Helper()
	if runtime.GOOS == "windows" {
		allowed := Args{"allowElevated": true}
		maps.Copy(allowed, config)
		config = allowed
	}
	text, err := json.Marshal(config)
	Must(m.t, err)
	Must(m.t, os.MkdirAll(m.Home, 0o700))
	Must(m.t, os.WriteFile(filepath.Join(m.Home, "config.json"), text, 0o600))
}

// Command is `holdfast ARGS` on this machine.
func (m *Machine) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(m.Program[0], slices.Concat(m.Program[1:], args)...)
	cmd.Dir, cmd.Env = m.UserHome, slices.Clone(m.Env)
	return cmd
}

// Pair adds a device to the relay and gives this machine its credential.
func (m *Machine) Pair(relay *Relay, name string) {
	m.t.Helper()
	m.PairWith(relay.URL, relay.AddDevice(name))
}

// PairWith gives this machine a credential.
func (m *Machine) PairWith(url, credential string) {
	m.t.Helper()
	cmd := m.Command("pair", url, "--token-stdin")
	cmd.Stdin = strings.NewReader(credential + "\n")
	Succeed(m.t, cmd)
}

// Connected matches what a device prints when its link comes up.
const Connected = `connected to \S+ as `

// StartDevice starts `holdfast device` with no console and waits for its link.
func (m *Machine) StartDevice() *Process {
	m.t.Helper()
	device := Start(m.t, m.Command("device"))
	device.Expect(Connected)
	return device
}

// StartDeviceOnTerminal is StartDevice with its console on a PTY.
func (m *Machine) StartDeviceOnTerminal() *Process {
	m.t.Helper()
	device := StartOnTerminal(m.t, m.Command("device"))
	device.Expect(Connected)
	return device
}

// StartBash is StartPaired for a test whose commands are for bash. It is skipped on Windows.
func StartBash(t testing.TB, config Args) (*Relay, *Machine, *Process) {
	t.Helper()
	need.Program(t, "bash")
	return StartPaired(t, config)
}

// StartPaired starts a relay and a paired device called laptop, whose default
// shell is bash, or PowerShell on Windows. config, if not nil, is its configuration.
func StartPaired(t testing.TB, config Args) (*Relay, *Machine, *Process) {
	t.Helper()
	relay, machine := StartRelay(t), NewMachine(t)
	if config != nil {
		machine.Configure(config)
	}
	machine.Pair(relay, "laptop")
	device := machine.StartDevice()
	return relay, machine, device
}
