// Package display describes the desktop, captures parts of it, and decides
// whether a window has changed. Coordinates are physical pixels of the virtual
// screen, whatever each monitor's scaling, unless a [Capture] converts them.
package display

import (
	"context"
	"image"

	"github.com/holdfast/holdfast/protocol"
)

// The error codes of the tools that read the desktop.
const (
	UnknownWindow  protocol.Code = "UNKNOWN_WINDOW"
	UnknownCapture protocol.Code = "UNKNOWN_CAPTURE"
	SecureDesktop  protocol.Code = "SECURE_DESKTOP"
)

// Handle identifies a top-level window. Zero is none.
type Handle uint32

// Window is a top-level window at one moment.
type Window struct {
	Handle, Owner         Handle
	Title, Class, Program string
	PID, Thread           int
	// Bounds leaves out the invisible resize border and the shadow.
	Bounds             image.Rectangle
	Visible, Minimized bool
	// Transient marks a menu, drop-down list or tooltip.
	Transient bool
	// Elevated is also set when the process cannot be inspected.
	Elevated bool
}

// Monitor is one display.
type Monitor struct {
	Bounds  image.Rectangle
	DPI     int
	Primary bool
}

// Control is one element of a window. A password field has no Value.
type Control struct {
	Name, Role, Value string
	Bounds            image.Rectangle
}

// System is the desktop, as far as it can be read.
type System interface {
	// Windows lists the visible windows, front first.
	Windows() []Window
	Window(Handle) (Window, bool)
	WindowAt(image.Point) Handle
	Focus() Handle
	Pointer() image.Point
	Monitors() []Monitor
	// Secure reports that input goes to the lock screen or a UAC prompt.
	Secure() bool
	// Grab copies what is on screen. The image's bounds are the area.
	Grab(area image.Rectangle) (*image.RGBA, error)
	// Print has a covered window draw itself. It returns nil if that would not
	// give a true picture.
	Print(Window) *image.RGBA
	Controls(context.Context, Handle) ([]Control, error)
}

// Find returns a visible window.
func Find(system System, handle Handle) (Window, error) {
	if system.Secure() {
		return Window{}, errSecure()
	}
	window, ok := system.Window(handle)
	if !ok || !window.Visible {
		return Window{}, protocol.Errorf(UnknownWindow, "window %d is not open. list_windows shows those that are.", handle)
	}
	return window, nil
}

func errSecure() error {
	return protocol.Errorf(SecureDesktop, "the lock screen or a UAC prompt is up. Only the user can deal with it; try again afterwards.")
}

// Belongs reports whether a window is the target, or one of its dialogs or menus.
func Belongs(system System, target, window Window) bool {
	// Windows gives menus and drop-down lists no owner.
	if window.Transient && window.Owner == 0 && window.Thread == target.Thread {
		return true
	}
	const deepest = 16 // owners can form a loop
	for range deepest {
		if window.Handle == target.Handle {
			return true
		}
		var ok bool
		if window, ok = system.Window(window.Owner); !ok {
			break
		}
	}
	return false
}

// Box is a rectangle as callers write it.
type Box struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// BoxOf converts a rectangle.
func BoxOf(r image.Rectangle) Box { return Box{r.Min.X, r.Min.Y, r.Dx(), r.Dy()} }

// Rect converts back.
func (b Box) Rect() image.Rectangle { return image.Rect(b.X, b.Y, b.X+b.Width, b.Y+b.Height) }
