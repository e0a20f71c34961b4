package device

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

const (
	// parentVariable holds the id of the process that waits for this one.
	parentVariable = "HOLDFAST_RESTARTED_BY"
	// exitToRestart asks that process to start the program once more.
	exitToRestart = 75
)

// restartedBy is taken out of the environment, so that no other program gets it.
var restartedBy = func() int {
	pid, _ := strconv.Atoi(os.Getenv(parentVariable))
	_ = os.Unsetenv(parentVariable)
	return pid
}()

// Restart runs the program afresh, with the same arguments and console. Windows
// cannot replace a process, so the first one stays to wait for the others, and
// whatever started it sees no change. It returns only if that fails.
func Restart() error {
	if restartedBy != 0 {
		os.Exit(exitToRestart)
	}
	// The new process gets these too, from the console that both share.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	_ = windows.CancelIoEx(windows.Stdin, nil) // a read that is still waiting would take its keys
	debug.FreeOSMemory()
	for {
		cmd := &exec.Cmd{
			Path: executable, Args: os.Args, Env: append(presence.Environ(), parentVariable+"="+strconv.Itoa(os.Getpid())),
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		}
		err := cmd.Run()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			return fmt.Errorf("restart %s: %w", executable, err)
		}
		if code := cmd.ProcessState.ExitCode(); code != exitToRestart {
			os.Exit(code)
		}
	}
}

// exitWithParent makes killing the first process kill this one, as it would
// have before the restart.
func exitWithParent() {
	if parent, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(restartedBy)); err == nil {
		go func() {
			_, _ = windows.WaitForSingleObject(parent, windows.INFINITE)
			os.Exit(1)
		}()
	}
}
