//go:build linux

package qualify

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

// trayScreen is a private X display, on which Wine shows tray icons in a small window.
type trayScreen struct {
	t      *testing.T
	env    []string
	folder string // holds the screen's pixels, as an XWD file
}

const trayScreenWidth, trayScreenHeight = 640, 480

func (s trayScreen) until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(rig.Patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s trayScreen) pixels() []byte {
	dump, err := os.ReadFile(filepath.Join(s.folder, "Xvfb_screen0"))
	rig.Must(s.t, err)
	return dump[len(dump)-4*trayScreenWidth*trayScreenHeight:]
}

// find waits for a pixel of the icon's colour, and returns where it is.
func (s trayScreen) find(colour uint32) (x, y int) {
	s.t.Helper()
	at := -1
	s.until(fmt.Sprintf("an icon of the colour %06x", colour), func() bool {
		at = bytes.Index(s.pixels(), binary.LittleEndian.AppendUint32(nil, colour)[:3])
		return at >= 0
	})
	return at / 4 % trayScreenWidth, at / 4 / trayScreenWidth
}

func (s trayScreen) xdotool(args ...string) string {
	cmd := exec.Command(need.Program(s.t, "xdotool"), args...)
	cmd.Env = s.env
	stdout, _, _ := rig.Output(s.t, cmd)
	return stdout
}

// choose opens the icon's menu and presses an item's key.
func (s trayScreen) choose(colour uint32, key string) {
	s.t.Helper()
	x, y := s.find(colour)
	windows := func() int {
		return strings.Count(s.xdotool("search", "--onlyvisible", "--class", "holdfast.exe"), "\n")
	}
	s.xdotool("mousemove", fmt.Sprint(x+2), fmt.Sprint(y+4), "click", "3")
	s.until("the menu", func() bool { return windows() > 0 })
	s.xdotool("key", key)
	s.until("the menu to close", func() bool { return windows() == 0 })
}

func TestAWindowlessDeviceHasATrayIconUnderWine(t *testing.T) {
	t.Parallel()
	const teal, amber, grey, red = 0x0f766e, 0xf59e0b, 0x6b7280, 0xdc2626
	machine, relay, folder := rig.NewWineMachine(t), rig.StartRelay(t), t.TempDir()
	xvfb := exec.Command(need.Program(t, "Xvfb"), "-displayfd", "1", "-fbdir", folder, "-nolisten", "tcp", "-noreset",
		"-screen", "0", fmt.Sprintf("%dx%dx24", trayScreenWidth, trayScreenHeight))
	machine.Env = append(machine.Env, "DISPLAY=:"+rig.Start(t, xvfb).Expect(`(?m)^(\d+)\n`)[1], "HOLDFAST_TEST_WINE_PREFIX="+t.TempDir())
	screen := trayScreen{t, machine.Env, folder}
	machine.Configure(rig.Args{"allowElevated": true, "approval": "ask", "profiles": rig.Args{"cmd": rig.Args{"command": "cmd.exe"}}})
	machine.Pair(relay, "windows")
	device := machine.StartDevice()
	screen.find(teal)

	client := relay.Client()
	if held := client.Act("open", rig.Args{"waitMs": 0}); held.Status != protocol.StatusAwaitingApproval {
		t.Fatal(held.Text)
	}
	screen.choose(amber, "p") // pausing cancels what waits
	screen.find(grey)
	if refused := client.Act("open", rig.Args{}); !strings.Contains(refused.Text, "paused") {
		t.Errorf("while paused: %s", refused.Text)
	}
	screen.choose(grey, "r")
	screen.choose(teal, "c")
	screen.until("the console's window", func() bool { return screen.xdotool("search", "--onlyvisible", "--class", "conhost.exe") != "" })
	screen.xdotool("search", "--class", "conhost.exe", "windowmove", "%@", "300", "300")
	relay.Stop()
	screen.choose(red, "q")
	// Wine's server kills a process that has exited but takes half a second to go, which gives -1.
	if code := device.Wait(); code > 0 {
		t.Errorf("after Quit, the device exits %d", code)
	}
}
