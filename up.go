package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/device"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay"
)

type upCommand struct {
	Listen string  `default:"127.0.0.1:8787" help:"The loopback address to listen on."`
	URL    string  `placeholder:"PUBLIC" help:"The https address of a tunnel to it. The local token is then off." xor:"public"`
	Tunnel *string `placeholder:"tailscale" enum:"tailscale" xor:"public" help:"Get a public address from the installed Tailscale, with Funnel."`
}

func (upCommand) Help() string {
	return "With a public address you sign in with a passkey, or with GitHub if HOLDFAST_OWNER, HOLDFAST_GITHUB_CLIENT_ID and HOLDFAST_GITHUB_CLIENT_SECRET are set.\n\n" +
		"Example:\n\n  holdfast up --tunnel tailscale"
}

func (cmd upCommand) Run(ctx context.Context) (err error) {
	home, err := device.Home()
	if err != nil {
		return err
	}
	settings, err := relay.ReadSettings(defaultData)
	if err != nil {
		return err
	}
	var tunnel device.Tunnel
	if cmd.Tunnel != nil {
		if tunnel, err = device.FindTailscale(ctx); err != nil {
			return err
		}
		cmd.URL = tunnel.URL()
	}
	settings.Listen, settings.OAuth.URL = cmd.Listen, cmd.URL
	options := relay.Config{Settings: settings, Catalogue: protocol.Standard(), LoopbackOnly: true}
	var tokenFile string
	if cmd.URL == "" {
		if options.LocalToken, tokenFile, err = device.LocalToken(home); err != nil {
			return err
		}
		options.LocalTokenCommand, options.DashboardCommand = readCommand(tokenFile), ownCommand("dashboard")
	}

	var opened atomic.Pointer[relay.Relay]
	newLink := func() (string, error) {
		if server := opened.Load(); server != nil {
			return server.DashboardLink(), nil
		}
		return "", errors.New("the relay is still starting. Try again")
	}

	ctx, stopDevice := context.WithCancel(ctx)
	defer stopDevice() // only after Close, which would take it for the owner's wish
	local, err := device.Open(ctx, device.Options{Role: "up", Home: home, DashboardLink: newLink})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, local.Close()) }()
	options.Log = local.Log()
	server, err := relay.Open(ctx, options)
	if errors.Is(err, relay.ErrLocked) {
		return fmt.Errorf("another `holdfast up` or relay is already using %s. Watch it with `holdfast console`, "+
			"or give this one its own HOLDFAST_HOME and --listen", settings.Data)
	}
	if err != nil {
		return err
	}
	opened.Store(server)
	credential, err := server.BuiltInCredential(device.HostName())
	if err != nil {
		return errors.Join(err, server.Close())
	}

	// Only now is the port known to be this relay's, which takes no local token.
	closeTunnel := func() {}
	if cmd.Tunnel != nil {
		if closeTunnel, err = local.OpenTunnel(tunnel, server.Address()); closeTunnel == nil {
			return errors.Join(err, server.Close())
		}
	}

	// The relay outlasts the device, to record its last results.
	serving, stopRelay := context.WithCancel(context.Background())
	var parts errgroup.Group
	parts.Go(func() error {
		err := server.Serve(serving)
		if err != nil && serving.Err() == nil {
			stopDevice()
		}
		return err
	})
	parts.Go(func() error {
		defer stopRelay()
		defer closeTunnel() // before the port is free for another program to take
		return local.ServeRelay(device.Relay{URL: server.URL(), Address: server.Address(), Credential: credential},
			func() { greet(server, tokenFile) })
	})
	return parts.Wait()
}

// greet shows a claim link only on a terminal, since any other output may be a log.
func greet(server *relay.Relay, tokenFile string) {
	if !server.Unclaimed() {
		fmt.Print(greeting(server, tokenFile))
		return
	}
	fmt.Printf("Holdfast is up at %s, and has no owner yet.\n\n", server.URL())
	if device.HasConsole() {
		if link, err := server.ClaimLink(); err == nil {
			_ = device.PrintQRCode(link) // the link follows as text
			fmt.Printf("Open this link to make it yours with a passkey. It works once, for 15 minutes:\n\n  %s\n\n", link)
		}
	}
	fmt.Printf("`%s` prints a new link for claiming it.\n\n", ownCommand("relay claim"))
}

// greeting says how to connect. It names the token's file, never the token, and
// shows a sign-in link only on a terminal: any other output may be a log.
func greeting(server *relay.Relay, tokenFile string) string {
	const opening = "Holdfast is up.\n\n  MCP URL    %[1]s/mcp\n  Dashboard  %[2]s\n"
	if tokenFile == "" {
		return fmt.Sprintf(opening+"\nAdd the MCP URL as a connector in ChatGPT or Claude, and allow it on the page that opens.\n\n", server.URL(), server.DashboardLink())
	}
	dashboard := "`" + ownCommand("dashboard") + "` prints a sign-in link"
	if device.HasConsole() {
		dashboard = server.DashboardLink() + "\n             works once; `" + ownCommand("dashboard") + "` prints another"
	}
	return fmt.Sprintf(opening+"  Token      in %[3]s\n\n"+
		"Give a client the MCP URL, with the token as its bearer token. For Claude Code:\n\n"+
		"  claude mcp add --transport http holdfast %[1]s/mcp --header \"Authorization: Bearer $(%[4]s)\"\n\n",
		server.URL(), dashboard, tokenFile, readCommand(tokenFile))
}

// readCommand prints a file in this system's usual shell.
func readCommand(file string) string {
	if runtime.GOOS == "windows" {
		return "Get-Content " + quote(file)
	}
	return "cat " + quote(file)
}

// ownCommand runs holdfast from any window. It gives this program's
// path if it is not installed, as after `go run . up`, and its home if that is set.
func ownCommand(arguments string) string {
	command, call, setHome := "holdfast", "", "HOLDFAST_HOME=%s "
	if runtime.GOOS == "windows" {
		call, setHome = "& ", "$env:HOLDFAST_HOME=%s; "
	}
	if self, err := os.Executable(); err == nil {
		if _, err := exec.LookPath(command); err != nil {
			command = call + quote(self)
		}
	}
	if home, err := device.HomePath(); err == nil && os.Getenv("HOLDFAST_HOME") != "" {
		command = fmt.Sprintf(setHome, quote(home)) + command
	}
	return command + " " + arguments
}

// quote makes one word of text in this system's usual shell.
func quote(text string) string {
	if runtime.GOOS == "windows" {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
