package autostart

import (
	"errors"
	"fmt"
	"unicode/utf16"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	valueName = "Holdfast"
	// maxRunCommand is the documented limit of a Run entry.
	maxRunCommand = 260
)

// A runEntry is a value under the user's Run key.
type runEntry struct {
	base     string // the parent of the Run key
	elevated bool
}

// thisService is a variable so that tests can keep away from the real Run key.
var thisService = func() (service, error) {
	return runEntry{`Software\Microsoft\Windows\CurrentVersion`, windows.GetCurrentProcessToken().IsElevated()}, nil
}

func (r runEntry) runKey() string { return r.base + `\Run` }

// approvedKey is where Task Manager switches entries off.
func (r runEntry) approvedKey() string { return r.base + `\Explorer\StartupApproved\Run` }

func (r runEntry) register(e entry) error {
	command := windows.ComposeCommandLine(append([]string{e.program}, e.superviseArguments("--detach")...))
	if len(utf16.Encode([]rune(command))) > maxRunCommand {
		return fmt.Errorf("the sign-in command would be over Windows' limit of %d characters; move Holdfast or its home folder to a shorter path", maxRunCommand)
	}
	key, _, err := registry.CreateKey(registry.CURRENT_USER, r.runKey(), registry.SET_VALUE)
	if err == nil {
		err = errors.Join(key.SetStringValue(valueName, command), key.Close())
	}
	if err != nil {
		return fmt.Errorf(`write HKCU\%s: %w`, r.runKey(), err)
	}
	return deleteValue(r.approvedKey())
}

func (r runEntry) start(e entry) error {
	switch {
	case supervisorRunning():
		return nil
	case r.elevated:
		return errors.New("it would be elevated, like this terminal; run `holdfast autostart on` in an ordinary one")
	}
	return detach(e)
}

func (r runEntry) unregister() error {
	return errors.Join(deleteValue(r.runKey()), deleteValue(r.approvedKey()))
}

func (runEntry) stop() error { return stopSupervisor() }

// CancelRestart has nothing to do, since the supervisor learns of a stop by itself.
func CancelRestart(string) (cancelled bool, err error) { return false, nil }

func (r runEntry) status() (status, error) {
	command, err := readValue(r.runKey())
	approval, approvalErr := readValue(r.approvedKey())
	switchedOff := len(approval) > 0 && approval[0]&1 == 1
	return status{
		on: len(command) > 0 && !switchedOff, running: supervisorRunning(),
		where: `HKCU\` + r.runKey() + `\` + valueName, log: logName + " in the home folder",
	}, errors.Join(err, approvalErr)
}

// withKey calls use on a key. A missing key or value is no error.
func withKey(path string, access uint32, use func(registry.Key) error) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, access)
	if err == nil {
		err = use(key)
		_ = key.Close()
	}
	if err != nil && !errors.Is(err, registry.ErrNotExist) {
		return fmt.Errorf(`HKCU\%s: %w`, path, err)
	}
	return nil
}

func deleteValue(path string) error {
	return withKey(path, registry.SET_VALUE, func(key registry.Key) error { return key.DeleteValue(valueName) })
}

func readValue(path string) (value []byte, err error) {
	err = withKey(path, registry.QUERY_VALUE, func(key registry.Key) error {
		buffer := make([]byte, 4096)
		n, _, err := key.GetValue(valueName, buffer)
		if err == nil {
			value = buffer[:n]
		}
		return err
	})
	return value, err
}
