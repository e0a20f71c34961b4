package display

import (
	"bytes"
	"image"
	"image/draw"
	"slices"

	"github.com/holdfast/holdfast/protocol"
)

const (
	// caretWidth and caretHeight bound a blinking text cursor at up to 400% scaling.
	caretWidth, caretHeight = 4, 160
	// cornerSize covers a rounded corner, through which other windows show.
	cornerSize = 16
)

// Frame is how a window, with its dialogs and menus, looked at one moment.
type Frame struct {
	// Window is zero in a frame of a monitor.
	Window Window
	Pixels *image.RGBA
	// Obscured is set when other windows may show in the picture.
	Obscured bool

	parts []image.Rectangle // front first
	focus Handle            // zero when the focus was elsewhere
}

// Look takes a frame of a window.
func Look(system System, handle Handle) (*Frame, error) {
	window, err := Find(system, handle)
	if err != nil {
		return nil, err
	}
	frame := &Frame{Window: window}
	var family []Window
	var inFront []image.Rectangle
	var area, desktop image.Rectangle
	for _, other := range system.Windows() {
		if other.Minimized {
			continue
		}
		if !Belongs(system, window, other) {
			inFront = append(inFront, other.Bounds)
			continue
		}
		family, frame.parts, area = append(family, other), append(frame.parts, other.Bounds), area.Union(other.Bounds)
		frame.Obscured = frame.Obscured || slices.ContainsFunc(inFront, other.Bounds.Overlaps)
		if other.Handle == system.Focus() {
			frame.focus = other.Handle
		}
	}
	for _, monitor := range system.Monitors() {
		desktop = desktop.Union(monitor.Bounds)
	}
	if area = area.Intersect(desktop); window.Minimized || area.Empty() {
		return nil, protocol.Errorf(UnknownWindow, "window %d is minimized or off screen. Ask the user to restore it; start_session does so too.", handle)
	}
	if err := frame.paint(system, family, area); err != nil {
		return nil, err
	}
	return frame, nil
}

// paint fills in the parts, back to front, and leaves the gaps between them
// black. A window in use is taken from the screen, since that is what a click
// would meet.
func (f *Frame) paint(system System, family []Window, area image.Rectangle) error {
	onScreen, err := system.Grab(area)
	if err != nil {
		return err
	}
	f.Pixels = image.NewRGBA(area)
	draw.Draw(f.Pixels, area, image.Black, image.Point{}, draw.Src)
	tryPrint, allPrinted := f.Obscured && f.focus == 0, true
	for _, part := range slices.Backward(family) {
		var source *image.RGBA
		if tryPrint {
			source = system.Print(part)
		}
		if source == nil {
			source, allPrinted = onScreen, false
		}
		draw.Draw(f.Pixels, part.Bounds, source, part.Bounds.Min, draw.Src)
	}
	f.Obscured = f.Obscured && !allPrinted
	return nil
}

// Change says how a later frame differs, or returns "". It overlooks a blinking
// caret, and the animated areas, which are measured from the window's corner.
func (f *Frame) Change(later *Frame, animated []image.Rectangle) string {
	switch {
	case f.Window.Bounds != later.Window.Bounds || f.Window.PID != later.Window.PID:
		return "it moved or was resized"
	case !slices.Equal(f.parts, later.parts) || f.Pixels.Rect != later.Pixels.Rect:
		return "a dialog or menu opened, closed or moved"
	case f.focus != later.focus:
		return "the focus moved"
	}
	var overlooked []image.Rectangle
	for _, area := range animated {
		overlooked = append(overlooked, area.Add(f.Window.Bounds.Min))
	}
	for _, part := range f.parts {
		for _, x := range []int{part.Min.X, part.Max.X - cornerSize} {
			for _, y := range []int{part.Min.Y, part.Max.Y - cornerSize} {
				overlooked = append(overlooked, image.Rect(x, y, x+cornerSize, y+cornerSize))
			}
		}
	}
	if differsBeyondCaret(f.Pixels, later.Pixels, overlooked) {
		return "its contents changed"
	}
	return ""
}

func differsBeyondCaret(a, b *image.RGBA, overlooked []image.Rectangle) bool {
	var changed image.Rectangle
	for y := a.Rect.Min.Y; y < a.Rect.Max.Y; y++ {
		from, to := a.PixOffset(a.Rect.Min.X, y), a.PixOffset(a.Rect.Max.X, y)
		if bytes.Equal(a.Pix[from:to], b.Pix[from:to]) {
			continue
		}
		for x := a.Rect.Min.X; x < a.Rect.Max.X; x++ {
			if a.RGBAAt(x, y) != b.RGBAAt(x, y) && !slices.ContainsFunc(overlooked, image.Pt(x, y).In) {
				changed = changed.Union(image.Rect(x, y, x+1, y+1))
			}
		}
		if changed.Dx() > caretWidth || changed.Dy() > caretHeight {
			return true
		}
	}
	return false
}
