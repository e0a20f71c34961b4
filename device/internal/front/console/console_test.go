//go:build unix

package console

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/device/internal/control"
)

func TestOperationsAppearAboveTheLineBeingTyped(t *testing.T) {
	w := deviceWindow(t)
	w.see(`Connected to the relay`)
	w.press("sess")
	w.see(`holdfast> sess$`)
	view := w.do("run", `{"command":"echo $$ #\u001b]0;evil\u0007\u202e\nfalse"}`)
	w.see(`\d\d:\d\d:\d\d  ChatGPT +run +bash +echo \$\$ #‹ESC›\]0;evil‹U\+0007›‹U\+202E›‹LF›false\n +└ exit 1 · .*s\nholdfast> sess$`)
	w.neverSent("\x1b]0;evil", "\u202e")

	w.press("\t\r")
	w.see(`ID +NAME +PROFILE +STATE +QUIET +COMMAND\n` + view.SessionID + ` +bash +bash +idle .*echo`)
	w.press("reload\r\nfrobnicate\r")
	w.see(`Reloaded device \d+: profiles: bash\nholdfast> frobnicate\nThat is not a command.*\n.*quit.\nholdfast>$`)
	w.press("close\r")
	w.see(`Usage: close <session>\nholdfast>$`)
	w.press("help\r")
	w.see(`attach <session> +Watch(.|\n)*holdfast>$`)

	w.press("half a line\x03")
	w.exits()
	if err := syscall.Kill(must(strconv.Atoi(strings.TrimSpace(view.Output))), 0); err == nil {
		t.Error("the shell outlived Ctrl-C")
	}
}

func TestNoColour(t *testing.T) {
	w := deviceWindow(t, "NO_COLOR=1")
	w.do("run", `{"command":"true"}`)
	w.see(`exit 0`)
	w.press("quit\r")
	w.exits()
	w.neverSent("\x1b[m", "\x1b[2m")
}

func TestStalledTerminalHoldsNothingUp(t *testing.T) {
	w := deviceWindow(t)
	w.mu.Lock() // the window takes no more output
	defer w.mu.Unlock()
	for range 250 {
		w.do("run", `{"command":": `+strings.Repeat("x", 300)+`"}`)
	}
	must(control.Call[control.None](t.Context(), must(control.List(t.Context(), w.home))[0], control.Quit, control.None{}))
	w.exits()
}

func TestSecret(t *testing.T) {
	w := deviceWindow(t)
	id := w.do("run", `{"name":"login","command":"read -rsp 'Key: ' p; echo; echo \"${#p} $p\""}`).SessionID
	w.see(`Session ` + id + ` waits for a password.*\n +Type secret ` + id + ` here, on ` + must(os.Hostname()))

	w.press("secret bash\r")
	w.see(`Command +read -rsp.*\nPrompt +Key:\nSecret \(hidden.*:$`)
	w.press("abandoned\x03")
	w.see(`Cancelled. Nothing was typed.\nholdfast>$`)

	w.press("secret login\r")
	w.see(`Secret \(hidden.*:$`)
	w.press("wrong\x15corréct\thorsé\x7fe\rsecond line\r")
	w.see(`Sent to ` + id + `.*\nholdfast>$`)
	if view := w.do("read", `{"sessionId":"login","waitMs":30000}`); !strings.Contains(view.Output, "13 ") || strings.Contains(view.Output, "horse") {
		t.Errorf("got %+v", view)
	}

	w.press("secret login\rtyped ahead\r")
	w.see(`is at its prompt(.|\n)*holdfast>$`)
	w.press("\x1b[A\x1b[A")
	w.see(`holdfast> secret login$`)
	w.neverSent("abandoned", "wrong", "corr", "second line", "typed ahead")
}

func TestSecretForAProgramThatIsNotAsking(t *testing.T) {
	w := deviceWindow(t)
	w.do("run", `{"command":"read -p 'Name: ' p; echo ${#p}; read -p 'Town: '"}`)
	begin := func(answer string) {
		w.press("secret bash\r")
		w.see(`anyway\? \[y/N\]$`)
		w.press(answer + "\r")
	}
	begin("")
	w.see(`Nothing was typed.\nholdfast>$`)
	begin("y")
	w.see(`Ctrl-C cancels\):$`)
	w.press("swordfish\r")
	w.see(`Sent to(.|\n)*holdfast>$`)
	if view := w.do("read", `{"sessionId":"bash","waitFor":"Town: $"}`); !strings.Contains(view.Output, "\n9\n") {
		t.Errorf("got %+v", view)
	}

	begin("y")
	w.see(`Ctrl-C cancels\):$`)
	w.do("input", `{"sessionId":"bash","data":"Bath\n"}`)
	w.press("touch ran\r")
	w.see(`is at its prompt|changed meanwhile`)
	if view := w.do("run", `{"command":"ls ran"}`); *view.ExitCode == 0 {
		t.Error("the shell ran the secret")
	}
}

func TestAttach(t *testing.T) {
	w := deviceWindow(t)
	w.do("run", `{"command":"echo before","cols":120,"rows":40}`)
	w.press("attach bas\t\r") // fewer letters would now and then begin its id too
	w.see(`Ctrl-] detaches\n(.|\n)*before\n`)
	w.press("stty size\r")
	w.see(`(?m)^30 100$`)
	w.resize(90, 25)
	w.press("stty size\r")
	w.see(`(?m)^25 90$`)

	w.press("echo asleep; sleep 1000\r")
	w.see(`(?m)^asleep$`)
	w.press("\x03")
	w.see(`\^C\n.*[$#]$`)
	w.press(`stty -echo; printf '\e]52;c;ZXZpbA==\a\e[21t\e[6n'; read -rd R; read -rt 1 -d R && echo twice || echo once; stty echo` + "\r")
	w.see(`\nonce\n.*[$#]$`) // a line that is typed before echo is back would be taken for a password
	w.press(`printf '\e[?1049h\e[?25l\e[?1000h\e[3;5r\e(0'; echo FULL; read; printf '\e(B'` + "\r")
	w.see(`^\s*FULL$`)
	w.press("LAST\r\x1d")
	w.see(`Detached from(.|\n)*holdfast>$`)
	w.neverSent("\x1b]52", "\x1b[21t", "\x1b[6n")
	w.mu.Lock()
	if raw := w.raw.String(); w.screen.IsAltScreen() || strings.LastIndex(raw, "?25l") > strings.LastIndex(raw, "?25h") ||
		strings.LastIndex(raw, "?1000h") > strings.LastIndex(raw, "?1000l") {
		t.Errorf("modes were left set: %q", raw)
	}
	w.mu.Unlock()

	w.do("read", `{"sessionId":"bash","waitMs":30000}`)
	if view := w.do("run", `{"command":"echo $REPLY $(stty size)"}`); view.Output != "LAST 40 120\n" {
		t.Errorf("the keys before Ctrl-], and the size afterwards: %q", view.Output)
	}
	w.press("attach bash\rexit\r")
	w.see(`has ended(.|\n)*holdfast>$`)
}

func TestJoinedConsole(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	device := windowless(t, "device", home)
	first := submit(t, home, "run", `{"command":"read -sp Password:"}`).SessionID
	w := openWindow(t, "console", home)
	w.see(`device \d+: Connected to the relay(.|\n)*Type secret ` + first)

	later := windowless(t, "mcp", home)
	w.see(`Joined mcp`)
	second := w.do("run", `{"command":"echo late"}`).SessionID
	w.see(`echo late`)
	w.press("sessions\r")
	w.see(`device \d+ +` + first + ` .*secret.*\nmcp \d+ +` + second)
	w.press("close bash\r")
	w.see(`fits 2 sessions.*` + first + `.*` + second + `.*\nholdfast>$`)
	w.press("close " + second + "\r")
	w.see(`Closed ` + second)

	w.press("stop device\r")
	w.see(`device \d+ has stopped`)
	if err := device.Wait(); err != nil {
		t.Error(err)
	}
	w.press("quit\r")
	w.exits()
	if view := submit(t, home, "run", `{"name":"after","command":"echo $PPID"}`); view.Output != fmt.Sprintln(later.Process.Pid) {
		t.Errorf("after quit: %+v", view)
	}
}

func TestWithoutATerminal(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	script := func(lines string) (string, error) {
		command := process(t, "console", home)
		command.Stdin = strings.NewReader(lines)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	if out, err := script("sessions\n"); err == nil || !strings.Contains(out, "No Holdfast process is running") {
		t.Errorf("with no process: %q, %v", out, err)
	}
	windowless(t, "mcp", home)
	id := submit(t, home, "run", `{"command":"true"}`).SessionID
	if out, err := script("\r\nsessions\r\nprocesses"); err != nil || !strings.Contains(out, id) || !strings.Contains(out, "mcp") || strings.ContainsAny(out, "\x1b\r") {
		t.Errorf("got %q, %v", out, err)
	}
	for _, name := range []string{"secret", "attach"} {
		if out, err := script(name + " bash\nsessions\n"); err == nil || !strings.Contains(out, "need a terminal") || strings.Contains(out, id) {
			t.Errorf("%s: %q, %v", name, out, err)
		}
	}

	inside := fmt.Sprintf("echo stop mcp | CONSOLE_TEST_ROLE=console HOLDFAST_HOME='%s' '%s'", home, must(os.Executable()))
	if view := submit(t, home, "run", `{"command":`+strconv.Quote(inside)+`}`); *view.ExitCode == 0 || !strings.Contains(view.Output, "its own shells") {
		t.Errorf("from one of its own shells: %+v", view)
	}
}
