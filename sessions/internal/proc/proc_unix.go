//go:build linux || darwin

package proc

import (
	"os"
	"syscall"
)

// Identity names one process for good: an id alone can be used again.
type Identity struct {
	PID     int
	Started int64
}

// Process is a live process that is not a zombie.
type Process struct {
	Identity
	Parent, Session int
	// Name is the kernel's short name for the program.
	Name string
	// HasTerminal says that it has a controlling terminal.
	HasTerminal bool
}

// Signal does nothing if the id has passed to another process. On Linux the
// handle is a pidfd, so the id cannot change hands after the check either.
func (id Identity) Signal(signals ...syscall.Signal) error {
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if now, ok := Inspect(id.PID); !ok || now.Identity != id {
		return nil
	}
	for _, signal := range signals {
		if err := handle.Signal(signal); err != nil {
			return err
		}
	}
	return nil
}
