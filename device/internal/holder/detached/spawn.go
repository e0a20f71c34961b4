package detached

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/holdfast/holdfast/device/internal/control"
)

// readyLine is what a holder's process prints once it, or another, takes clients.
const readyLine = "ready\n"

// Announce tells the Client that started this process how its start went: err is
// nil from Options.Ready, or else what Serve returned before that.
func Announce(err error) {
	if err == nil || errors.Is(err, ErrRunning) {
		fmt.Print(readyLine)
	} else {
		fmt.Println(err)
	}
}

// RecordCrashes sends the trace of a crash to a file in the home, since a holder's
// process has no stderr. Without the file, it still serves.
func RecordCrashes(home string) {
	folder, err := control.MakeRunFolder(home)
	if err != nil {
		return
	}
	if file, err := os.OpenFile(filepath.Join(folder, "holder.crash"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = debug.SetCrashOutput(file, debug.CrashOptions{}), file.Close()
	}
}

// spawn starts a holder's process and waits until it is ready. The process shares
// no terminal, folder or stream with this one, so nothing waits for it or ends it
// together with this one.
func (c *Client) spawn(ctx context.Context) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd, err := startDetached(func() *exec.Cmd {
		return &exec.Cmd{Path: c.options.Command[0], Args: c.options.Command, Stdout: input}
	}, c.warn)
	input.Close()
	if err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // its clients learn of its end from their connections
	defer context.AfterFunc(ctx, func() { output.Close() })()
	switch line, err := bufio.NewReader(output).ReadString('\n'); {
	case line == readyLine:
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("it exited at once")
	case err != nil:
		return err
	default:
		return errors.New(strings.TrimSpace(line))
	}
}
