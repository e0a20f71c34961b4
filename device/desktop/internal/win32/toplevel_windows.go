package win32

import (
	"image"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
)

var (
	getWindow             = user32.NewProc("GetWindow")
	getAncestor           = user32.NewProc("GetAncestor")
	getWindowLong         = user32.NewProc("GetWindowLongW")
	getWindowRect         = user32.NewProc("GetWindowRect")
	internalGetWindowText = user32.NewProc("InternalGetWindowText")
	isIconic              = user32.NewProc("IsIconic")
	windowFromPoint       = user32.NewProc("WindowFromPoint")
	getCursorPos          = user32.NewProc("GetCursorPos")
	enumWindows           = user32.NewProc("EnumWindows")
	enumChildWindows      = user32.NewProc("EnumChildWindows")
	enumDisplayMonitors   = user32.NewProc("EnumDisplayMonitors")
	getMonitorInfo        = user32.NewProc("GetMonitorInfoW")
	monitorFromWindow     = user32.NewProc("MonitorFromWindow")
	getDpiForMonitor      = shcore.NewProc("GetDpiForMonitor")
)

const (
	styleIndex, exStyleIndex = ^uintptr(15), ^uintptr(19) // -16 and -20
	styleCaption             = 0x00C00000
	exToolWindow             = 0x00000080
	menuClass                = "#32768"
)

// Callbacks are never freed, so every enumeration shares these two.
var (
	enumerating sync.Mutex
	enumerated  []uintptr
	onWindow    = windows.NewCallback(func(handle, _ uintptr) uintptr { return collect(handle) })
	onMonitor   = windows.NewCallback(func(handle, _, _, _ uintptr) uintptr { return collect(handle) })
)

func collect(handle uintptr) uintptr {
	enumerated = append(enumerated, handle)
	return 1
}

func enumerate(proc *windows.LazyProc, args ...uintptr) []uintptr {
	enumerating.Lock()
	defer enumerating.Unlock()
	enumerated = nil
	call(proc, args...)
	return enumerated
}

func (s System) Windows() []display.Window {
	var list []display.Window
	for _, handle := range enumerate(enumWindows, onWindow, 0) {
		if !visible(windows.HWND(handle)) {
			continue
		}
		if window, ok := s.Window(display.Handle(handle)); ok && !window.Bounds.Empty() {
			list = append(list, window)
		}
	}
	return list
}

// Window sends the window no message, so it works on a hung program.
func (System) Window(handle display.Handle) (display.Window, bool) {
	const owner = 4
	hwnd := windows.HWND(handle)
	var pid uint32
	thread, err := windows.GetWindowThreadProcessId(hwnd, &pid)
	if err != nil || root(uintptr(handle)) != handle {
		return display.Window{}, false
	}
	var title [512]uint16
	call(internalGetWindowText, uintptr(hwnd), uintptr(unsafe.Pointer(&title)), uintptr(len(title)))
	window := display.Window{
		Handle: handle, Owner: display.Handle(call(getWindow, uintptr(hwnd), owner)),
		Title: windows.UTF16ToString(title[:]), Class: className(hwnd), PID: int(pid), Thread: int(thread),
		Bounds: outerBounds(hwnd), Visible: visible(hwnd), Minimized: call(isIconic, uintptr(hwnd)) != 0,
	}
	var frame windows.Rect
	if windows.DwmGetWindowAttribute(hwnd, windows.DWMWA_EXTENDED_FRAME_BOUNDS, unsafe.Pointer(&frame), uint32(unsafe.Sizeof(frame))) == nil {
		window.Bounds = rectangle(frame)
	}
	window.Transient = window.Class == menuClass ||
		call(getWindowLong, uintptr(hwnd), styleIndex)&styleCaption != styleCaption && call(getWindowLong, uintptr(hwnd), exStyleIndex)&exToolWindow != 0
	window.Program, window.Elevated = inspect(pid)
	return window, true
}

// visible is false for a cloaked window too: a suspended app, or one on
// another virtual desktop.
func visible(hwnd windows.HWND) bool {
	var cloaked uint32
	return windows.IsWindowVisible(hwnd) &&
		(windows.DwmGetWindowAttribute(hwnd, windows.DWMWA_CLOAKED, unsafe.Pointer(&cloaked), 4) != nil || cloaked == 0)
}

func className(hwnd windows.HWND) string {
	var class [257]uint16
	length, _ := windows.GetClassName(hwnd, &class[0], int32(len(class)))
	return windows.UTF16ToString(class[:length])
}

func outerBounds(hwnd windows.HWND) image.Rectangle {
	var bounds windows.Rect
	call(getWindowRect, uintptr(hwnd), uintptr(unsafe.Pointer(&bounds)))
	return rectangle(bounds)
}

// inspect finds out, among other things, whether a process is elevated. That must
// be known before input is sent, because Windows discards input to an elevated
// process while SendInput reports success.
func inspect(pid uint32) (program string, elevated bool) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return "", true
	}
	defer windows.CloseHandle(process)
	var path [1024]uint16
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) == nil {
		program = filepath.Base(windows.UTF16ToString(path[:size]))
	}
	var token windows.Token
	if windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token) != nil {
		return program, true
	}
	defer token.Close()
	return program, token.IsElevated()
}

func root(handle uintptr) display.Handle {
	const topLevel = 2
	return display.Handle(call(getAncestor, handle, topLevel))
}

// WindowAt passes the POINT by value, which on 64-bit Windows is one register.
func (System) WindowAt(p image.Point) display.Handle {
	return root(call(windowFromPoint, uintptr(uint32(p.X))|uintptr(uint32(p.Y))<<32))
}

func (System) Focus() display.Handle { return root(uintptr(windows.GetForegroundWindow())) }

func (System) Pointer() image.Point {
	var p struct{ x, y int32 }
	call(getCursorPos, uintptr(unsafe.Pointer(&p)))
	return image.Pt(int(p.x), int(p.y))
}

// Monitors puts the primary one first.
func (System) Monitors() []display.Monitor {
	var list []display.Monitor
	for _, handle := range enumerate(enumDisplayMonitors, 0, 0, onMonitor, 0) {
		if monitor, _ := describeMonitor(handle); monitor.Primary {
			list = slices.Insert(list, 0, monitor)
		} else {
			list = append(list, monitor)
		}
	}
	return list
}

func monitorOf(handle display.Handle) (monitor display.Monitor, workArea image.Rectangle) {
	const nearest = 2
	return describeMonitor(call(monitorFromWindow, uintptr(handle), nearest))
}

func describeMonitor(handle uintptr) (monitor display.Monitor, workArea image.Rectangle) {
	var info struct {
		size         uint32
		bounds, work windows.Rect
		flags        uint32
	}
	info.size = uint32(unsafe.Sizeof(info))
	call(getMonitorInfo, handle, uintptr(unsafe.Pointer(&info)))
	x, y := uint32(96), uint32(96)
	call(getDpiForMonitor, handle, 0, uintptr(unsafe.Pointer(&x)), uintptr(unsafe.Pointer(&y)))
	return display.Monitor{Bounds: rectangle(info.bounds), DPI: int(x), Primary: info.flags&1 != 0}, rectangle(info.work)
}
