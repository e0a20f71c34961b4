package tailscale

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/proctree"
)

const (
	// available is what `tailscale funnel` prints once its setting is in force.
	available = "Available on the internet:"
	// portTaken is in its error if something else is served on port 443.
	portTaken = "listener already exists"
	// retryPause is the time between attempts to turn a Funnel on again.
	retryPause = time.Second
	// takenRetries outlasts the Funnel of a Holdfast that has just been killed.
	takenRetries = 2
)

// serveConfig is the part of `tailscale funnel status --json` about lasting settings.
type serveConfig struct {
	AllowFunnel map[string]bool
	Web         map[string]struct {
		Handlers map[string]struct{ Proxy string }
	}
}

// Funnel makes the node's address lead to a loopback address, and keeps it so
// until stop is called. It returns once that is in force. What Tailscale says
// before then, such as a link that enables Funnel for the tailnet, goes to say.
func (n Node) Funnel(ctx context.Context, address string, say func(line string), log *slog.Logger) (stop func(), err error) {
	target, public := "http://"+address, n.host+":443"
	var config serveConfig
	if err := ask(ctx, n, &config, "funnel", "status", "--json"); err != nil {
		return nil, err
	}
	if config.AllowFunnel[public] && config.Web[public].Handlers["/"].Proxy == target {
		return func() {}, nil // the user's own setting, which stays
	}

	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopWaiting := context.AfterFunc(ctx, cancel)
	wait, err := n.turnOn(life, target, say)
	for try := 0; err != nil && try < takenRetries && strings.Contains(err.Error(), portTaken) && pause(life); try++ {
		wait, err = n.turnOn(life, target, say)
	}
	if stopWaiting(); err != nil {
		cancel()
		return nil, explain(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		n.keepOn(life, target, wait, log)
	}()
	return func() {
		cancel()
		<-done
	}, nil
}

// keepOn turns the Funnel on again whenever it ends, as it does when Tailscale restarts.
func (n Node) keepOn(ctx context.Context, target string, wait func(), log *slog.Logger) {
	for wait(); ctx.Err() == nil; wait() {
		log.Warn("Tailscale's Funnel has stopped, so clients cannot reach this machine; turning it on again")
		for logged := ""; ; {
			if !pause(ctx) {
				return
			}
			var err error
			if wait, err = n.turnOnAgain(ctx, target); err == nil {
				break
			}
			if ctx.Err() == nil && err.Error() != logged {
				logged = err.Error()
				log.Warn("Tailscale's Funnel is still off", "reason", logged)
			}
		}
		log.Warn("Tailscale's Funnel is on again")
	}
}

// turnOnAgain makes no Funnel under another name, as after a switch of tailnets.
// Nobody asked for one there, and the relay would refuse all its requests.
func (n Node) turnOnAgain(ctx context.Context, target string) (wait func(), err error) {
	now, err := Find(ctx)
	if err != nil {
		return nil, err
	}
	if now.host != n.host {
		return nil, fmt.Errorf("this machine is now %s, not %s. Change it back in Tailscale, or restart Holdfast and claim it at its new address", now.host, n.host)
	}
	return n.turnOn(ctx, target, func(string) {})
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return true
	}
}

// turnOn starts the command, which ends with ctx. wait returns when it has ended.
func (n Node) turnOn(ctx context.Context, target string, say func(string)) (wait func(), err error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd := n.command(ctx, "funnel", "--https=443", target)
	cmd.Stdout, cmd.Stderr = input, input
	tree, err := proctree.Start(cmd, proctree.Options{})
	if input.Close(); err != nil {
		output.Close()
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait()    // its output says why
		_, _ = tree.End() // a wrapper script's child would keep the Funnel on
	}()
	lines := bufio.NewScanner(output)
	wait = func() {
		for lines.Scan() {
			continue
		}
		output.Close()
		<-ended
	}
	var said []string
	for lines.Scan() {
		line := oneLine(lines.Text())
		if line == available {
			return wait, nil
		}
		if said = append(said, line); line != "" && !strings.Contains(line, portTaken) {
			say(line)
		}
	}
	wait()
	return nil, errors.Join(ctx.Err(), fmt.Errorf("Tailscale did not turn Funnel on: %s", oneLine(strings.Join(said, " "))))
}

func explain(err error) error {
	if strings.Contains(err.Error(), portTaken) {
		return errors.New("Tailscale already serves something else on port 443 of this machine, and Holdfast has left it alone. " +
			"`tailscale serve status` shows it. Turn that off, and run this again")
	}
	return fmt.Errorf("%w\nDo as Tailscale says, and run this again. https://tailscale.com/s/no-funnel explains how to allow Funnel", err)
}
