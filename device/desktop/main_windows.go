package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/server"
	"github.com/holdfast/holdfast/device/desktop/internal/session"
	"github.com/holdfast/holdfast/device/desktop/internal/watchdog"
	"github.com/holdfast/holdfast/device/desktop/internal/win32"
	"github.com/holdfast/holdfast/device/internal/home/config"
)

func (serveCommand) Run() error {
	system, err := win32.Open()
	if err != nil {
		return err
	}
	home, err := config.Home()
	if err != nil {
		return err
	}
	camera := display.NewCamera(system)
	driver := session.NewDriver(session.Config{
		System: system, Input: system, Camera: camera, Launch: launchWatchdog,
		AuditFile: filepath.Join(home, "desktop-audit.jsonl"),
	})
	defer driver.End()
	return server.New(system, camera, driver).Run(context.Background(), &mcp.StdioTransport{})
}

func (watchdogCommand) Run() error {
	system, err := win32.Open()
	if err != nil {
		return err
	}
	return watchdog.Serve(os.Stdin, os.Stdout, win32.OpenPanel, system.Release)
}

func launchWatchdog() (watchdog.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return watchdog.Process{}, err
	}
	command := exec.Command(self, "watchdog")
	// With no console in common, one Ctrl-C cannot end both processes at once.
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.ABOVE_NORMAL_PRIORITY_CLASS}
	command.Stderr = os.Stderr
	var in io.WriteCloser
	var out io.ReadCloser
	if in, err = command.StdinPipe(); err != nil {
		return watchdog.Process{}, err
	}
	if out, err = command.StdoutPipe(); err != nil {
		return watchdog.Process{}, err
	}
	if err = command.Start(); err != nil {
		return watchdog.Process{}, fmt.Errorf("start the watchdog: %w", err)
	}
	return watchdog.Process{In: in, Out: out, Kill: func() {
		_ = command.Process.Kill() // it may have left already
		_ = command.Wait()
	}}, nil
}
