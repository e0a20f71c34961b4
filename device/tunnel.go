package device

import (
	"context"
	"fmt"
	"os"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/qrcode"
	"github.com/holdfast/holdfast/device/internal/setup/tailscale"
)

// Tunnel gives a loopback address of this machine a public one.
type Tunnel = tailscale.Node

// FindTailscale returns the installed Tailscale, or says what it lacks.
func FindTailscale(ctx context.Context) (Tunnel, error) { return tailscale.Find(ctx) }

// OpenTunnel makes the tunnel lead to a loopback address. Tailscale may first wait
// for Funnel to be allowed, and what it says is the link's state meanwhile. If the
// device is told to stop or restart before that, both results are nil.
func (d *Device) OpenTunnel(tunnel Tunnel, address string) (closeTunnel func(), err error) {
	waiting := "waiting for Tailscale:"
	closeTunnel, err = tunnel.Funnel(d.life, address, func(line string) {
		fmt.Fprintln(os.Stderr, "tailscale:", line)
		waiting += " " + line
		d.events.Publish(control.Event{Kind: control.KindLink, Problem: true, Text: waiting})
	}, d.Log())
	if d.life.Err() != nil {
		err = nil
	}
	return closeTunnel, err
}

// PrintQRCode draws a link for a phone to scan, if stdout is a terminal that can show it.
func PrintQRCode(link string) error { return qrcode.Print(os.Stdout, link) }
