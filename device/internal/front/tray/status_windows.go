package tray

import (
	"context"
	"fmt"
	"image/color"
	"strings"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/owner"
)

// status is all that the icon shows. It has no text from a caller or a relay.
type status struct {
	link                 string
	paused, stopped      bool
	approvals, passwords int
}

// The states of the link.
const (
	connecting   = "connecting"
	connected    = "connected"
	notConnected = "not connected"
)

func (s status) waits() bool { return s.approvals+s.passwords > 0 }

// text is short enough for a tooltip, which holds 127 characters.
func (s status) text() string {
	var parts []string
	for _, waiting := range []struct {
		count int
		noun  string
	}{{s.passwords, "password"}, {s.approvals, "approval"}} {
		if waiting.count == 1 {
			parts = append(parts, "1 "+waiting.noun+" waits")
		} else if waiting.count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss wait", waiting.count, waiting.noun))
		}
	}
	if s.paused {
		parts = append(parts, "paused")
	}
	if s.stopped {
		parts = append(parts, "stopped at the relay")
	}
	return strings.Join(append(parts, s.link), ", ")
}

func (s status) colour() color.NRGBA {
	switch {
	case s.waits():
		return color.NRGBA{0xf5, 0x9e, 0x0b, 0xff} // amber
	case s.link == notConnected:
		return color.NRGBA{0xdc, 0x26, 0x26, 0xff} // red
	case s.paused, s.stopped, s.link == connecting:
		return color.NRGBA{0x6b, 0x72, 0x80, 0xff} // grey
	}
	return color.NRGBA{0x0f, 0x76, 0x6e, 0xff} // teal
}

// watch sends the device's status whenever it changes, until ctx ends. An event
// announces the start of a wait but not always its end, so during one it polls.
func watch(ctx context.Context, device *control.Client, statuses chan<- status) {
	var link atomic.Pointer[string]
	link.Store(new(connecting))
	wake := make(chan struct{}, 1)
	go func() {
		// It ends only with the device.
		_ = device.Events(ctx, func(event control.Event) {
			switch event.Kind {
			case control.KindStart, control.KindEnd:
				return // ordinary work changes nothing that is shown
			case control.KindLink:
				link.Store(new(map[bool]string{false: connected, true: notConnected}[event.Problem]))
			case control.KindSecret, control.KindLive, control.KindNotice, approval.KindRequest:
			}
			select {
			case wake <- struct{}{}:
			default:
			}
		})
	}()
	for shown := (status{}); ctx.Err() == nil; time.Sleep(refreshDelay) {
		s := look(ctx, device)
		if s.link = *link.Load(); s != shown {
			select {
			case statuses <- s:
			case <-ctx.Done():
			}
		}
		var poll <-chan time.Time
		if shown = s; s.waits() || s.paused || s.stopped {
			poll = time.After(time.Second)
		}
		select {
		case <-wake:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

// look leaves out what the device cannot tell just now. The next event brings another look.
func look(ctx context.Context, device *control.Client) status {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	gate, _ := control.Call[owner.State](ctx, device, owner.ControlState, control.None{})
	listing, _ := control.Call[owner.Listing](ctx, device, owner.ControlSessions, control.None{})
	s := status{paused: gate.Paused, stopped: gate.Stopped, approvals: len(gate.Requests)}
	for _, session := range listing.Sessions {
		if session.State == holder.StateSecret {
			s.passwords++
		}
	}
	return s
}
