package detached

import (
	"errors"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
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
		return cmd, cmd.Start()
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
