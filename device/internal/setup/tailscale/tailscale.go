// Package tailscale gives a loopback port a public HTTPS address with Tailscale
// Funnel, through the tailscale command.
//
// The Funnel is a foreground one, which lasts only while its command runs. So it
// ends however Holdfast does, and no other setting of Tailscale's is changed.
package tailscale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/quiet"
	"github.com/holdfast/holdfast/protocol/visible"
)

// askTimeout bounds a question to the Tailscale service.
const askTimeout = 20 * time.Second

// Node is this machine in a tailnet.
type Node struct {
	program, host string
}

// URL is the address that a Funnel gives the machine.
func (n Node) URL() string { return "https://" + n.host }

// Find looks for the installed Tailscale, and checks that it is signed in.
func Find(ctx context.Context) (Node, error) {
	program, err := findProgram()
	if err != nil {
		return Node{}, err
	}
	node := Node{program: program}
	var status struct {
		BackendState string
		Self         struct{ DNSName string }
	}
	if err := ask(ctx, node, &status, "status", "--json", "--peers=false"); err != nil {
		return Node{}, fmt.Errorf("%w. Start Tailscale, and run this again", err)
	}
	node.host = strings.TrimSuffix(status.Self.DNSName, ".")
	switch status.BackendState {
	case "Running":
	case "NeedsLogin":
		return Node{}, errors.New("Tailscale is signed out. Sign in from its app or with `tailscale up`, and run this again")
	case "Stopped":
		return Node{}, errors.New("Tailscale is disconnected. Connect from its app or with `tailscale up`, and run this again")
	case "NeedsMachineAuth":
		return Node{}, errors.New("this machine waits for approval in Tailscale. Approve it at https://login.tailscale.com/admin/machines, and run this again")
	default:
		return Node{}, fmt.Errorf("Tailscale is not connected: its state is %q. Check `tailscale status`, and run this again", status.BackendState)
	}
	if node.host == "" {
		return Node{}, errors.New("Tailscale gives this machine no name. Turn on MagicDNS at https://login.tailscale.com/admin/dns, and run this again")
	}
	return node, nil
}

// findProgram also looks where the apps put it, which need not be on PATH.
func findProgram() (string, error) {
	places := []string{"tailscale"}
	switch runtime.GOOS {
	case "windows":
		places = append(places, filepath.Join(os.Getenv("ProgramFiles"), "Tailscale", "tailscale.exe"))
	case "darwin":
		places = append(places, "/Applications/Tailscale.app/Contents/MacOS/Tailscale")
	}
	for _, place := range places {
		if program, err := exec.LookPath(place); err == nil {
			return program, nil
		}
	}
	return "", errors.New("Tailscale is not installed. Get it from https://tailscale.com/download, sign in, and run this again")
}

func (n Node) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, n.program, args...)
	cmd.Env = append(os.Environ(), "TAILSCALE_BE_CLI=1") // or the macOS app may open its window
	return cmd
}

func ask[T any](ctx context.Context, node Node, answer *T, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := node.command(ctx, args...)
	quiet.Hide(cmd)
	output, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		err = errors.New(oneLine(string(failure.Stderr)))
	}
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		return fmt.Errorf("`tailscale %s` failed: %w", strings.Join(args, " "), err)
	}
	return nil
}

func oneLine(text string) string { return visible.Line(strings.Join(strings.Fields(text), " ")) }
