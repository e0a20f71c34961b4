package detached

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/internal/control"
)

// startDetached gives the process a console of its own that has no window. With
// no console at all, each program that it started would open a window.
func startDetached(command func() *exec.Cmd, warn func(string, ...any)) (*exec.Cmd, error) {
	folder, err := windows.GetWindowsDirectory()
	if err != nil {
		return nil, err
	}
	start := func(flags uint32) (*exec.Cmd, error) {
		cmd := command()
		cmd.Dir, cmd.SysProcAttr = folder, &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | flags}
		err := cmd.Start()
		return cmd, err
	}
	cmd, err := start(windows.CREATE_BREAKAWAY_FROM_JOB)
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		if cmd, err = start(0); err == nil {
			warn("the program that started Holdfast keeps it in a job object, so shells may end when that program does")
		}
	}
	return cmd, err
}

// reap has nothing to do: Windows keeps no exited process for its parent.
func reap(int) {}

// hasItsPID is true of any process whose pipe can be reached.
func hasItsPID(context.Context, control.Process) bool { return true }
