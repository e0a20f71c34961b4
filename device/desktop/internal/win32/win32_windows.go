// Package win32 is the desktop program's only contact with Windows. It makes no
// decisions, installs no hook, and reads no key but to ask whether a modifier
// is down.
package win32

import (
	"errors"
	"fmt"
	"image"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	user32   = windows.NewLazySystemDLL("user32.dll")
	gdi32    = windows.NewLazySystemDLL("gdi32.dll")
	shcore   = windows.NewLazySystemDLL("shcore.dll")
	ole32    = windows.NewLazySystemDLL("ole32.dll")
	oleaut32 = windows.NewLazySystemDLL("oleaut32.dll")

	setProcessDpiAwarenessContext = user32.NewProc("SetProcessDpiAwarenessContext")
	getThreadDpiAwarenessContext  = user32.NewProc("GetThreadDpiAwarenessContext")
	getAwarenessFromContext       = user32.NewProc("GetAwarenessFromDpiAwarenessContext")
	openInputDesktop              = user32.NewProc("OpenInputDesktop")
	closeDesktop                  = user32.NewProc("CloseDesktop")
	getUserObjectInformation      = user32.NewProc("GetUserObjectInformationW")
	getSystemMetrics              = user32.NewProc("GetSystemMetrics")
)

// System is the desktop of the user who started the process.
type System struct{}

// Open makes the process aware of each monitor's DPI, so that Windows gives it
// physical pixels everywhere instead of stretching its coordinates.
func Open() (System, error) {
	if setProcessDpiAwarenessContext.Find() != nil {
		return System{}, errors.New("this needs Windows 10 version 1703 or later")
	}
	const perMonitorV2, perMonitor = ^uintptr(3), 2 // the first is -4
	call(setProcessDpiAwarenessContext, perMonitorV2)
	if call(getAwarenessFromContext, call(getThreadDpiAwarenessContext)) != perMonitor {
		return System{}, errors.New("DPI scaling is forced on this program, so clicks would miss. Clear the high DPI override under Properties, Compatibility")
	}
	return System{}, nil
}

// Secure reports whether input goes anywhere but the ordinary desktop. The
// secure desktop cannot even be opened by an ordinary process.
func (System) Secure() bool {
	const readObjects, name = 0x0001, 2
	desktop := call(openInputDesktop, 0, 0, readObjects)
	if desktop == 0 {
		return true
	}
	defer call(closeDesktop, desktop)
	var text [64]uint16
	call(getUserObjectInformation, desktop, name, uintptr(unsafe.Pointer(&text)), unsafe.Sizeof(text), 0)
	return windows.UTF16ToString(text[:]) != "Default"
}

// Elevated reports whether this process has an administrator's token.
func (System) Elevated() bool { return windows.GetCurrentProcessToken().IsElevated() }

// call calls a Win32 function whose last error does not matter.
//
//go:uintptrescapes
func call(proc *windows.LazyProc, args ...uintptr) uintptr {
	result, _, _ := proc.Call(args...)
	return result
}

// must calls a Win32 function that returns zero on failure.
//
//go:uintptrescapes
func must(proc *windows.LazyProc, args ...uintptr) (uintptr, error) {
	result, _, err := proc.Call(args...)
	if result == 0 {
		return 0, fmt.Errorf("%s: %w", proc.Name, err)
	}
	return result, nil
}

func metric(index uintptr) int { return int(int32(call(getSystemMetrics, index))) }

func rectangle(r windows.Rect) image.Rectangle {
	return image.Rect(int(r.Left), int(r.Top), int(r.Right), int(r.Bottom))
}
