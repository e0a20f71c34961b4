package server

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/session"
	"github.com/holdfast/holdfast/device/desktop/internal/watchdog"
	"github.com/holdfast/holdfast/protocol"
)

func TestSeeingNeedsNoSession(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.call("list_windows", "").gives("", `"program":"editor.exe"`, `"dpi":96`)
		f.call("capture", "").gives("", `"width":500`)
		f.call("capture", `"monitor":2`).gives(protocol.InvalidArgument)
		f.call("capture", `"maxBytes":10`).gives(protocol.InvalidArgument)
		f.call("capture", `"window":99`).gives(display.UnknownWindow)
		picture, err := png.Decode(bytes.NewReader(f.look().image))
		if err != nil || picture.At(199, 0) != shade(editor).C {
			t.Errorf("a covered window shows what covers it (%v)", err)
		}
		f.call("list_controls", `"window":%d`, editor).gives("", `"name":"Save","role":"button","rectangle":{"x":120,"y":50`, `"omitted":`)
		f.call("list_controls", `"capture":%q`, f.capture).gives("", `{"x":20,"y":40,"width":40,"height":20}`)
		f.act("type_text", `"text":"x"`).gives(session.NoSession)
		f.change(func(d *desktop) { d.secure = true })
		f.call("capture", "").gives(display.SecureDesktop)
		f.sent("")
	})
}

func TestWaitForChange(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.change(func(d *desktop) { d.focus = editor })
		f.look()
		f.act("wait_for_change", `"waitMs":1000`).gives("", "not changed")
		time.AfterFunc(time.Second, func() { f.change(func(d *desktop) { d.ink = []image.Rectangle{image.Rect(150, 50, 160, 60)} }) })
		f.act("wait_for_change", `"waitMs":5000`).gives("", "contents changed")
	})
}

func TestActionsAreSentAndAuditedWithoutText(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.begin()
		f.act("click", `"x":20,"y":40,"button":"right","count":2`).gives("")
		f.act("move", `"x":0,"y":0,"scroll":-3`).gives("")
		f.act("type_text", `"text":"Ж😀\r\n\t"`).gives("")
		f.act("press_keys", `"keys":["ctrl-q","f7"],"holdMs":300`).gives("")
		f.act("press_keys", `"keys":["a","alt-tab"]`).gives(protocol.Forbidden)
		f.act("type_text", `"text":"a\u001b"`).gives(protocol.InvalidArgument)
		f.call("end_session", "").gives("")
		f.act("type_text", `"text":"late"`).gives(session.Ended)
		f.sent("move(120,50) click(120,50):2x2 move(100,10) scroll-3 Ж 😀 [13] [9] [17 81] down")
		if f.held() != 0 {
			t.Error("a key is still down")
		}
		audit, _ := os.ReadFile(f.auditFile)
		for fragment, want := range map[string]int{
			"\n": 9, "editor.exe": 9, `"done"`: 4, "FORBIDDEN": 1, "the caller ended it": 1, "Ж": 0, "ctrl": 0, "alt": 0, "late": 0, "secret": 0,
		} {
			if got := strings.Count(string(audit), fragment); got != want {
				t.Errorf("%q appears %d times in:\n%s", fragment, got, audit)
			}
		}
	})
}

func TestGuards(t *testing.T) {
	const typing, clicking = `"text":"x"`, `"x":20,"y":100`
	for name, test := range map[string]struct {
		change func(*desktop)
		code   protocol.Code
	}{
		"focus elsewhere":      {func(d *desktop) { d.focus = browser }, session.OutsideWindow},
		"focus on the panel":   {func(d *desktop) { d.focus = panelWindow }, session.OutsideWindow},
		"pointer elsewhere":    {func(d *desktop) { d.pointer = image.Pt(5, 5) }, session.OutsideWindow},
		"pointer on the panel": {func(d *desktop) { d.pointer = image.Pt(260, 20) }, session.OutsideWindow},
		"secure desktop":       {func(d *desktop) { d.secure = true }, display.SecureDesktop},
		"user holds a key":     {func(d *desktop) { d.holding = true }, session.UserActive},
		"window moved":         {func(d *desktop) { d.windows[1].Bounds.Min.X-- }, session.WindowChanged},
		"one letter appeared":  {func(d *desktop) { d.ink = []image.Rectangle{image.Rect(150, 50, 156, 60)} }, session.WindowChanged},
		"dialog opened":        {func(d *desktop) { d.open(display.Window{Owner: editor}) }, session.WindowChanged},
		"handle reused":        {func(d *desktop) { d.windows[1].PID = 9 }, session.Ended},
		"credential prompt": {func(d *desktop) {
			d.open(display.Window{Owner: editor, Program: "CredentialUIBroker.exe"})
			d.focus = popup
		}, session.OutsideWindow},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.begin()
				stale := f.capture
				f.change(test.change)
				f.act("type_text", typing).gives(test.code)
				f.capture = stale
				f.act("click", clicking).gives(test.code)
				f.sent("")
			})
		})
	}
}

func TestClicksLandOnlyOnTheWindowAndItsMenus(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.begin()
		f.act("click", `"x":200,"y":50`).gives(session.OutsideWindow)
		f.act("click", `"x":160,"y":5`).gives(protocol.Forbidden, "Stop")
		f.change(func(d *desktop) { d.open(display.Window{Transient: true, Thread: 1}) })
		f.look()
		f.act("click", `"x":20,"y":180`).gives("")
		f.act("click", `"x":150,"y":180`).gives(session.OutsideWindow) // beside the menu, below the window

		f.change(func(d *desktop) { d.windows = d.windows[1:] }) // the menu closes under the pointer
		f.look()
		f.act("type_text", `"text":"x"`).gives(session.OutsideWindow, "move")
		f.act("move", `"x":100,"y":50`).gives("")

		f.change(func(d *desktop) { d.open(display.Window{Transient: true, Thread: 2}) })
		f.look()
		f.act("click", `"x":20,"y":100`).gives(session.OutsideWindow)
		f.call("capture", `"window":%d`, browser)
		f.act("click", `"x":200,"y":100`).gives(session.OutsideWindow, "another window")
		f.sent("move(120,190) click(120,190):1x1 move(200,60)")
	})
}

func TestCaretAndAnimatedAreasAreNoChange(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.begin()
		f.ask(`,"animated":[{"x":0,"y":0,"width":200,"height":100}]`).gives(protocol.InvalidArgument)
		f.ask(`,"animated":[{"x":100,"y":100,"width":40,"height":20}]`).gives("")
		f.change(func(d *desktop) {
			d.ink = []image.Rectangle{image.Rect(150, 50, 152, 70), image.Rect(200, 110, 240, 130)}
		})
		f.act("type_text", `"text":"x"`).gives("")
	})
}

func TestProtectedWindowsGetNoSession(t *testing.T) {
	for _, change := range []func(*desktop){
		func(d *desktop) { d.elevated = true },
		func(d *desktop) { d.windows[1].Elevated = true },
		func(d *desktop) { d.windows[1].Class = session.PanelClass },
		func(d *desktop) { d.windows[1].Class = "Shell_TrayWnd" },
		func(d *desktop) { d.windows[1].Class = "ConsoleWindowClass" },
	} {
		scenario(t, func(f *fixture) {
			f.change(change)
			f.ask("").gives(protocol.Forbidden)
		})
	}
}

func TestTypingStopsMidway(t *testing.T) {
	for code, change := range map[protocol.Code]func(*desktop){
		session.OutsideWindow: func(d *desktop) { d.focus = browser },
		session.WindowChanged: func(d *desktop) { d.open(display.Window{Owner: editor}); d.focus = popup },
	} {
		scenario(t, func(f *fixture) {
			f.begin()
			f.change(func(d *desktop) { d.onEvent = func() { change(d) } })
			f.act("type_text", `"text":"abc"`).gives(code, "first 1 of 3")
			f.sent("a")
		})
	}
}

func TestEndingReleasesKeysAndNeedsTheUserAgain(t *testing.T) {
	for reason, end := range map[string]func(*dog){
		"pressed Stop":          func(g *dog) { g.events <- watchdog.Stop },
		"watchdog died":         func(g *dog) { g.kill() },
		"missed its heartbeats": func(g *dog) { g.frozen.Store(true) },
	} {
		t.Run(reason, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.begin()
				began, dog := time.Now(), f.dog
				time.AfterFunc(time.Second, func() { end(dog) })
				f.act("press_keys", `"keys":["shift-down"],"holdMs":10000`).gives(session.Ended, reason)
				if took := time.Since(began) - time.Second; f.held() != 0 || took > watchdog.Silence {
					t.Errorf("%d keys down after %s", f.held(), took)
				}
				f.act("type_text", `"text":"x"`).gives(session.Ended, reason)
				f.ask("").gives(session.NotAllowed)
				f.look()
				f.act("type_text", `"text":"x"`).gives(session.NotAllowed)
				f.sent("down")
			})
		})
	}
}

// A killed watchdog's panel can vanish before its pipe closes.
func TestAVanishedPanelEndsTheSession(t *testing.T) {
	for reason, later := range map[string]func(*dog){
		"watchdog died":    func(g *dog) { g.kill() },
		"its panel closed": func(*dog) {},
	} {
		t.Run(reason, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.begin()
				dog := f.dog
				time.AfterFunc(time.Second, func() { f.change(func(d *desktop) { d.windows = d.windows[1:] }) })
				time.AfterFunc(time.Second+watchdog.Beat, func() { later(dog) })
				f.act("press_keys", `"keys":["shift-down"],"holdMs":10000`).gives(session.Ended, reason)
				if f.held() != 0 {
					t.Errorf("%d keys are down", f.held())
				}
			})
		})
	}
}

func TestThreeFailuresPauseUntilTheUserResumes(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.begin()
		for range 2 {
			f.act("click", `"x":-1,"y":0`)
			f.act("click", `"x":-1,"y":0`)
			f.act("type_text", `"text":"a"`).gives("")
		}
		f.act("click", `"x":-1,"y":0`)
		f.act("click", `"x":-1,"y":0`)
		f.act("click", `"x":-1,"y":0`).gives(session.OutsideWindow, "paused")
		time.Sleep(time.Minute)
		f.ask("").gives(session.NotAllowed)
		f.act("type_text", `"text":"b"`).gives(session.NotAllowed)
		if !f.dog.paused.Load() {
			t.Error("the panel offers no Resume")
		}
		f.press(watchdog.Allow)
		f.act("type_text", `"text":"c"`).gives("")
		f.sent("a a move(200,85) c")
	})
}

func TestGovernorLimitsRateAndLifetime(t *testing.T) {
	scenario(t, func(f *fixture) {
		began := time.Now()
		f.begin()
		f.call("start_session", `"window":%d`, browser).gives(protocol.SessionBusy)
		// Refusals take no time of their own, so any gap is the governor's.
		f.act("click", `"x":-1,"y":0`)
		first := time.Now()
		f.act("click", `"x":-1,"y":0`)
		if gap := time.Since(first); gap != 250*time.Millisecond {
			t.Errorf("actions were %s apart", gap)
		}
		time.Sleep(30*time.Minute - time.Second - time.Since(began))
		f.act("type_text", `"text":"a"`).gives("")
		time.Sleep(time.Second)
		f.act("type_text", `"text":"b"`).gives(session.Ended, "30 minutes")
	})
}

func TestNoSessionWithoutAudit(t *testing.T) {
	scenario(t, func(f *fixture) {
		if err := os.Mkdir(f.auditFile, 0o700); err != nil {
			t.Fatal(err)
		}
		f.ask("").gives(protocol.Internal, "audit file")
	})
}
