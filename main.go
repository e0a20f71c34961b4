// Holdfast gives MCP clients persistent terminals on your own machines.
// See README.md, or run it with --help.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/holdfast/holdfast/device"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/relay"
)

type commands struct {
	Up      upCommand       `cmd:"" help:"Run a relay and a device together, with no set-up."`
	Relay   relay.Command   `cmd:"" help:"Run the relay, or manage its devices and clients."`
	Device  device.Commands `embed:""`
	Version versionCommand  `cmd:"" help:"Print the version and commit."`
}

func main() {
	switch {
	case len(os.Args) == 1:
		os.Args = append(os.Args, "--help")
	case os.Args[1] == "help":
		os.Args = append(slices.Delete(os.Args, 1, 2), "--help")
	case os.Args[1] == "--version":
		os.Args[1] = "version"
	}
	parser := kong.Must(grammar(os.Args[1]),
		kong.Name("holdfast"),
		kong.Description("Persistent terminals on your own machines, for ChatGPT, Claude and other MCP clients. Start with `holdfast up`."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindSingletonProvider(untilSignalled),
		kong.Bind(device.Reloader, relay.DefaultData(defaultData)),
	)
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(withHelpCommand(err))
	go new(trimmer).run()
	if err = command.Run(); errors.Is(err, device.ErrRestart) {
		err = device.Restart()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "holdfast:", err)
		var coded kong.ExitCoder
		if errors.As(err, &coded) {
			os.Exit(coded.ExitCode())
		}
		os.Exit(1)
	}
}

// grammar returns a struct of the commands that the first argument can mean. To
// read them all, kong takes a sixth of the start-up time and of the idle heap.
func grammar(first string) any {
	for command := range reflect.TypeFor[device.Commands]().Fields() {
		if strings.ToLower(command.Name) == first {
			return reflect.New(reflect.StructOf([]reflect.StructField{command})).Interface()
		}
	}
	return new(commands)
}

// withHelpCommand points a mistake on the command line to the help that covers it.
func withHelpCommand(err error) error {
	mistake, ok := errors.AsType[*kong.ParseError](err)
	if !ok {
		return err
	}
	name := "holdfast"
	for _, step := range mistake.Context.Path {
		if step.Command != nil && step.Command != step.Command.Parent.DefaultCmd {
			name += " " + step.Command.Name
		}
	}
	return fmt.Errorf("%w\nsee `%s --help`", err, name)
}

// untilSignalled is the context of the commands that have something to tidy up.
// A second signal ends the process at once.
func untilSignalled() (context.Context, error) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	// Without this, losing the reader of stdout would skip the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // a closing window sends several
		stop()
	})
	return ctx, nil
}

// defaultData keeps a relay's data in the home, where `up` and the admin
// commands both find it.
func defaultData() (string, error) {
	home, err := device.HomePath()
	return filepath.Join(home, "relay"), err
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println(build.String())
	return err
}
