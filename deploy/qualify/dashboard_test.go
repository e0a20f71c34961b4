//go:build unix

package qualify

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

const hostileMarkup = `<img src=x onerror=alert(1)>`

func namedClient(t *testing.T, relay *rig.Relay, name string) *rig.Client {
	t.Helper()
	client, err := rig.SignIn(t, relay.URL, name)
	rig.Must(t, err)
	return client
}

func TestDashboardLifecycleInChromium(t *testing.T) {
	t.Parallel()
	relay, machine, tab := rig.StartRelay(t), bashMachine(t, rig.Args{}), browser.NewTab(t)
	tab.Open(relay.URL)
	tab.Sees("h1", "Two steps to go")
	tab.Sees(".copy code", "'; irm "+relay.URL+"/start.ps1 | iex") // after an invitation
	tab.Tap(".copy button")
	tab.Told("Copied.")
	tab.Look("first-visit")
	machine.Pair(relay, "laptop")
	device := machine.StartDevice()
	tab.Sees("h1", "One step to go")
	client := namedClient(t, relay, hostileMarkup)
	tab.Counts("#first-visit[hidden]", 1)

	client.View("run", rig.Args{"command": "false '" + hostileMarkup + "\u202e'"})
	tab.Sees(".session", "false '"+hostileMarkup+"‹U+202E›'")
	tab.Sees(".session .badge", "exit 1")
	tab.Sees("#latest .entry", hostileMarkup+" → laptop")
	tab.Sees("#latest .what", "‹U+202E›")
	tab.Counts("main img", 0)

	tab.Tap(".manage")
	tab.Set("dialog input", "no good")
	tab.Tap(".rename button")
	tab.Sees("dialog .notice", "cannot name a device")
	tab.Look("manage")
	tab.Set("dialog input", "desk")
	tab.Tap(".rename button")
	tab.Sees(".device h2", "desk")
	if got := client.Devices()[0].DeviceID; got != "desk" {
		t.Fatalf("clients know it as %s", got)
	}

	tab.Open(relay.URL + "/calls")
	wantError(t, client.Act("close", rig.Args{"sessionId": "nowhere"}), protocol.UnknownSession)
	tab.Sees("#actions tr", "terminal_close11")
	tab.Look("calls")
	tab.Set("[name=outcome]", "failed")
	tab.Counts(".call", 1)
	tab.Sees(".call", "unknown session")

	tab.Open(relay.URL + "/setup")
	tab.Sees("h1", "You are all set")
	tab.Look("setup")

	tab.Open(relay.URL + "/clients")
	tab.Sees(".client h2", hostileMarkup)
	tab.Look("clients")
	tab.Tap(".revoke")
	tab.Sees("dialog h2", hostileMarkup)
	tab.Counts("img", 0)
	tab.Tap(".confirm")
	tab.Sees("#clients", "No client has access")
	if status, _ := ownerRequest(t, rig.BearerClient(client.Token), http.MethodPost, relay.URL+"/mcp", "{}", ""); status != http.StatusUnauthorized {
		t.Fatalf("a revoked client got %d", status)
	}

	tab.Open(relay.URL)
	tab.Tap(".manage")
	tab.Tap("dialog .revoke")
	tab.Tap(".confirm")
	tab.Sees("h1", "Two steps to go")
	if code := device.Wait(); code != 3 {
		t.Fatalf("the revoked device exited with %d", code)
	}

	// The CSP is in force, and a breach of it would have been noticed.
	tab.Text(`sessionStorage.faults ? "" : document.head.append(Object.assign(document.createElement("script"), {text: "1"}))`)
	tab.Until(`sessionStorage.faults === "securitypolicyviolation: script-src-elem\n"`)
	tab.Text(`sessionStorage.clear()`)
}

func TestDashboardWatchingInChromium(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, nil)
	client, tab := relay.Client(), browser.NewTab(t)
	client.Run("mkfifo gate; echo before2")
	tab.Open(relay.URL)
	tab.Do(browser.Desktop())
	tab.Tap(".session")
	tab.Sees("#output", "before2")
	tab.Tap(".view")
	tab.Sees(".xterm-rows", "before2")

	// Markup, a link, a clipboard write, a title, and a question that a terminal would answer.
	hostile := `printf '%s \e]8;;http://127.0.0.1:1/\alink\e]8;;\a \e]52;c;aGk=\a\e]0;owned\a\e[31mred\e[m\n' '` + hostileMarkup + `'`
	view := client.View("run", rig.Args{"command": hostile + "; cat gate; read -r line; echo \"got [$line]\"", "waitFor": "red"})
	tab.Sees(".xterm-rows", hostileMarkup+" link red")
	tab.Sees("#session .badge", "running")
	rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, "gate"), []byte("while it runs\n"), 0o600))
	tab.Sees(".xterm-rows", "while it runs")
	tab.Counts("#screen img, #screen a, #screen [class*=xterm-underline]", 0)
	if title := tab.Text("document.title"); title != "Terminal · Holdfast" {
		t.Errorf("the title is %q", title)
	}
	tab.Tap(".xterm-screen")
	tab.Type("typed\r")
	client.View("input", rig.Args{"sessionId": view.SessionID, "data": "model\n"})
	tab.Sees(".xterm-rows", "got [model]")

	client.View("resize", rig.Args{"sessionId": view.SessionID, "cols": 60, "rows": 12})
	tab.Counts(".xterm-rows > div", 12)
	tab.Tap(".view")
	tab.Sees("#output", hostileMarkup+" link red\nwhile it runs")
	tab.Counts("main img", 0)
	tab.Look("watch")
	tab.Tap(".others")
	tab.Tap(".close")
	tab.Tap(".confirm")
	tab.Sees("#session .badge", "ended")
	tab.Open(relay.URL + "/watch/laptop/%3Cb%3Enone%E2%80%AE")
	tab.Sees("#session h1", "<b>none‹U+202E›")
	tab.Sees("#notices", "no longer has this session")
}

func TestDashboardDecidingInChromium(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, rig.Args{"approval": "ask"})
	client, tab := namedClient(t, relay, "ChatGPT"), browser.NewTab(t)
	tab.Open(relay.URL)
	held := holdCommand(t, client, "echo '"+hostileMarkup+"' #\u202e")
	tab.Sees(".request pre", "echo '"+hostileMarkup+"' #‹U+202E›")
	tab.Sees(".request h2", "ChatGPT asks to use laptop")
	tab.Look("approve")
	tab.Tap(".approve")
	held.wantOutput(t, hostileMarkup)
	tab.Counts(".request", 0)

	// A tap that lands just as a request appears approves nothing.
	tab.Text(`new MutationObserver((_, self) => { const b = document.querySelector(".approve"); if (b) { self.disconnect(); b.click() } })
		.observe(document.body, {childList: true, subtree: true})`)
	held = holdCommand(t, client, "touch denied")
	tab.Sees(".approve:not([aria-disabled])", "")
	tab.Tap(".deny")
	held.wantFailure(t, protocol.ApprovalDenied)
	wantNoFile(t, machine, "denied")

	held = holdCommand(t, client, ": "+strings.Repeat("padding ", 1500)+"; echo the end")
	tab.Sees(".show", "Show the other")
	tab.Counts(".approve, .approve-for", 0)
	tab.Open(relay.URL + "/unlock")
	tab.Sees("#unlock", "1 request that you have not read in full will go on waiting")
	tab.Look("unlock-unread")
	tab.Tap(".show")
	tab.Sees(".request pre", "; echo the end")
	tab.Sees("#unlock", "also approves the 1 request")
	tab.Set(".request select", "3600")
	tab.Tap(".approve-for")
	held.wantOutput(t, "the end")
	tab.Until(`/(1 h|5\d min) left/.test(document.querySelector(".period")?.textContent)`)
	wantOutput(t, client.Run("echo unasked"), "unasked", 0)
	tab.Tap(".lock")
	tab.Counts(".period", 0)

	second := namedClient(t, relay, "Other")
	other := wantHeld(t, second, second.Act("run", rig.Args{"command": "touch other", "name": "other"}))
	held = holdCommand(t, client, "echo unlocked")
	tab.Open(relay.URL + "/unlock")
	tab.Sees("#unlock", "also approves the 1 request")
	tab.Look("unlock")
	tab.Tap("#unlock-now")
	held.wantOutput(t, "unlocked")
	tab.Sees(".period", "ChatGPT is unlocked on laptop")
	tab.Sees(".request pre", "touch other")
	if name := tab.Text(`document.querySelector("[name=client]").selectedOptions[0].text`); name != "ChatGPT" {
		t.Errorf("a second tap would unlock %s", name)
	}

	// The page lists ten requests, and the others on demand.
	for i := range 10 {
		wantHeld(t, second, second.Act("run", rig.Args{"command": fmt.Sprint("touch behind", i), "name": fmt.Sprint("behind", i), "waitMs": 0}))
	}
	tab.Sees("#waiting", "And 1 more request behind these")
	tab.Counts(".approve-for", 10)
	tab.Tap(".read-first")
	tab.Sees(".request pre", "touch behind9")
	tab.Counts(".approve-for", 11)

	// Revoking a client ends what it has waiting, and its period.
	tab.Open(relay.URL + "/clients")
	for _, left := range []int{1, 0} {
		tab.Tap(".revoke")
		tab.Tap(".confirm")
		tab.Counts(".client", left)
		tab.Counts(".request", 0) // the page has stopped moving
	}
	tab.Open(relay.URL)
	tab.Sees(".session", "echo unlocked")
	tab.Counts(".request, .period", 0)
	other.client = relay.Client()
	other.wantFailure(t, protocol.ApprovalCancelled)
	wantNoFile(t, machine, "other")
}

func TestDashboardStopInChromium(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, rig.Args{"approval": "ask"})
	client, tab := relay.Client(), browser.NewTab(t)
	tab.Open(relay.URL + "/unlock")
	tab.Tap("#unlock-now")
	tab.Counts(".period", 1)
	running := client.View("run", rig.Args{"command": "echo began; sleep 600", "waitFor": "began"})
	other := namedClient(t, relay, "Other")
	held := wantHeld(t, other, other.Act("run", rig.Args{"command": "true", "name": "other"}))

	tab.Open(relay.URL)
	tab.Counts(".request, .period", 2)
	tab.Tap("#stop")
	tab.Sees("#bar", "Stopped")
	tab.Counts(".request, .period", 0)
	held.wantFailure(t, protocol.Forbidden)
	tab.Look("stopped")

	relay.Kill()
	tab.Sees("#bar", "Reconnecting")
	relay.Start()
	device.Expect(rig.Connected)
	tab.Sees("#bar", "Stopped")
	wantError(t, client.Act("run", rig.Args{"command": "touch stopped", "name": "second"}), protocol.Forbidden)
	wantNoFile(t, machine, "stopped")
	client.View("input", rig.Args{"sessionId": running.SessionID, "keys": []string{"ctrl-c"}})
	tab.Sees(".session .badge", "exit 130")
	client.View("close", rig.Args{"sessionId": running.SessionID})

	tab.Tap("#resume")
	tab.Sees("#bar", "Live")
	holdCommand(t, client, "echo resumed")
	tellConsole(t, machine, "pause")
	tab.Sees(".device", "Paused at the machine")

	rig.Succeed(t, relay.Command("revoke-all"))
	tab.Sees("#bar", "Signed out")
	tab.Counts("#page[hidden]", 1)
}

func TestDashboardLocalLinkInChromium(t *testing.T) {
	t.Parallel()
	machine, tab := bashMachine(t, rig.Args{}), browser.NewTab(t)
	up := rig.StartOnTerminal(t, machine.Command("up", "--listen", "127.0.0.1:0"))
	url := up.Expect(`MCP URL +(\S+)/mcp`)[1]
	link := up.Expect(`Dashboard +(http\S+)\s`)[1]
	up.Expect(rig.Connected)
	tab.Open(link)
	tab.Sees("h1", "One step to go")
	tab.Sees(".copy code", "local-token")
	tab.Look("local")

	token, err := os.ReadFile(filepath.Join(machine.Home, "local-token"))
	rig.Must(t, err)
	client := rig.ConnectWithToken(t, url, string(token))
	if view := client.Run(fmt.Sprintf("HOLDFAST_HOME='%s' '%s' dashboard", machine.Home, rig.Binary(t))); !view.Exited(1) || strings.Contains(view.Output, "key=") {
		t.Fatalf("a caller's shell asked for a link, and got %+v", view)
	}
	tab.Counts("#first-visit[hidden]", 1)

	// Other servers on 127.0.0.1 are sent what this address is sent.
	tab.Open(url)
	tab.Sees("h1", "Sign in first")
	tab.Open(link) // signed in still, so it only leads home
	tab.Tap(".masthead button")
	tab.Sees("h1", "Signed out")
	tab.Open(link)
	tab.Sees("h1", "This link no longer works")
	tab.Open(strings.TrimSpace(rig.Succeed(t, machine.Command("dashboard"))))
	tab.Sees("#bar", "1 of 1 device online")
}
