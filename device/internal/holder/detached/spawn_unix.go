//go:build unix

package detached

import (
	"os"
	"os/exec"
	"syscall"
)

func startDetached(command func() *exec.Cmd, _ func(string, ...any)) (*exec.Cmd, error) {
	cmd := command()
	if _, err := os.Stat(cmd.Path); err != nil {
		cmd.Path = "/proc/self/exe" // on Linux, a program that was deleted can still be started
	}
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}

// reap collects the exit of a holder that this process started before it
// executed itself afresh. For any other, the wait fails at once.
func reap(pid int) {
	if process, err := os.FindProcess(pid); err == nil {
		go func() {
			_, _ = process.Wait()
			_ = process.Release()
		}()
	}
}
