package detached

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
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
