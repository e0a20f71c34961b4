package server

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/protocol"
)

const (
	// controlsTimeout bounds the wait for a program that is hung or at a breakpoint.
	controlsTimeout = 15 * time.Second
	// controlsBytes bounds a listing, and controlText one name or value in it.
	controlsBytes = 48 << 10
	controlText   = 4000
)

type windowInfo struct {
	Window    display.Handle `json:"window"`
	Title     string         `json:"title"`
	Program   string         `json:"program"`
	PID       int            `json:"pid"`
	Rectangle display.Box    `json:"rectangle"`
	Owner     display.Handle `json:"owner,omitempty"`
	Focused   bool           `json:"focused,omitempty"`
	Minimized bool           `json:"minimized,omitempty"`
}

type monitorInfo struct {
	Monitor   int         `json:"monitor"`
	Rectangle display.Box `json:"rectangle"`
	DPI       int         `json:"dpi"`
	Primary   bool        `json:"primary,omitempty"`
}

func (s *service) listWindows(context.Context, struct{}) (*protocol.Result, error) {
	list := struct {
		Windows  []windowInfo  `json:"windows"`
		Monitors []monitorInfo `json:"monitors"`
	}{Windows: []windowInfo{}}
	focus := s.system.Focus()
	for _, w := range s.system.Windows() {
		if !w.Transient {
			list.Windows = append(list.Windows, windowInfo{w.Handle, w.Title, w.Program, w.PID, display.BoxOf(w.Bounds), w.Owner, w.Handle == focus, w.Minimized})
		}
	}
	for i, monitor := range s.system.Monitors() {
		list.Monitors = append(list.Monitors, monitorInfo{i + 1, display.BoxOf(monitor.Bounds), monitor.DPI, monitor.Primary})
	}
	return result(list)
}

type captureArgs struct {
	Window            display.Handle
	Monitor, MaxBytes int
}

func (s *service) capture(_ context.Context, args captureArgs) (*protocol.Result, error) {
	var capture *display.Capture
	var err error
	switch budget := cmp.Or(args.MaxBytes, display.DefaultBudget); {
	case args.Window != 0 && args.Monitor != 0:
		err = protocol.Errorf(protocol.InvalidArgument, "give window or monitor, not both.")
	case args.Window != 0:
		capture, err = s.camera.Window(args.Window, budget)
	default:
		capture, err = s.camera.Monitor(cmp.Or(args.Monitor, 1), budget)
	}
	if err != nil {
		return nil, err
	}
	return shown(capture, "")
}

type controlsArgs struct {
	Capture string
	Window  display.Handle
}

type controlInfo struct {
	Name      string      `json:"name"`
	Role      string      `json:"role"`
	Value     string      `json:"value,omitempty"`
	Rectangle display.Box `json:"rectangle"`
}

func (s *service) listControls(ctx context.Context, args controlsArgs) (*protocol.Result, error) {
	place := func(r image.Rectangle) image.Rectangle { return r }
	if args.Capture != "" {
		capture, err := s.camera.Recall(args.Capture)
		if err != nil {
			return nil, err
		}
		args.Window, place = capture.Window.Handle, capture.ToImage
	}
	if args.Window == 0 {
		return nil, protocol.Errorf(protocol.InvalidArgument, "list_controls needs capture or window.")
	}
	if _, err := display.Find(s.system, args.Window); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, controlsTimeout)
	defer cancel()
	controls, err := s.system.Controls(ctx, args.Window)
	if err != nil {
		return nil, err
	}
	list := struct {
		Controls []controlInfo `json:"controls"`
		Omitted  int           `json:"omitted,omitempty"`
	}{Controls: []controlInfo{}}
	const overhead = 80
	size := 0
	for _, control := range controls {
		info := controlInfo{shorten(control.Name), control.Role, shorten(control.Value), display.BoxOf(place(control.Bounds))}
		if size += len(info.Name) + len(info.Value) + overhead; size > controlsBytes {
			break
		}
		list.Controls = append(list.Controls, info)
	}
	list.Omitted = len(controls) - len(list.Controls)
	return result(list)
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.*s", controlText, text); len(short) < len(text) {
		return short + "[cut]"
	}
	return text
}

type changeArgs struct {
	waitArgs
	Capture string
}

func (s *service) waitForChange(ctx context.Context, args changeArgs) (*protocol.Result, error) {
	since, err := s.camera.Recall(args.Capture)
	if err != nil {
		return nil, err
	}
	animated := s.driver.Animated(since.Window.Handle)
	change, err := s.camera.AwaitChange(ctx, since, args.wait(), animated)
	if err != nil {
		return nil, err
	}
	if change == "" {
		return result(note{"The window has not changed."})
	}
	capture, err := s.camera.Settled(ctx, since.Window.Handle, since.Budget, animated)
	if err != nil {
		return nil, err
	}
	return shown(capture, change)
}
