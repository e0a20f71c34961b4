package device

import (
	"context"
	"os"

	"github.com/holdfast/holdfast/device/internal/qrcode"
	"github.com/holdfast/holdfast/device/internal/setup/tailscale"
)

// Tunnel gives a loopback address of this machine a public one.
type Tunnel = tailscale.Node

// FindTailscale returns the installed Tailscale, or says what it lacks.
func FindTailscale(ctx context.Context) (Tunnel, error) { return tailscale.Find(ctx) }

// PrintQRCode draws a link for a phone to scan, if stdout is a terminal that can show it.
func PrintQRCode(link string) error { return qrcode.Print(os.Stdout, link) }
