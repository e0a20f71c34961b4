// Package integrate provides "holdfast config add-integration", which tries
// another MCP server and then saves it in the configuration.
package integrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/tools/integrations"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/visible"
)

const maxDescription = 80

// Command is "holdfast config add-integration". It needs a context and a
// [config.Reloader] bound.
type Command struct {
	Name    string            `arg:"" help:"What clients call the server."`
	Command []string          `arg:"" help:"After --, the program and its arguments. Or the server's URL."`
	Env     map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"A variable for the program. May be repeated."`
	Header  map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"A header for the URL. May be repeated."`
	Replace bool              `help:"Replace an integration of that name."`
}

// Help is the long description that kong shows.
func (Command) Help() string {
	return "It starts the server once, in your own folder, and saves it only if it answers. " +
		"Store a credential with `holdfast config set-secret NAME`, and give it as '${secret:NAME}'.\n\n" +
		"Example:\n\n  holdfast config add-integration browser -- npx -y @playwright/mcp"
}

// Run shows the server's tools and saves it.
func (cmd Command) Run(ctx context.Context, reload config.Reloader) error {
	settings, err := cmd.settings()
	if err != nil {
		return err
	}
	return config.AddIntegration(cmd.Name, settings, cmd.Replace, func(home string, settings config.Integration) error {
		return cmd.try(ctx, home, settings)
	}, reload)
}

func (cmd Command) settings() (config.Integration, error) {
	first := cmd.Command[0]
	settings := config.Integration{Command: first, Args: cmd.Command[1:], Env: cmd.Env, Headers: cmd.Header}
	for i, arg := range settings.Args {
		if path, err := filepath.Abs(arg); err == nil && meansPathFromHere(arg) {
			fmt.Fprintf(os.Stderr, "Using %s for %s, since the server starts in your own folder.\n", path, arg)
			settings.Args[i] = path
		}
	}
	var err error
	switch {
	case strings.HasPrefix(first, "https://"), strings.HasPrefix(first, "http://"):
		settings.Command, settings.URL = "", first
	case filepath.Base(first) != first && !strings.HasPrefix(first, "~") && !strings.Contains(first, " -"):
		// The user means a path from here, but the server starts in their own folder.
		settings.Command, err = filepath.Abs(first)
	}
	return settings, err
}

// meansPathFromHere reports whether an argument names something in the current folder,
// as "." and "build/server.js" do. A bare word may be a subcommand or a package.
func meansPathFromHere(arg string) bool {
	info, err := os.Stat(arg)
	first, _, _ := strings.Cut(filepath.ToSlash(arg), "/")
	return err == nil && (first == "." || first == ".." || filepath.IsLocal(arg) && !info.IsDir() && filepath.Ext(arg) != "")
}

func (cmd Command) try(ctx context.Context, home string, settings config.Integration) error {
	if _, found := settings.Program(); settings.Command != "" && !found {
		return fmt.Errorf("the program %q is not found; install it, and give it and each argument as separate words", cmd.Command[0])
	}
	fmt.Fprintf(os.Stderr, "Starting %s.\n", cmd.Name)
	tools, err := integrations.Try(ctx, cmd.Name, settings, vault.Open(home))
	if ctx.Err() != nil {
		return errors.New("it was cancelled")
	}
	if err != nil {
		return errors.New(visible.Block(protocol.AsError(err).Message))
	}
	fmt.Printf("Tools of %s: %d\n", cmd.Name, len(tools))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, tool := range tools {
		summary := clip.Ellipsis(strings.Join(strings.Fields(tool.Description), " "), maxDescription)
		fmt.Fprintf(table, "  %s\t%s\n", visible.Line(tool.Name), visible.Line(summary))
	}
	return table.Flush()
}
