// Package watchdog is both ends of the pipe between the desktop server and the
// process that shows the Stop button.
//
//	server                         watchdog
//	  ask {label, window}    ──▶   shows the panel, takes the hotkey
//	                         ◀──   allowed        the user pressed Allow
//	  hold {keys}            ──▶   remembers them, to release if the server cannot
//	  pause                  ──▶   offers Resume, which sends allowed again
//	                         ◀──   ended {reason} Stop, the hotkey, or a failure
//	  beat                   ◀─▶   beat {window}
//
// Either end treats the pipe's closing, or [Silence] without a message, as the
// end of the session. The watchdog sends heartbeats from its panel's own message loop, so
// a frozen button counts as a dead one.
package watchdog

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
)

const (
	// Beat is how often each end sends a heartbeat.
	Beat = 250 * time.Millisecond
	// Silence is how long either end waits for the other.
	Silence = 2 * time.Second
	// startTime allows for a virus scanner inspecting the new process.
	startTime = 20 * time.Second
)

// Hotkey stops a session from anywhere.
const Hotkey = "Ctrl+Alt+Backspace"

type kind string

const (
	ask     kind = "ask"
	beat    kind = "beat"
	hold    kind = "hold"
	pause   kind = "pause"
	allowed kind = "allowed"
	ended   kind = "ended"
)

type message struct {
	Kind   kind           `json:"kind"`
	Text   string         `json:"text,omitempty"`
	Window display.Handle `json:"window,omitempty"`
	Keys   keyboard.Chord `json:"keys,omitempty"`
}

// receive delivers messages until the pipe fails or done closes, and then
// closes its channel.
func receive(in io.Reader, done <-chan struct{}) <-chan message {
	messages := make(chan message)
	go func() {
		defer close(messages)
		for decoder := json.NewDecoder(in); ; {
			var m message
			if decoder.Decode(&m) != nil {
				return
			}
			select {
			case messages <- m:
			case <-done:
				return
			}
		}
	}()
	return messages
}

// Event is something that happened on the panel.
type Event int

// The events.
const (
	// Tick comes every Beat for as long as the panel responds.
	Tick Event = iota
	Allow
	Stop
)

// Panel is the always-on-top window. It starts by asking for permission.
type Panel interface {
	Events() <-chan Event
	Window() display.Handle
	// Pause offers Resume.
	Pause()
}

// Serve is the watchdog process. It returns when the session is over, having
// released whatever the server held down.
func Serve(in io.Reader, out io.Writer, open func(label string, target display.Handle) (Panel, error), release func(keyboard.Chord)) error {
	done := make(chan struct{})
	defer close(done)
	messages := receive(in, done)
	first := <-messages
	if first.Kind != ask {
		return errors.New("the watchdog is started by holdfast-desktop itself, for each session")
	}
	encoder := json.NewEncoder(out)
	panel, err := open(first.Text, first.Window)
	if err != nil {
		return encoder.Encode(message{Kind: ended, Text: "the Stop button could not be set up: " + err.Error()})
	}
	// Writes have their own goroutine, so that a frozen server cannot block the release.
	outbox, written := make(chan message, 64), make(chan struct{})
	go func() {
		defer close(written)
		for m := range outbox {
			_ = encoder.Encode(m) // a broken pipe shows on the reading side
		}
	}()
	held, reason := supervise(panel, messages, outbox)
	outbox <- message{Kind: ended, Text: reason}
	close(outbox)
	release(held)
	select {
	case <-written:
	case <-time.After(Silence):
	}
	return nil
}

func supervise(panel Panel, messages <-chan message, outbox chan<- message) (held keyboard.Chord, reason string) {
	silence := time.NewTimer(Silence)
	defer silence.Stop()
	for {
		select {
		case m, open := <-messages:
			if !open {
				return held, "the server left"
			}
			silence.Reset(Silence)
			switch m.Kind {
			case hold:
				held = m.Keys
			case pause:
				panel.Pause()
			}
		case event := <-panel.Events():
			switch {
			case event == Stop:
				return held, "the user pressed Stop"
			case len(outbox) > cap(outbox)/2:
				return held, "the server stopped listening"
			case event == Allow:
				outbox <- message{Kind: allowed}
			default:
				outbox <- message{Kind: beat, Window: panel.Window()}
			}
		case <-silence.C:
			return held, "the server missed its heartbeats"
		}
	}
}
