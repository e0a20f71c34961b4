package session

import (
	"errors"
	"image"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/watchdog"
	"github.com/holdfast/holdfast/protocol"
)

// panelMargin keeps clicks clear of the panel's invisible resize border.
const panelMargin = 8

// PanelClass is the window class of every watchdog's panel.
const PanelClass = "HoldfastDesktopPanel"

var (
	shellClasses = []string{"Shell_TrayWnd", "Shell_SecondaryTrayWnd", "Progman", "WorkerW", "NotifyIconOverflowWindow", "Windows.UI.Core.CoreWindow"}
	// Holdfast's console, where the owner approves calls, may be in any of these.
	terminalClasses    = []string{"ConsoleWindowClass", "CASCADIA_HOSTING_WINDOW_CLASS", "mintty", "VirtualConsoleClass", "org.wezfurlong.wezterm"}
	credentialPrograms = []string{"consent.exe", "credentialuibroker.exe", "logonui.exe", "lockapp.exe"}
)

// protected refuses the windows that no session may touch.
func protected(window display.Window) error {
	var what string
	switch {
	case window.Class == PanelClass:
		what = "is the user's Stop button"
	case window.Elevated:
		what = "belongs to a program with more rights than holdfast-desktop"
	case slices.Contains(shellClasses, window.Class):
		what = "is part of the taskbar, Start menu or desktop"
	case slices.Contains(terminalClasses, window.Class):
		what = "is a terminal, where Holdfast's own console may be"
	case slices.Contains(credentialPrograms, strings.ToLower(window.Program)):
		what = "asks for credentials"
	default:
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, "window %d %s, so only the user can operate it.", window.Handle, what)
}

func checkAnimated(target display.Window, animated []image.Rectangle) error {
	const most = 8
	size, covered := target.Bounds.Size(), 0
	for _, area := range animated {
		area = area.Intersect(image.Rectangle{Max: size})
		covered += area.Dx() * area.Dy()
	}
	if len(animated) > most || covered > size.X*size.Y/2 {
		return protocol.Errorf(protocol.InvalidArgument, "animated takes at most %d areas, covering at most half of the window.", most)
	}
	return nil
}

// inside accepts the target, its dialogs and its menus.
func (s *session) inside(handle display.Handle) error {
	window, ok := s.System.Window(handle)
	if !ok || !display.Belongs(s.System, s.target, window) {
		return protocol.Errorf(OutsideWindow, "that point is outside the session's window, or another window covers it. Choose a point on the window itself.")
	}
	return protected(window)
}

// reachable accepts a point where a click would land on the target. The panel's
// place is refused even while something lies over it.
func (s *session) reachable(point image.Point) error {
	panel, ok := s.System.Window(s.watchdog.Panel())
	if !ok && s.watchdog.Panel() != 0 {
		// The panel has closed. Nothing may be sent without a Stop button, so end
		// the session, after a wait for the watchdog to send the reason.
		_ = display.Sleep(s.watchdog.Context(), watchdog.Silence)
		s.watchdog.End(errors.New("its panel closed"))
		return s.permitted()
	}
	if !ok || point.In(panel.Bounds.Inset(-panelMargin)) {
		return protocol.Errorf(protocol.Forbidden, "that point is on the user's Stop panel. Ask them to drag the panel aside.")
	}
	return s.inside(s.System.WindowAt(point))
}

// guard checks, before every batch of input, that the focus and the pointer are in
// the target window and that the user holds no key. The pointer may be outside
// only for an action that moves it, and only if the session left it there, such as
// over a dialog that has since closed.
func (s *session) guard(movesPointer bool) error {
	if err := s.stillInside(movesPointer); err != nil {
		return err
	}
	if s.Input.UserHolding() {
		return protocol.Errorf(UserActive, "the user is holding a key or mouse button. Wait, then capture the window again.")
	}
	return nil
}

func (s *session) stillInside(movesPointer bool) error {
	if err := s.permitted(); err != nil {
		return err
	}
	if _, err := display.Find(s.System, s.target.Handle); err != nil {
		return err
	}
	if s.inside(s.System.Focus()) != nil {
		return protocol.Errorf(OutsideWindow, "the focus is outside the session's window. Ask the user to click the window.")
	}
	pointer := s.System.Pointer()
	switch {
	case s.reachable(pointer) == nil, pointer == s.parked && movesPointer:
		return nil
	case s.watchdog.Err() != nil:
		return s.permitted()
	case pointer == s.parked:
		return protocol.Errorf(OutsideWindow, "the pointer is outside the session's window. Bring it in with move.")
	}
	return protocol.Errorf(OutsideWindow, "the user has the pointer outside the session's window. Ask them to move it back in.")
}

// moveTo moves the pointer, and checks what it then lies on.
func (s *session) moveTo(point image.Point) error {
	if err := s.Input.Move(point); err != nil {
		return err
	}
	s.parked = s.System.Pointer()
	if !s.parked.In(image.Rectangle{Min: point, Max: point}.Inset(-2)) {
		s.parked = point
		return protocol.Errorf(UserActive, "the pointer did not stay where it was sent: the user may be moving it. Wait, then try again.")
	}
	return s.reachable(s.parked)
}
