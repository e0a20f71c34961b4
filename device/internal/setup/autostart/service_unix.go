//go:build !windows

package autostart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// managerTimeout covers a service manager waiting for the device to stop.
const managerTimeout = 2 * time.Minute

func thisService() (service, error) {
	if os.Geteuid() == 0 && os.Getenv("SUDO_USER") != "" {
		return nil, errors.New("autostart belongs to one user and needs no privileges; run it without sudo")
	}
	if runtime.GOOS == "darwin" {
		dir, err := os.UserHomeDir()
		return newLaunchd(dir, runManager), err
	}
	dir, err := os.UserConfigDir()
	return newSystemd(dir, runManager), err
}

// A manager runs systemctl or launchctl, and returns what it printed.
type manager func(program string, args ...string) (string, error)

func runManager(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), managerTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	text := strings.TrimSpace(string(out))
	if err != nil {
		err = fmt.Errorf("%s %s: %s", program, strings.Join(args, " "), strings.TrimSpace(err.Error()+" "+text))
	}
	return text, err
}

func writeEntry(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), 0o644)
}

func removeEntry(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Run keeps the device running on behalf of launchd.
func (cmd SuperviseCommand) Run() error { return cmd.supervise(context.Background()) }

func makeStoppable(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
}
