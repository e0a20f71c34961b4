// Holdfast-desktop is a stdio MCP server that lets a client see the Windows
// desktop and, while its user watches, operate one window.
//
// It is a separate program so that the holdfast binary contains no input
// injection. The rules live in portable packages under internal; only
// internal/win32 calls the system.
package main

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/holdfast/holdfast/protocol/build"
)

type serveCommand struct{}

type watchdogCommand struct{}

type versionCommand struct{}

func (versionCommand) Run() error {
	fmt.Println("holdfast-desktop", build.Version())
	return nil
}

func main() {
	var commands struct {
		Serve    serveCommand    `cmd:"" default:"1" help:"Serve MCP on stdin and stdout. This is the default."`
		Watchdog watchdogCommand `cmd:"" hidden:""`
		Version  versionCommand  `cmd:"" help:"Print the version."`
	}
	command := kong.Parse(&commands, kong.Name("holdfast-desktop"), kong.Description(
		"Lets an MCP client see the Windows desktop and operate one window while you watch.\n\n"+
			`Example, in Holdfast's config.json: "integrations": {"desktop": {"command": "holdfast-desktop.exe"}}`))
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "holdfast-desktop:", err)
		os.Exit(1)
	}
}
