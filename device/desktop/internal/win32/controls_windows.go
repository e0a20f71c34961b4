package win32

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
)

// inspecting bounds the threads that a hung program can keep blocked.
var inspecting = make(chan struct{}, 4)

// Controls uses UI Automation. For a program that offers it nothing, the child
// windows are the controls.
func (System) Controls(ctx context.Context, handle display.Handle) ([]display.Control, error) {
	hung := errors.New("the window does not answer: its program may be hung or at a breakpoint. capture still shows it")
	select {
	case inspecting <- struct{}{}:
	case <-ctx.Done():
		return nil, hung
	}
	found := make(chan []display.Control, 1)
	go func() {
		defer func() { <-inspecting }()
		controls, err := automationControls(handle)
		if err != nil || len(controls) == 0 {
			controls = childControls(handle)
		}
		found <- controls
	}()
	select {
	case controls := <-found:
		return controls, nil
	case <-ctx.Done():
		return nil, hung
	}
}

func childControls(handle display.Handle) []display.Control {
	var controls []display.Control
	for _, child := range enumerate(enumChildWindows, uintptr(handle), onWindow, 0) {
		hwnd := windows.HWND(child)
		if !windows.IsWindowVisible(hwnd) {
			continue
		}
		control := display.Control{Role: strings.ToLower(className(hwnd)), Bounds: outerBounds(hwnd)}
		if isEdit(hwnd) {
			control.Role, control.Value = "edit", editText(hwnd)
		} else {
			control.Name = windowText(hwnd)
		}
		controls = append(controls, control)
	}
	return controls
}

func isEdit(hwnd windows.HWND) bool {
	return hwnd != 0 && strings.Contains(strings.ToLower(className(hwnd)), "edit")
}

func editText(hwnd windows.HWND) string {
	const password = 0x20
	if call(getWindowLong, uintptr(hwnd), styleIndex)&password != 0 {
		return ""
	}
	return windowText(hwnd)
}

func windowText(hwnd windows.HWND) string {
	const getText = 0x000D
	text := make([]uint16, 16<<10)
	ask(uintptr(hwnd), getText, uintptr(len(text)), &text[0])
	return windows.UTF16ToString(text)
}
