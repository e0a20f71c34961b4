//go:build unix

package detached

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/localrpc"
)

func startDetached(command func() *exec.Cmd, _ func(string, ...any)) (*exec.Cmd, error) {
	cmd := command()
	if _, err := os.Stat(cmd.Path); err != nil {
		cmd.Path = "/proc/self/exe" // on Linux, a program that was deleted can still be started
	}
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	err := cmd.Start()
	return cmd, err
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

// hasItsPID reports whether a process's id means that process here, which it does
// not if the home is shared with a container.
func hasItsPID(ctx context.Context, process control.Process) bool {
	conn, err := localrpc.Dial(ctx, process.Address)
	if err != nil {
		return false
	}
	defer conn.Close()
	peer, err := localrpc.CheckClient(conn)
	return err == nil && peer == process.PID
}
