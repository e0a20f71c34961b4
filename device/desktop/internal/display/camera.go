package display

import (
	"context"
	"image"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

const (
	// keptCaptures is how many are remembered. It is small because each holds its full-size pixels.
	keptCaptures = 4
	// lookInterval is how often a wait looks at the window. Windows has no event for "these pixels changed".
	lookInterval = 150 * time.Millisecond
	// settleTime bounds the wait for a window to finish redrawing.
	settleTime = 1500 * time.Millisecond
)

// Camera makes captures and remembers the latest, so that an action can name
// the one it was planned on. It is safe for concurrent use.
type Camera struct {
	system System

	mu   sync.Mutex
	kept []*Capture
}

// NewCamera returns a camera on a system.
func NewCamera(system System) *Camera { return &Camera{system: system} }

// Window captures a window with its dialogs and menus.
func (c *Camera) Window(handle Handle, budget int) (*Capture, error) {
	frame, err := Look(c.system, handle)
	if err != nil {
		return nil, err
	}
	return c.Keep(frame, budget)
}

// Monitor captures a monitor, counted from 1.
func (c *Camera) Monitor(number, budget int) (*Capture, error) {
	if c.system.Secure() {
		return nil, errSecure()
	}
	monitors := c.system.Monitors()
	if number < 1 || number > len(monitors) {
		return nil, protocol.Errorf(protocol.InvalidArgument, "monitor must be from 1 to %d.", len(monitors))
	}
	pixels, err := c.system.Grab(monitors[number-1].Bounds)
	if err != nil {
		return nil, err
	}
	return c.Keep(&Frame{Pixels: pixels}, budget)
}

// Keep encodes a frame as a capture, and remembers it.
func (c *Camera) Keep(frame *Frame, budget int) (*Capture, error) {
	if budget < MinBudget || budget > MaxBudget {
		return nil, protocol.Errorf(protocol.InvalidArgument, "maxBytes must be from %d to %d.", MinBudget, MaxBudget)
	}
	capture, err := encode(frame, budget)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.kept) == keptCaptures {
		c.kept = append(c.kept[:0], c.kept[1:]...)
	}
	c.kept = append(c.kept, capture)
	return capture, nil
}

// Recall returns a recent capture of a window.
func (c *Camera) Recall(id string) (*Capture, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, capture := range c.kept {
		if capture.ID == id && capture.Window.Handle != 0 {
			return capture, nil
		}
	}
	return nil, protocol.Errorf(UnknownCapture, "%.20q is not a window's capture among the last %d. Capture the window again.", id, keptCaptures)
}

// Settled captures a window once it has stopped changing, or has had time to.
func (c *Camera) Settled(ctx context.Context, handle Handle, budget int, animated []image.Rectangle) (*Capture, error) {
	var last *Frame
	for deadline := time.Now().Add(settleTime); ; {
		if err := Sleep(ctx, lookInterval); err != nil {
			return nil, err
		}
		frame, err := Look(c.system, handle)
		if err != nil {
			return nil, err
		}
		if last != nil && last.Change(frame, animated) == "" || time.Now().After(deadline) {
			return c.Keep(frame, budget)
		}
		last = frame
	}
}

// AwaitChange says how a window came to differ from a capture, or returns ""
// when the wait is over.
func (c *Camera) AwaitChange(ctx context.Context, since *Capture, wait time.Duration, animated []image.Rectangle) (string, error) {
	for deadline := time.Now().Add(wait); ; {
		frame, err := Look(c.system, since.Window.Handle)
		if err != nil {
			return "", err
		}
		if change := since.Change(frame, animated); change != "" || !time.Now().Before(deadline) {
			return change, nil
		}
		if err := Sleep(ctx, lookInterval); err != nil {
			return "", err
		}
	}
}

// Sleep waits. If ctx ends first, it returns the cause.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
