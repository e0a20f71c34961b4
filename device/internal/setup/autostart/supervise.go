package autostart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/home/config"
)

const (
	firstDelay = time.Second // before starting a failed device again
	maxDelay   = time.Minute // also how long a run must last to count as healthy
	// lookPause is the time between looks for what no event tells of.
	lookPause = 100 * time.Millisecond
)

// stopGrace is how long a device has to end its shells. Tests shorten it.
var stopGrace = 15 * time.Second

// SuperviseCommand is the hidden command that the entry runs on Windows and
// macOS. Neither can restart a program by its exit code, as systemd does.
type SuperviseCommand struct {
	Home   string `arg:"" help:"The device's home folder."`
	Tunnel string `help:"Run up with this tunnel, in place of device."`
	Detach bool   `help:"Windows: continue in a process without a window."`
}

func (cmd SuperviseCommand) supervise(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log := &logFile{path: filepath.Join(cmd.Home, logName), limit: maxLogSize}
	presence := control.NewPresence(cmd.Home)
	keepRunning(ctx, log, presence.Stopped, func() error {
		device := exec.CommandContext(ctx, program, deviceArguments(cmd.Tunnel)...)
		device.Env = append(presence.Environ(), config.HomeVariable+"="+cmd.Home)
		device.Stdout, device.Stderr = log, log
		device.WaitDelay = stopGrace
		makeStoppable(device)
		if err := device.Run(); !errors.Is(err, exec.ErrWaitDelay) {
			return err
		}
		return nil // it quit, and something that it started still holds the log
	})
	return nil
}

// keepRunning calls run until the device quits or asks not to be restarted, the
// owner has stopped it, or ctx ends.
func keepRunning(ctx context.Context, log io.Writer, stopped func() bool, run func() error) {
	note := func(text string) {
		_, _ = fmt.Fprintf(log, "%s autostart: %s\n", time.Now().Format(time.RFC3339), text)
	}
	for delay := firstDelay; ; delay = min(2*delay, maxDelay) {
		started := time.Now()
		err := run()
		if err == nil || ctx.Err() != nil {
			note("the device stopped")
			return
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == ExitDoNotRestart {
			note("the device gave up; put right what it reported, then run `holdfast autostart on`")
			return
		}
		if time.Since(started) > maxDelay {
			delay = firstDelay
		}
		note(fmt.Sprintf("the device failed (%v); starting it again in %v", err, delay))
		for range delay / lookPause {
			if time.Sleep(lookPause); ctx.Err() != nil || stopped() {
				note("it was told to stop")
				return
			}
		}
	}
}
