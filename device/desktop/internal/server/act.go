package server

import (
	"cmp"
	"context"
	"errors"
	"image"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
	"github.com/holdfast/holdfast/device/desktop/internal/session"
	"github.com/holdfast/holdfast/protocol"
)

type startArgs struct {
	waitArgs
	Window   display.Handle
	Animated []display.Box
}

func (s *service) startSession(ctx context.Context, args startArgs) (*protocol.Result, error) {
	var animated []image.Rectangle
	for _, box := range args.Animated {
		animated = append(animated, box.Rect())
	}
	capture, err := s.driver.Start(ctx, args.Window, animated, args.wait())
	if err != nil {
		return nil, err
	}
	return shown(capture, "")
}

func (s *service) endSession(context.Context, struct{}) (*protocol.Result, error) {
	s.driver.End()
	return result(note{"No session is open now."})
}

// inputArgs has the fields of all four actions; each tool's schema admits its own.
type inputArgs struct {
	Capture, Button, Text string
	X, Y, Count, Scroll   int
	Keys                  []string
	HoldMs                int32
}

func (s *service) click(ctx context.Context, args inputArgs) (*protocol.Result, error) {
	button := map[string]keyboard.Key{"right": keyboard.RightButton, "middle": keyboard.MiddleButton}[args.Button]
	return s.do(ctx, args, session.Click{At: image.Pt(args.X, args.Y), Button: cmp.Or(button, keyboard.LeftButton), Count: cmp.Or(args.Count, 1)})
}

func (s *service) move(ctx context.Context, args inputArgs) (*protocol.Result, error) {
	return s.do(ctx, args, session.Move{At: image.Pt(args.X, args.Y), Scroll: args.Scroll})
}

func (s *service) pressKeys(ctx context.Context, args inputArgs) (*protocol.Result, error) {
	return s.do(ctx, args, session.Press{Keys: args.Keys, Hold: time.Duration(args.HoldMs) * time.Millisecond})
}

func (s *service) typeText(ctx context.Context, args inputArgs) (*protocol.Result, error) {
	return s.do(ctx, args, session.Type{Text: args.Text})
}

func (s *service) do(ctx context.Context, args inputArgs, action session.Action) (*protocol.Result, error) {
	capture, refusal := s.driver.Do(ctx, args.Capture, action)
	switch {
	case capture != nil:
		out, err := shown(capture, "")
		return out, errors.Join(refusal, err)
	case refusal != nil:
		return nil, refusal
	}
	return result(note{"The input was sent, but there is no capture: the window has closed or is hidden, or the session has ended."})
}
