//go:build unix

package qualify

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// keepRequests notes what the page sends, and lets a test change what it is told.
const keepRequests = `((real) => window.fetch = async (url, options) => {
	(window.sent ??= []).push([url, options.body])
	const response = await real(url, options)
	return url.endsWith("offer-secret") && window.falsePrompt ? Response.json({...await response.json(), prompt: falsePrompt}) : response
})(fetch)`

func TestPhoneSendsAPassword(t *testing.T) {
	t.Parallel()
	const password = "correct hörse battery"
	recorded := rig.Args{"bash": rig.Args{"command": "bash", "record": true}}
	relay, machine, device, network := rig.StartBashOnNetwork(t, rig.Args{"profiles": recorded})
	client, tab := relay.Client(), browser.NewTab(t)
	ask := func() rig.View {
		return client.View("run", rig.Args{"name": "deploy", "command": `read -rsp "[sudo] password for ada: " p; echo; echo "$p" | tee typed`})
	}
	enter := func(text string) {
		tab.Tap(".enter-password")
		tab.Sees("dialog h2", "Password for")
		tab.Type(text)
	}
	signedIn, csrf, _ := signInOwner(t, relay)
	post := func(name, body, want string) {
		t.Helper()
		if status, text := ownerRequest(t, signedIn, http.MethodPost, relay.URL+"/api/"+name, body, csrf); status != http.StatusConflict || !strings.Contains(text, want) {
			t.Errorf("%s gives %d %s, want %s", name, status, text, want)
		}
	}

	// It is off unless the machine's own configuration says otherwise.
	view := ask()
	tab.Open(relay.URL + "/watch/laptop/" + view.SessionID)
	tab.Sees("#notices", "Type secret "+view.SessionID+" in the console on laptop")
	if view.State != "secret" || strings.Contains(view.Hint, "dashboard") {
		t.Fatalf("the client got %+v", view)
	}
	post("offer-secret", `{"device": "laptop", "args": {"sessionId": "`+view.SessionID+`"}}`, "remoteSecrets")
	tab.Text(keepRequests)
	tab.Tap(".keyboard")
	tab.Counts("#keys.ready", 1)
	tab.Type(password)
	tab.Told("not sent as keystrokes")
	holder := tab.Text(`JSON.parse(sent.find(([url]) => url.endsWith("keyboard"))[1]).args.holder`)
	post("type", `{"device": "laptop", "args": {"sessionId": "`+view.SessionID+`", "holder": "`+holder+`", "data": "x"}}`, "waits for a password")
	tab.Tap(".keyboard")

	machine.Configure(rig.Args{"profiles": recorded, "remoteSecrets": true})
	tellConsole(t, machine, "reload")
	if reply := client.Call("terminal_read", rig.Args{"sessionId": view.SessionID}); !strings.Contains(reply.Text, "page in the Holdfast dashboard") {
		t.Errorf("the hint is: %s", reply.Text)
	}

	// An answer to a prompt that was misquoted, is late, or has passed, is not typed.
	tab.Text(`window.falsePrompt = "Your bank's password:"`)
	enter("misled\r")
	tab.Told("not encrypted for this prompt")
	tab.Text(`window.falsePrompt = ""`)
	enter("late")
	network.Devices.Stall()
	tab.Tap(".send")
	tab.Told("nothing was done")
	network.Devices.Resume()
	enter("stale")
	client.View("input", rig.Args{"sessionId": view.SessionID, "keys": []string{"ctrl-c"}})
	awaitIdle(t, client, view.SessionID)
	ask()
	tab.Tap(".send")
	tab.Told("changed meanwhile")
	wantNoFile(t, machine, "typed")

	// The key is the device's, so a restart of the relay changes nothing.
	enter(password)
	tab.Sees("dialog h2", "Password for laptop")
	tab.Sees("dialog", "[sudo] password for ada:")
	tab.Look("session-password")
	relay.Stop()
	logs := relay.Output()
	relay.Start()
	device.Expect(rig.Connected)
	tab.Tap(".send")
	tab.Sees("#output", "[redacted]")
	wantFile(t, filepath.Join(machine.UserHome, "typed"), password+"\n")
	awaitIdle(t, client, view.SessionID)
	ask()
	post("send-secret", tab.Text(`JSON.stringify(JSON.parse(sent.findLast(([url]) => url.endsWith("send-secret"))[1]), (key, value) => /madeAt|deadline/.test(key) ? undefined : value)`), "has been used")

	// A nested shell that asks is named apart from its command.
	client.View("input", rig.Args{"sessionId": view.SessionID, "keys": []string{"ctrl-c"}})
	awaitIdle(t, client, view.SessionID)
	client.View("run", rig.Args{"name": "deploy", "command": "bash --norc"})
	ask()
	tab.Tap(".enter-password")
	tab.Sees("dialog h2", "a shell reached from laptop")
	tab.Sees("dialog .inside", "@")
	tab.Type("nested answer\r")
	awaitIdle(t, client, view.SessionID)
	wantFile(t, filepath.Join(machine.UserHome, "typed"), "nested answer\n")

	// The machine refuses keys as soon as echo is off, before the page knows of any prompt.
	client.View("run", rig.Args{"name": "deploy", "waitFor": "hidden\n", "command": `stty -echo; echo hidden; until [ -e go ]; do sleep 0.05; done; read -rp "Key: " k; stty echo`})
	tab.Sees("#session .badge", "running")
	tab.Tap(".keyboard")
	tab.Counts("#keys.ready", 1)
	tab.Type("x")
	tab.Told("which the relay could read")
	release(t, machine, "go")
	// A password can be sent while the page has the keyboard, and typing then goes on.
	tab.Tap(".keyboard")
	tab.Counts("#keys.ready", 1)
	enter("a battery\r")
	awaitIdle(t, client, view.SessionID)
	tab.Counts("dialog, #notices .notice", 0)
	tab.Type("echo ${#k} $k\r")
	tab.Sees(".xterm-rows", "9 [redacted]")
	client.View("close", rig.Args{"sessionId": view.SessionID})

	everything := []byte(logs + relay.Output() + device.Output() + tab.Text(`JSON.stringify(sent) + document.documentElement.outerHTML`))
	for _, folder := range []string{relay.Data, machine.Home} {
		rig.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				data, _ := os.ReadFile(path) // it may have gone since
				everything = append(everything, data...)
			}
			return nil
		}))
	}
	if bytes.Contains(everything, []byte("battery")) || bytes.Contains(everything, []byte(base64.RawStdEncoding.EncodeToString([]byte(password[:21])))) {
		t.Error("the password is in a log, a file or a request")
	}
	if !bytes.Contains(everything, []byte(`"o","`)) {
		t.Error("there is no recording")
	}
	if !bytes.Contains(everything, []byte(`"client":"owner","action":"secret"`)) {
		t.Error("the audit log does not say that the owner typed a password")
	}
}
