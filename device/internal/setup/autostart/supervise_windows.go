package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// stopEvent names an event that exists while a supervisor runs in this sign-in
// session. Setting it stops the supervisor. Tests use another name.
var stopEvent = `Local\holdfast-autostart`

// Run keeps the device running, unless another supervisor already does.
func (cmd SuperviseCommand) Run() error {
	if cmd.Detach {
		program, err := os.Executable()
		if err != nil {
			return err
		}
		return detach(entry{program: program, home: cmd.Home, tunnel: cmd.Tunnel})
	}
	event, err := windows.CreateEvent(nil, 1, 0, windows.StringToUTF16Ptr(stopEvent))
	if errors.Is(err, windows.ERROR_ALREADY_EXISTS) {
		return windows.CloseHandle(event)
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", stopEvent, err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() { // it and the event last as long as the process
		_, _ = windows.WaitForSingleObject(event, windows.INFINITE)
		cancel()
	}()
	return cmd.supervise(ctx)
}

// detach starts a supervisor in a console that has no window. The device shares it.
func detach(e entry) error {
	cmd := exec.CommandContext(context.Background(), e.program, e.superviseArguments()...)
	cmd.Dir = e.home // or the caller's folder could not be deleted
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

// makeStoppable gives the device a process group, so that Ctrl-Break reaches it alone.
func makeStoppable(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	cmd.Cancel = func() error {
		if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(cmd.Process.Pid)) != nil {
			return cmd.Process.Kill()
		}
		return nil
	}
}

func openStopEvent() (windows.Handle, error) {
	return windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, windows.StringToUTF16Ptr(stopEvent))
}

func supervisorRunning() bool {
	event, err := openStopEvent()
	if err == nil {
		_ = windows.CloseHandle(event)
	}
	return !errors.Is(err, windows.ERROR_FILE_NOT_FOUND)
}

func stopSupervisor() error {
	event, err := openStopEvent()
	if errors.Is(err, windows.ERROR_FILE_NOT_FOUND) {
		return nil
	}
	if err == nil {
		err = errors.Join(windows.SetEvent(event), windows.CloseHandle(event))
	}
	// Nothing signals that a named object has gone.
	for deadline := time.Now().Add(stopGrace + 30*time.Second); err == nil && supervisorRunning(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("it does not answer; end holdfast.exe in Task Manager")
		}
	}
	return err
}
