package server

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
	"github.com/holdfast/holdfast/device/desktop/internal/session"
	"github.com/holdfast/holdfast/device/desktop/internal/watchdog"
)

const (
	editor display.Handle = iota + 1
	browser
	panelWindow
	popup
)

// desktop stands in for Windows. The editor is partly under the panel, and its
// top left corner is at (100, 10).
type desktop struct {
	mu       sync.Mutex
	windows  []display.Window // front first
	ink      []image.Rectangle
	focus    display.Handle
	pointer  image.Point
	secure   bool
	holding  bool
	elevated bool
	events   []string // what was injected
	down     keyboard.Chord
	onEvent  func() // called with mu held
}

func newDesktop() *desktop {
	return &desktop{focus: browser, pointer: image.Pt(450, 250), windows: []display.Window{
		{Handle: panelWindow, Class: session.PanelClass, PID: 3, Thread: 3, Visible: true, Bounds: image.Rect(250, 0, 400, 30)},
		{Handle: editor, Title: "secret notes", Program: "editor.exe", PID: 1, Thread: 1, Visible: true, Bounds: image.Rect(100, 10, 300, 160)},
		{Handle: browser, Program: "browser.exe", PID: 2, Thread: 2, Visible: true, Bounds: image.Rect(0, 0, 500, 300)},
	}}
}

func read[T any](d *desktop, f func() T) T {
	d.mu.Lock()
	defer d.mu.Unlock()
	return f()
}

func (d *desktop) change(f func(*desktop)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f(d)
}

// open puts a small window in front of all others.
func (d *desktop) open(window display.Window) {
	window.Handle, window.Visible = popup, true
	if window.Bounds.Empty() {
		window.Bounds = image.Rect(110, 100, 160, 200)
	}
	d.windows = slices.Insert(d.windows, 0, window)
}

func (d *desktop) Windows() []display.Window {
	return read(d, func() []display.Window { return slices.Clone(d.windows) })
}
func (d *desktop) Focus() display.Handle { return read(d, func() display.Handle { return d.focus }) }
func (d *desktop) Pointer() image.Point  { return read(d, func() image.Point { return d.pointer }) }
func (d *desktop) Secure() bool          { return read(d, func() bool { return d.secure }) }
func (d *desktop) UserHolding() bool     { return read(d, func() bool { return d.holding }) }
func (d *desktop) Elevated() bool        { return read(d, func() bool { return d.elevated }) }
func (d *desktop) held() int             { return read(d, func() int { return len(d.down) }) }
func (d *desktop) injected() string {
	return read(d, func() string { return strings.Join(d.events, " ") })
}

func (d *desktop) Monitors() []display.Monitor {
	return []display.Monitor{{Bounds: image.Rect(0, 0, 500, 300), DPI: 96, Primary: true}}
}

func (d *desktop) Window(handle display.Handle) (display.Window, bool) {
	for _, window := range d.Windows() {
		if window.Handle == handle {
			return window, true
		}
	}
	return display.Window{}, false
}

func (d *desktop) WindowAt(p image.Point) display.Handle {
	for _, window := range d.Windows() {
		if p.In(window.Bounds) {
			return window.Handle
		}
	}
	return 0
}

func shade(handle display.Handle) *image.Uniform {
	return image.NewUniform(color.RGBA{R: uint8(handle), A: 255})
}

func (d *desktop) Grab(area image.Rectangle) (*image.RGBA, error) {
	pixels := image.NewRGBA(area)
	d.change(func(*desktop) {
		for _, window := range slices.Backward(d.windows) {
			draw.Draw(pixels, window.Bounds, shade(window.Handle), image.Point{}, draw.Src)
		}
		for _, mark := range d.ink {
			draw.Draw(pixels, mark, image.White, image.Point{}, draw.Src)
		}
	})
	return pixels, nil
}

func (d *desktop) Print(window display.Window) *image.RGBA {
	pixels := image.NewRGBA(window.Bounds)
	draw.Draw(pixels, window.Bounds, shade(window.Handle), image.Point{}, draw.Src)
	return pixels
}

func (d *desktop) Controls(context.Context, display.Handle) ([]display.Control, error) {
	return slices.Repeat([]display.Control{{Name: "Save", Role: "button", Bounds: image.Rect(120, 50, 160, 70)}}, 1000), nil
}

func (d *desktop) inject(event string, effect func()) error {
	d.change(func(*desktop) {
		effect()
		d.events = append(d.events, event)
		if d.onEvent != nil {
			d.onEvent()
		}
	})
	return nil
}

func (d *desktop) Move(p image.Point) error {
	return d.inject(fmt.Sprint("move", p), func() { d.pointer = p })
}

func (d *desktop) Click(p image.Point, button keyboard.Key, count int) error {
	return d.inject(fmt.Sprintf("click%v:%dx%d", p, button, count), func() {})
}
func (d *desktop) Scroll(_ image.Point, n int) error {
	return d.inject(fmt.Sprint("scroll", n), func() {})
}
func (d *desktop) Tap(chord keyboard.Chord) error { return d.inject(fmt.Sprint(chord), func() {}) }
func (d *desktop) Type(r rune) error              { return d.inject(string(r), func() {}) }
func (d *desktop) Press(chord keyboard.Chord) error {
	return d.inject("down", func() { d.down = chord })
}

func (d *desktop) Release(chord keyboard.Chord) {
	d.change(func(*desktop) {
		if slices.Equal(chord, d.down) {
			d.down = nil
		}
	})
}

// dog is the real watchdog, on pipes, with a panel that the test presses.
type dog struct {
	events         chan watchdog.Event
	frozen, paused atomic.Bool
	kill           func()
	done           chan struct{}
}

func (g *dog) Events() <-chan watchdog.Event { return g.events }
func (g *dog) Window() display.Handle        { return panelWindow }
func (g *dog) Pause()                        { g.paused.Store(true) }

func startDog() (*dog, watchdog.Process) {
	dogIn, serverOut := io.Pipe()
	serverIn, dogOut := io.Pipe()
	g := &dog{events: make(chan watchdog.Event), done: make(chan struct{}), kill: func() { dogIn.Close(); dogOut.Close() }}
	go func() {
		defer close(g.done)
		defer g.kill()
		// It releases nothing, so that these tests show the server's own release.
		_ = watchdog.Serve(dogIn, dogOut, func(string, display.Handle) (watchdog.Panel, error) { return g, nil }, func(keyboard.Chord) {})
	}()
	go func() {
		for {
			events := g.events
			if g.frozen.Load() {
				events = nil
			}
			select {
			case events <- watchdog.Tick:
				time.Sleep(watchdog.Beat)
			case <-g.done:
				return
			}
		}
	}()
	return g, watchdog.Process{In: serverOut, Out: serverIn, Kill: g.kill}
}
