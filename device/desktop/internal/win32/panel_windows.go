package win32

import (
	"errors"
	"fmt"
	"image"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/session"
	"github.com/holdfast/holdfast/device/desktop/internal/watchdog"
)

var (
	registerClass       = user32.NewProc("RegisterClassW")
	createWindow        = user32.NewProc("CreateWindowExW")
	defWindowProc       = user32.NewProc("DefWindowProcW")
	getMessage          = user32.NewProc("GetMessageW")
	dispatchMessage     = user32.NewProc("DispatchMessageW")
	postMessage         = user32.NewProc("PostMessageW")
	sendMessage         = user32.NewProc("SendMessageW")
	setWindowText       = user32.NewProc("SetWindowTextW")
	setWindowPos        = user32.NewProc("SetWindowPos")
	enableWindow        = user32.NewProc("EnableWindow")
	setTimer            = user32.NewProc("SetTimer")
	loadCursor          = user32.NewProc("LoadCursorW")
	registerHotKey      = user32.NewProc("RegisterHotKey")
	adjustWindowRect    = user32.NewProc("AdjustWindowRectExForDpi")
	showWindowAsync     = user32.NewProc("ShowWindowAsync")
	getLastActivePopup  = user32.NewProc("GetLastActivePopup")
	setForegroundWindow = user32.NewProc("SetForegroundWindow")
	createFont          = gdi32.NewProc("CreateFontW")
)

const (
	wmClose, wmSetFont, wmCommand, wmTimer, wmHotkey = 0x0010, 0x0030, 0x0111, 0x0113, 0x0312
	wmPause                                          = 0x8000

	allowID, stopID = 1, 2
	// armingTime is how long Allow ignores clicks after it appears, so that a click
	// meant for the window beneath does not count.
	armingTime = 500 * time.Millisecond
)

// panel is the watchdog's window. Only its own thread touches the fields after
// events and hwnd.
type panel struct {
	events chan watchdog.Event
	hwnd   uintptr

	target        display.Handle
	status, allow uintptr
	askingSince   time.Time // zero while input is allowed
}

// OpenPanel shows the panel on the target's monitor and takes the hotkey. Only
// one process can hold that, so a desktop has one session at a time.
func OpenPanel(label string, target display.Handle) (watchdog.Panel, error) {
	p := &panel{events: make(chan watchdog.Event), target: target, askingSince: time.Now()}
	opened := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := p.open(label)
		opened <- err
		var message [8]uintptr // room for a MSG
		for err == nil && int32(call(getMessage, uintptr(unsafe.Pointer(&message)), 0, 0, 0)) > 0 {
			call(dispatchMessage, uintptr(unsafe.Pointer(&message)))
		}
	}()
	return p, <-opened
}

func (p *panel) Events() <-chan watchdog.Event { return p.events }

func (p *panel) Window() display.Handle { return display.Handle(p.hwnd) }

func (p *panel) Pause() { call(postMessage, p.hwnd, wmPause, 0, 0) }

func (p *panel) open(label string) error {
	if err := p.create(label); err != nil {
		return err
	}
	// The second form works while a session holds Shift down.
	const ctrlAlt, shift, backspace = 0x1 | 0x2, 0x4, 0x08
	for id, modifiers := range []uintptr{ctrlAlt, ctrlAlt | shift} {
		_, err := must(registerHotKey, p.hwnd, uintptr(id), modifiers, backspace)
		if errors.Is(err, windows.ERROR_HOTKEY_ALREADY_REGISTERED) {
			return fmt.Errorf("another desktop session, or another program, holds %s", watchdog.Hotkey)
		} else if err != nil {
			return err
		}
	}
	p.raise()
	_, err := must(setTimer, p.hwnd, 1, uintptr(watchdog.Beat.Milliseconds()), 0)
	return err
}

func (p *panel) create(label string) error {
	const arrow, buttonFace = 32512, 16
	class := struct {
		_                  uint32
		procedure          uintptr
		_                  [2]int32
		_, _, cursor, back uintptr
		_, name            *uint16
	}{procedure: windows.NewCallback(p.handle), cursor: call(loadCursor, 0, arrow), back: buttonFace, name: wide(session.PanelClass)}
	if _, err := must(registerClass, uintptr(unsafe.Pointer(&class))); err != nil {
		return err
	}
	monitor, work := monitorOf(p.target)
	scaled := func(x, y, width, height int) image.Rectangle {
		return image.Rect(x*monitor.DPI/96, y*monitor.DPI/96, (x+width)*monitor.DPI/96, (y+height)*monitor.DPI/96)
	}
	const popupWithClose, topmostInactive = 0x80000000 | styleCaption | 0x00080000, 0x8 | exToolWindow | 0x08000000
	client := scaled(0, 0, 520, 48)
	outer := windows.Rect{Right: int32(client.Dx()), Bottom: int32(client.Dy())}
	call(adjustWindowRect, uintptr(unsafe.Pointer(&outer)), popupWithClose, 0, topmostInactive, uintptr(monitor.DPI))
	size := rectangle(outer).Size()
	place := image.Rectangle{Max: size}.Add(work.Min).Add(image.Pt((work.Dx()-size.X)/2, 0))
	var err error
	if p.hwnd, err = newWindow(session.PanelClass, "Holdfast desktop", popupWithClose, topmostInactive, place, 0, 0); err != nil {
		return err
	}
	font := call(createFont, uintptr(-12*monitor.DPI/96), 0, 0, 0, 400, 0, 0, 0, 1, 0, 0, 0, 0, uintptr(unsafe.Pointer(wide("Segoe UI"))))
	child := func(class, text string, style uintptr, place image.Rectangle, id uintptr) uintptr {
		const visibleChild = 0x50000000
		hwnd, failure := newWindow(class, text, visibleChild|style, 0, place, p.hwnd, id)
		err = errors.Join(err, failure)
		call(sendMessage, hwnd, wmSetFont, font, 0)
		return hwnd
	}
	const literalLine, disabled = 0x80 | 0x4000, 0x08000000
	p.status = child("STATIC", "Let the assistant click and type in this window?", literalLine, scaled(8, 6, 340, 18), 0)
	child("STATIC", label, literalLine, scaled(8, 24, 340, 18), 0)
	p.allow = child("BUTTON", "Allow", disabled, scaled(352, 8, 76, 32), allowID)
	child("BUTTON", "Stop", 0, scaled(436, 8, 76, 32), stopID)
	return err
}

func newWindow(class, text string, style, exStyle uintptr, place image.Rectangle, parent, id uintptr) (uintptr, error) {
	return must(createWindow, exStyle, uintptr(unsafe.Pointer(wide(class))), uintptr(unsafe.Pointer(wide(text))), style,
		uintptr(place.Min.X), uintptr(place.Min.Y), uintptr(place.Dx()), uintptr(place.Dy()), parent, id, 0, 0)
}

func (p *panel) handle(hwnd, message, word, long uintptr) uintptr {
	switch message = uintptr(uint32(message)); {
	case message == wmTimer:
		p.tick()
	case message == wmClose, message == wmHotkey, message == wmCommand && word == stopID:
		p.events <- watchdog.Stop
	case message == wmCommand && word == allowID && !p.askingSince.IsZero():
		p.permit()
	case message == wmPause:
		p.askingSince = time.Now()
		setText(p.status, "Paused after three failed actions.")
		setText(p.allow, "Resume")
	default:
		return call(defWindowProc, hwnd, message, word, long)
	}
	return 0
}

func (p *panel) tick() {
	p.raise()
	if !p.askingSince.IsZero() && time.Since(p.askingSince) > armingTime {
		call(enableWindow, p.allow, 1)
	}
	p.events <- watchdog.Tick
}

// raise goes back above any other topmost window, without taking the focus.
func (p *panel) raise() {
	const topmost, showInPlace = ^uintptr(0), 0x01 | 0x02 | 0x10 | 0x40
	call(setWindowPos, p.hwnd, topmost, 0, 0, 0, 0, showInPlace)
}

// permit brings the target forward from here, since Windows lets only the
// process that got the user's last click do so.
func (p *panel) permit() {
	p.askingSince = time.Time{}
	call(enableWindow, p.allow, 0)
	setText(p.status, "The assistant is in control. "+watchdog.Hotkey+" stops it.")
	if call(isIconic, uintptr(p.target)) != 0 {
		call(showWindowAsync, uintptr(p.target), windows.SW_RESTORE)
	}
	call(setForegroundWindow, call(getLastActivePopup, uintptr(p.target)))
	p.events <- watchdog.Allow
}

func setText(hwnd uintptr, text string) {
	call(setWindowText, hwnd, uintptr(unsafe.Pointer(wide(text))))
}

// wide converts a string to UTF-16. For one that contains a NUL it returns nil,
// which Windows takes as no text.
func wide(text string) *uint16 {
	pointer, _ := windows.UTF16PtrFromString(text)
	return pointer
}
