package tray

import (
	"context"
	"errors"
	"runtime"
	"time"
	"unsafe"

	"fyne.io/systray"
	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/protocol/owner"
)

const (
	// refreshDelay is the least time between two looks at the device.
	refreshDelay = 250 * time.Millisecond
	// taskbarDelay is the time between looks for the taskbar.
	taskbarDelay = 2 * time.Second
	callTimeout  = 5 * time.Second
)

var findWindow = windows.NewLazySystemDLL("user32.dll").NewProc("FindWindowExW")

// Run shows the icon until ctx ends. A process calls it at most once.
func Run(ctx context.Context, config Config) {
	// At sign-in the device may start before the taskbar, and the library tries only once.
	for !hasTaskbar() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(taskbarDelay):
		}
	}
	ready := make(chan struct{})
	go func() {
		runtime.LockOSThread() // a window's messages go to the thread that made it
		systray.Run(func() { close(ready) }, nil)
	}()
	select {
	case <-ctx.Done():
	case <-ready:
		defer systray.Quit()
		newMenu(config).serve(ctx)
	}
}

func hasTaskbar() bool {
	window, _, _ := findWindow.Call(uintptr(windows.GetDesktopWindow()), 0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Shell_TrayWnd"))), 0)
	return window != 0
}

type menu struct {
	config                                 Config
	state, console, dashboard, pause, quit *systray.MenuItem
	shown                                  status
}

func newMenu(config Config) *menu {
	m := &menu{config: config, state: systray.AddMenuItem("Holdfast", "")}
	m.state.Disable()
	systray.AddSeparator()
	m.console = systray.AddMenuItem("&Console", "")
	m.dashboard = systray.AddMenuItem("&Dashboard", "")
	m.pause = systray.AddMenuItem("&Pause", "")
	systray.AddSeparator()
	m.quit = systray.AddMenuItem("&Quit, and end the shells", "")
	return m
}

func (m *menu) serve(ctx context.Context) {
	statuses := make(chan status)
	go watch(ctx, m.config.Device, statuses)
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case s := <-statuses:
			m.show(s)
		case <-m.console.ClickedCh:
			err = open(m.config.Program, "console")
		case <-m.dashboard.ClickedCh:
			var url string
			if url, err = m.config.Dashboard(); err == nil {
				err = open(url, "")
			}
		case <-m.pause.ClickedCh:
			err = m.setPaused(ctx, !m.shown.paused)
		case <-m.quit.ClickedCh:
			m.config.Quit()
		}
		if err != nil {
			m.config.Warn("a tray menu item failed: %s", control.Message(err))
		}
	}
}

func (m *menu) show(s status) {
	m.shown = s
	systray.SetIcon(icon(s.colour()))
	systray.SetTooltip("Holdfast: " + s.text())
	m.state.SetTitle("Holdfast: " + s.text())
	m.pause.SetTitle(map[bool]string{false: "&Pause", true: "&Resume"}[s.paused])
}

// setPaused tells every process of the home, as the console's pause does.
func (m *menu) setPaused(ctx context.Context, paused bool) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	name := owner.ControlResume
	if paused {
		name = owner.ControlPause
	}
	failures := approval.SavePause(m.config.Home, paused)
	clients, err := control.List(ctx, m.config.Home)
	failures = errors.Join(failures, err)
	// This process comes first, in case another does not answer. Being told twice changes nothing.
	for _, client := range append([]*control.Client{m.config.Device}, clients...) {
		_, err := control.Call[owner.State](ctx, client, name, control.None{})
		failures = errors.Join(failures, err)
	}
	return failures
}

// open has Windows open a URL, or start a program in a window of its own.
func open(target, arguments string) error {
	file, err := windows.UTF16PtrFromString(target)
	if err != nil {
		return err
	}
	// The handlers of URLs may use COM, on the calling thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if windows.CoInitializeEx(0, windows.COINIT_APARTMENTTHREADED|windows.COINIT_DISABLE_OLE1DDE) == nil {
		defer windows.CoUninitialize()
	}
	return windows.ShellExecute(0, nil, file, windows.StringToUTF16Ptr(arguments), nil, windows.SW_SHOWNORMAL)
}
