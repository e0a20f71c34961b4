//go:build unix

package qualify

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"golang.org/x/text/encoding/unicode"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol/pairapi"
)

// shownCode waits for a pairing's link and code.
func shownCode(pairing *rig.Process) (link, code string) {
	shown := pairing.Expect(`Open (\S+) and sign in\s+2\. Type the code +(\w{4}-\w{4})`)
	return shown[1], shown[2]
}

// pairingTab is the owner's phone.
type pairingTab struct{ browser.Tab }

func (p pairingTab) look(name, selector, text string) {
	p.Sees(selector, text)
	p.Look("pair-" + name)
}

func (p pairingTab) enter(link, code string) {
	p.Open(link)
	p.Tap("summary")
	p.Tap("#code")
	p.Type(code)
	p.look("code", "h1", "Pair a machine")
	p.Tap("main button")
}

func wantEmptyFolder(t *testing.T, folder, pattern string) {
	t.Helper()
	if left, err := filepath.Glob(filepath.Join(folder, pattern)); err != nil || len(left) > 0 {
		t.Fatalf("%s holds %q (%v)", folder, left, err)
	}
}

// A machine with nothing on it runs the relay's launcher, the owner pairs it in
// a browser, and a client runs a command there. The second machine has the same
// host name as the first.
func TestFromNothingToACommand(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	need.Program(t, "curl")
	relay := rig.StartRelay(t)
	client := relay.Client()
	var paired []string
	for _, launch := range [][]string{
		{"sh", "-c", "curl -fsSL " + relay.URL + "/start.sh | sh"},
		{"pwsh", "-NoProfile", "-Command", "irm " + relay.URL + "/start.ps1 | iex"},
	} {
		t.Run(launch[0], func(t *testing.T) {
			home, temporary, phone := t.TempDir(), t.TempDir(), pairingTab{browser.NewTab(t)}
			start := func() *rig.Process {
				cmd := exec.Command(need.Program(t, launch[0]), launch[1:]...)
				cmd.Dir, cmd.Env = home, append(rig.Environ(), "HOME="+home, "XDG_CONFIG_HOME=", "TMPDIR="+temporary, "SHELL=/bin/bash")
				return rig.StartOnTerminal(t, cmd)
			}
			quit := func(window *rig.Process) {
				window.Expect("holdfast>")
				window.Type("quit\r")
				if code := window.Wait(); code != 0 {
					t.Fatalf("the launcher exits %d", code)
				}
				wantEmptyFolder(t, temporary, "*holdfast*")
			}
			window := start()
			link, code := shownCode(window)
			if link != relay.URL+"/pair" || !strings.Contains(window.Output(), "▀") {
				t.Fatalf("the link is %s, or has no QR code", link)
			}
			if copies, _ := filepath.Glob(filepath.Join(temporary, "*holdfast*", "holdfast")); len(copies) != 1 {
				t.Fatalf("the temporary copies are %q", copies)
			}
			if len(paired) == 0 {
				phone.enter(link, "0000-0000")
				phone.look("wrong", "#problem", "No machine is waiting")
			}
			phone.enter(link, strings.ToLower(strings.ReplaceAll(code, "-", " ")))
			phone.Sees("#name", "")
			name := phone.Text(`document.querySelector("#name").value`)
			if len(paired) == 0 {
				phone.look("confirm", "h1", "Pair "+name+"?")
			} else {
				phone.look("taken", "#taken", paired[0])
			}
			phone.Tap("button[value=pair]")
			phone.look("done", "h1", name+" is paired")
			paired = append(paired, name)

			window.Expect(rig.Connected + name)
			devices := client.Devices()
			if len(devices) != len(paired) {
				t.Fatalf("the devices are %+v, want %q", devices, paired)
			}
			client.Epoch = devices[len(devices)-1].Epoch
			wantOutput(t, client.Run(`echo "$((6*7)) $HOME"`), "42 "+home, 0)
			quit(window)

			window = start()
			window.Expect("already paired")
			window.Expect(rig.Connected + name)
			quit(window)
		})
	}
}

func wantPair(t *testing.T, machine *rig.Machine, stdin string, code int, text string, args ...string) {
	t.Helper()
	cmd := machine.Command(append([]string{"pair"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	if stdout, stderr, got := rig.Output(t, cmd); got != code || !strings.Contains(stdout+stderr, text) || strings.Contains(stdout+stderr, "hfd_") {
		t.Fatalf("pair %q exits %d, want %d and %q: %s%s", args, got, code, text, stdout, stderr)
	}
}

func TestPairKeepsWhatAMachineHas(t *testing.T) {
	t.Parallel()
	first, second, machine := rig.StartRelay(t), rig.StartRelay(t), rig.NewMachine(t)
	piped, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(first.AddDevice("laptop") + "\r\n")
	rig.Must(t, err)
	wantPair(t, machine, piped, 0, "Paired with "+first.URL+" as laptop", first.URL+"/mcp/", "--token-stdin")

	elsewhere := second.AddDevice("desk")
	wantPair(t, machine, "", 1, "--replace", second.URL)
	wantPair(t, machine, elsewhere, 1, "--replace", second.URL, "--token-stdin")
	wantPair(t, machine, elsewhere, 1, "does not know this credential", first.URL, "--token-stdin")
	wantPair(t, machine, "", 1, "held no credential", first.URL, "--token-stdin")
	wantPair(t, machine, "", 1, "cannot name a device", first.URL, "--name", "my pc")

	// Agreeing to replace it changes nothing until the other relay's owner confirms.
	asked := rig.StartOnTerminal(t, machine.Command("pair", second.URL))
	asked.Expect(`\[y/N\]`)
	asked.Type("y\r")
	shownCode(asked)
	asked.Type("\x03")
	if asked.Expect("cancelled"); asked.Wait() != 1 {
		t.Error("a cancelled pairing does not exit 1")
	}
	wantPair(t, machine, "", 0, "already paired with "+first.URL+" as laptop", first.URL)
	if listed := rig.Succeed(t, second.Command("devices")); strings.Count(listed, "offline") != 1 {
		t.Errorf("the abandoned pairing left a device:\n%s", listed)
	}

	rig.Succeed(t, first.Command("remove-device", "laptop"))
	afresh := rig.Start(t, machine.Command("pair", first.URL, "--name", "renewed"))
	afresh.Expect("(?s)no longer knows this machine.*To pair renewed")
	shownCode(afresh)
	first.Stop()
	first.Start()
	afresh.Expect("when it restarts.*run the command again")

	wantPair(t, machine, elsewhere, 0, "It was laptop at "+first.URL, second.URL, "--token-stdin", "--replace")
	rig.Must(t, os.WriteFile(filepath.Join(machine.Home, "vault", "pairing.json"), []byte("{"), 0o600))
	wantPair(t, machine, elsewhere, 1, "damaged", second.URL, "--token-stdin")
	wantPair(t, machine, elsewhere, 0, "as desk", second.URL, "--token-stdin", "--replace")
}

// decidePairing signs the owner in without a browser, and answers a code.
func decidePairing(t *testing.T, relay *rig.Relay, code, decision string) {
	t.Helper()
	jar, err := cookiejar.New(nil)
	rig.Must(t, err)
	owner := http.Client{Jar: jar}
	page := func(response *http.Response, err error) string {
		rig.Must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("the page answers %s (%v)", response.Status, err)
		}
		return string(body)
	}
	csrf := fakegithub.HiddenFields(page(owner.Get(relay.URL + pairapi.PagePath))).Get("csrf")                                               //nolint:bodyclose // page closes it
	page(owner.PostForm(relay.URL+pairapi.PagePath, url.Values{"csrf": {csrf}, "code": {code}, "decision": {decision}, "name": {"laptop"}})) //nolint:bodyclose // page closes it
}

// crowd starts pairings that nobody will confirm, until the relay takes no more.
func crowd(t *testing.T, relay *rig.Relay) {
	t.Helper()
	for range 1000 {
		response, err := http.Post(relay.URL+pairapi.StartPath, "application/json", strings.NewReader(`{"name":"stranger"}`))
		rig.Must(t, err)
		var offer pairapi.Offer
		rig.Must(t, json.NewDecoder(response.Body).Decode(&offer))
		rig.Must(t, response.Body.Close())
		options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + offer.Ticket}}}
		socket, refusal, err := websocket.Dial(t.Context(), relay.URL+pairapi.WaitPath, options) //nolint:bodyclose // the library owns the body
		if refusal != nil && refusal.StatusCode == http.StatusServiceUnavailable {
			return
		}
		rig.Must(t, err)
		t.Cleanup(func() { _ = socket.CloseNow() })
	}
	t.Fatal("the relay lets any number of strangers wait")
}

func TestPairThroughACrowd(t *testing.T) {
	t.Parallel()
	for name, newMachine := range map[string]func(testing.TB) *rig.Machine{"native": rig.NewMachine, "wine": rig.NewWineMachine} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			machine, relay := newMachine(t), rig.StartRelay(t)
			crowd(t, relay)
			for _, step := range [][2]string{{"decline", "owner declined"}, {"pair", "Paired with .* as laptop"}} {
				pairing := rig.Start(t, machine.Command("pair", relay.URL))
				_, code := shownCode(pairing)
				decidePairing(t, relay, code, step[0])
				if pairing.Expect(step[1]); (pairing.Wait() == 0) != (step[0] == "pair") {
					t.Fatalf("after %s, it exits %d", step[0], pairing.Wait())
				}
			}
			wantPair(t, machine, "", 0, "already paired", relay.URL)
		})
	}
}
