package server

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/session"
	"github.com/holdfast/holdfast/device/desktop/internal/watchdog"
	"github.com/holdfast/holdfast/protocol"
)

// fixture is an MCP client of the whole portable program, in fake time.
type fixture struct {
	*desktop
	t         *testing.T
	client    *mcp.ClientSession
	dog       *dog
	auditFile string
	capture   string // the latest id returned
}

func scenario(t *testing.T, test func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{desktop: newDesktop(), t: t, auditFile: filepath.Join(t.TempDir(), "audit")}
		camera := display.NewCamera(f.desktop)
		driver := session.NewDriver(session.Config{
			System: f.desktop, Input: f.desktop, Camera: camera, AuditFile: f.auditFile,
			Launch: func() (process watchdog.Process, _ error) {
				f.change(func(*desktop) { f.dog, process = startDog() })
				return process, nil
			},
		})
		clientEnd, serverEnd := mcp.NewInMemoryTransports()
		_, err := New(f.desktop, camera, driver).Connect(t.Context(), serverEnd, nil)
		if err == nil {
			f.client, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		defer time.Sleep(time.Minute)
		defer f.client.Close()
		defer driver.End()
		test(f)
	})
}

type reply struct {
	t     *testing.T
	text  string
	code  protocol.Code
	image []byte
}

func (f *fixture) call(tool, format string, values ...any) reply {
	f.t.Helper()
	args := json.RawMessage("{" + fmt.Sprintf(format, values...) + "}")
	result, err := f.client.CallTool(f.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		f.t.Fatal(err)
	}
	var data struct {
		Capture string
		Error   protocol.Error
	}
	raw, _ := json.Marshal(result.StructuredContent)
	if err := json.Unmarshal(raw, &data); err != nil {
		f.t.Fatal(err)
	}
	r := reply{t: f.t, text: result.Content[0].(*mcp.TextContent).Text, code: data.Error.Code}
	if data.Capture != "" {
		f.capture, r.image = data.Capture, result.Content[1].(*mcp.ImageContent).Data
	}
	return r
}

// act calls a tool on the latest capture.
func (f *fixture) act(tool, args string) reply {
	f.t.Helper()
	return f.call(tool, `"capture":%q,%s`, f.capture, args)
}

func (f *fixture) look() reply { return f.call("capture", `"window":%d`, editor).gives("") }

func (f *fixture) ask(extra string) reply {
	return f.call("start_session", `"window":%d,"waitMs":1000%s`, editor, extra)
}

func (f *fixture) press(event watchdog.Event) {
	f.change(func(d *desktop) { d.focus = editor })
	f.dog.events <- event
	synctest.Wait()
}

// begin starts a session that the user allows, and forgets its first input.
func (f *fixture) begin() {
	f.t.Helper()
	f.ask("").gives(session.NotAllowed)
	f.press(watchdog.Allow)
	f.ask("").gives("")
	f.change(func(d *desktop) { d.events = nil })
}

func (f *fixture) sent(want string) {
	f.t.Helper()
	if got := f.injected(); got != want {
		f.t.Errorf("injected %q, want %q", got, want)
	}
}

func (r reply) gives(code protocol.Code, fragments ...string) reply {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("want code %q, got: %.500s", code, r.text)
	}
	for _, fragment := range fragments {
		if !strings.Contains(r.text, fragment) {
			r.t.Errorf("no %q in: %.500s", fragment, r.text)
		}
	}
	return r
}
