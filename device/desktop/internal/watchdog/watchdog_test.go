package watchdog

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
)

type panel chan Event

func (p panel) Events() <-chan Event { return p }
func (panel) Window() display.Handle { return 1 }
func (panel) Pause()                 {}

func TestWatchdogReleasesWhatTheServerHeld(t *testing.T) {
	for name, test := range map[string]struct {
		end   func(server io.Closer, p panel)
		after time.Duration
	}{
		"server dies":    {func(server io.Closer, _ panel) { server.Close() }, 0},
		"server freezes": {func(_ io.Closer, p panel) { p <- Tick; p <- Tick }, Silence},
		"user stops":     {func(_ io.Closer, p panel) { p <- Stop }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in, server := io.Pipe()
				unread, out := io.Pipe()
				p, released, began := make(panel), make(chan keyboard.Chord), time.Now()
				go func() {
					_ = Serve(in, out, func(string, display.Handle) (Panel, error) { return p, nil }, func(c keyboard.Chord) { released <- c })
				}()
				_, _ = io.WriteString(server, `{"kind":"ask"} {"kind":"hold","keys":[65]} {"kind":"hold"} {"kind":"hold","keys":[16,40]}`)
				synctest.Wait()
				test.end(server, p)
				if chord := <-released; !slices.Equal(chord, keyboard.Chord{16, 40}) || time.Since(began) != test.after {
					t.Errorf("released %v after %s", chord, time.Since(began))
				}
				server.Close()
				unread.Close()
			})
		})
	}
}

func TestNoPanelMeansNoSession(t *testing.T) {
	var out bytes.Buffer
	taken := func(string, display.Handle) (Panel, error) { return nil, errors.New("the hotkey is taken") }
	if err := Serve(strings.NewReader(`{"kind":"ask"}`), &out, taken, nil); err != nil {
		t.Fatal(err)
	}
	_, in := io.Pipe()
	conn := Attach(Process{In: in, Out: &out, Kill: func() { in.Close() }}, "", 1)
	<-conn.Context().Done()
	if conn.Allowed() || !strings.Contains(conn.Err().Error(), "hotkey is taken") {
		t.Errorf("allowed %t, %v", conn.Allowed(), conn.Err())
	}
}
