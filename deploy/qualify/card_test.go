//go:build unix

package qualify

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

const cardMIMEType = "text/html;profile=mcp-app"

// connectCardHost connects a client that declares MCP Apps. version is "" for the latest.
func connectCardHost(t *testing.T, transport mcp.Transport, version string) *mcp.ClientSession {
	t.Helper()
	capabilities := new(mcp.ClientCapabilities)
	capabilities.AddExtension("io.modelcontextprotocol/ui", map[string]any{"mimeTypes": []string{cardMIMEType}})
	client := mcp.NewClient(&mcp.Implementation{Name: rig.ClientName, Version: "1"}, &mcp.ClientOptions{Capabilities: capabilities})
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	rig.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// hostCards makes a remote client into one that declares MCP Apps.
func hostCards(t *testing.T, relay *rig.Relay, client *rig.Client, version string) {
	client.Session = connectCardHost(t, &mcp.StreamableClientTransport{Endpoint: relay.URL + "/mcp", HTTPClient: rig.BearerClient(client.Token)}, version)
}

func (h heldCall) nonce() string {
	card, _ := h.client.Call("approval_view", rig.Args{"operationId": h.operation}).MCP.Meta["holdfast/card"].(map[string]any)
	nonce, _ := card["nonce"].(string)
	return nonce
}

func (h heldCall) decide(nonce string) rig.Reply {
	return h.client.Call("approval_decide", rig.Args{"operationId": h.operation, "nonce": nonce, "decision": "approve"})
}

func TestOnlyACardCanHaveTheNonce(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, rig.Args{"approval": "ask"})
	plain, modern, legacy, local := relay.Client(), relay.Client(), relay.Client(), machine.Stdio()
	hostCards(t, relay, modern, "")
	hostCards(t, relay, legacy, "2025-11-25")
	for _, client := range []*rig.Client{plain, local} {
		held := holdCommand(t, client, "touch never")
		if held.nonce() != "" || strings.Contains(held.Hint, "approval_card") {
			t.Errorf("a client without cards was offered one: %s", held.Hint)
		}
		wantError(t, held.decide(""), protocol.Forbidden)
	}
	local.Session = connectCardHost(t, &mcp.CommandTransport{Command: machine.Command("mcp")}, "")

	for _, client := range []*rig.Client{modern, legacy, local} {
		asked := client.Act("run", rig.Args{"command": "echo ran"})
		held := wantHeld(t, client, asked)
		nonce, about := held.nonce(), rig.Args{"operationId": held.operation}
		view := client.Call("approval_view", about)
		view.MCP.Meta = nil
		seen, err := json.Marshal([]*mcp.CallToolResult{asked.MCP, client.Call("approval_card", about).MCP, view.MCP})
		if rig.Must(t, err); len(nonce) < 20 || strings.Contains(string(seen), nonce) {
			t.Fatalf("the nonce is %q, and the model can see: %s", nonce, seen)
		}
		wantError(t, held.decide(held.RequestID), protocol.Forbidden)
		wantError(t, heldCall{client: plain, operation: held.operation}.decide(nonce), protocol.NotFound)
		wantText(t, held.decide(nonce), "approved")
		held.wantOutput(t, "ran")
		wantError(t, held.decide(nonce), protocol.NotFound)
		wantError(t, holdCommand(t, client, "touch never").decide(nonce), protocol.Forbidden)
		stored, err := os.ReadFile(filepath.Join(relay.Data, "holdfast.db"))
		if rig.Must(t, err); strings.Contains(string(stored)+relay.Output(), nonce) {
			t.Error("the relay kept the nonce")
		}
	}
	wantNoFile(t, machine, "never")
}

func TestChatGPTsOlderHandshakesGetButtonsAlsoAfterARelayRestart(t *testing.T) {
	t.Parallel()
	relay, _, device := rig.StartBash(t, rig.Args{"approval": "ask"})
	ask := func(experimental map[string]any) heldCall {
		client := relay.Client()
		session, err := mcp.NewClient(&mcp.Implementation{Name: "openai-mcp"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{Experimental: experimental}}).
			Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: relay.URL + "/mcp", HTTPClient: rig.BearerClient(client.Token), DisableStandaloneSSE: true},
				&mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
		rig.Must(t, err)
		t.Cleanup(func() { _ = session.Close() })
		client.Session = session
		return holdCommand(t, client, "touch never")
	}
	declared, marked, silent := ask(map[string]any{"openai/visibility": map[string]any{"enabled": true}}), ask(nil), ask(nil)
	_, err := marked.client.Session.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "approval_card", Arguments: rig.Args{"operationId": marked.operation}, Meta: mcp.Meta{"openai/session": "v1/chat"},
	})
	rig.Must(t, err)
	relay.Kill()
	relay.Start()
	device.Expect(rig.Connected)
	if declared.nonce() == "" || marked.nonce() == "" || silent.nonce() != "" {
		t.Errorf("the nonces are %q, %q and %q", declared.nonce(), marked.nonce(), silent.nonce())
	}
}

// hostScript frames a card with the MCP Apps SDK's own host side, which checks
// every message against the protocol's schemas.
const hostScript = `
import { AppBridge, PostMessageTransport } from %q;
const frame = document.querySelector("iframe");
const query = new URLSearchParams(location.search);
const call = async (params) => (await fetch("/call", { method: "POST", body: JSON.stringify(params) })).json();
const bridge = new AppBridge(null, { name: "host", version: "1" }, { serverTools: {}, openLinks: {}, message: { text: {} } }, { hostContext: { theme: query.get("theme") } });
bridge.oncalltool = call;
bridge.onmessage = async ({ content }) => { window.said = content[0].text; return {}; };
bridge.onopenlink = async ({ url }) => { window.opened = url; return {}; };
bridge.onsizechange = ({ height }) => { frame.style.height = height + "px"; };
bridge.oninitialized = () => bridge.sendToolInput({ arguments: { operationId: query.get("operation") } });
await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
frame.src = "/card";
window.part = (id) => frame.contentDocument?.getElementById(id);
`

// cardPage is a chat that shows one client's cards.
type cardPage struct {
	t   *testing.T
	tab context.Context
	url string
}

func openCardPage(t *testing.T, client *rig.Client) cardPage {
	modules, folder := need.Path(t, "HOLDFAST_TEST_NODE_MODULES"), t.TempDir()
	source := fmt.Sprintf(hostScript, filepath.Join(modules, "@modelcontextprotocol/ext-apps/dist/src/app-bridge.js"))
	rig.Must(t, os.WriteFile(filepath.Join(folder, "host.js"), []byte(source), 0o600))
	bundle := exec.Command(need.Program(t, "node"), filepath.Join(modules, ".bin", "rolldown"), "host.js", "--platform", "browser", "--file", "bundle.js")
	bundle.Dir = folder
	rig.Succeed(t, bundle)

	mux := http.NewServeMux()
	mux.Handle("/bundle.js", http.FileServer(http.Dir(folder)))
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><meta name="viewport" content="width=device-width"><body style="background:#888"><iframe sandbox="allow-scripts allow-same-origin" `+
			`style="width:100%;max-width:44rem;border:0;border-radius:12px"></iframe><script type="module" src="/bundle.js"></script>`)
	})
	card := readCard(t, client)
	mux.HandleFunc("/card", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'")
		fmt.Fprint(w, card)
	})
	mux.HandleFunc("/call", func(w http.ResponseWriter, r *http.Request) {
		var params mcp.CallToolParams
		if err := json.NewDecoder(r.Body).Decode(&params); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if result, err := client.Session.CallTool(r.Context(), &params); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		} else {
			_ = json.NewEncoder(w).Encode(result)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return cardPage{t, browser.NewTab(t).Context, server.URL}
}

// readCard finds the card as a host does, and checks which tools the model is shown.
func readCard(t *testing.T, client *rig.Client) string {
	list, err := client.Session.ListTools(t.Context(), nil)
	rig.Must(t, err)
	uri, appOnly := "", ""
	for _, tool := range list.Tools {
		ui, _ := tool.Meta["ui"].(map[string]any)
		if tool.Name == "approval_card" {
			uri, _ = ui["resourceUri"].(string)
		}
		if fmt.Sprint(ui["visibility"]) == "[app]" {
			appOnly += tool.Name + " "
		}
	}
	resource, err := client.Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	if rig.Must(t, err); appOnly != "approval_decide approval_view " || resource.Contents[0].MIMEType != cardMIMEType {
		t.Fatalf("the app-only tools are %q, and the card is %s", appOnly, resource.Contents[0].MIMEType)
	}
	return resource.Contents[0].Text
}

func (p cardPage) open(held heldCall, theme, badge string) {
	p.t.Helper()
	browser.Do(p.tab, p.t, chromedp.Navigate(p.url+"/?theme="+theme+"&operation="+held.operation))
	p.see("badge", badge)
}

func (p cardPage) until(condition string) {
	p.t.Helper()
	_, err := chromedp.Run(p.tab, chromedp.Poll[bool](condition, chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(rig.Patience)))
	if err != nil {
		p.t.Fatalf("%s: %v. The card shows:\n%s", condition, err, browser.Get(p.tab, p.t, chromedp.Evaluate[string](`frames[0].document.body.innerText`)))
	}
}

func (p cardPage) see(id, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`Boolean(window.part?.(%q)?.checkVisibility() && part(%[1]q).textContent.includes(%q))`, id, text))
}

// settle waits until the frame fits the card exactly, and saves a picture.
func (p cardPage) settle(name string) {
	p.t.Helper()
	p.until(`frames[0].innerHeight === Math.ceil(frames[0].document.body.getBoundingClientRect().height) && frames[0].document.body.scrollWidth <= frames[0].innerWidth`)
	browser.Screenshot(p.tab, p.t, "card-"+name)
}

func (p cardPage) press(id string) {
	p.t.Helper()
	at := browser.Get(p.tab, p.t, chromedp.Evaluate[struct{ X, Y float64 }](fmt.Sprintf(`part(%q).getBoundingClientRect().toJSON()`, id)))
	const inside = 25 // the page's margin, and some of the button
	browser.Do(p.tab, p.t, chromedp.MouseClickXY(at.X+inside, at.Y+inside))
}

func TestTheCardInAHostPage(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, rig.Args{"approval": "ask"})
	const hostile = `<img src=x onerror="top.hacked=1"></pre><script>top.hacked=1</script>`
	client, err := rig.SignIn(t, relay.URL, "<b>Chat</b>")
	rig.Must(t, err)
	hostCards(t, relay, client, "")
	page := openCardPage(t, client)

	browser.Do(page.tab, t, browser.Desktop())
	approved := holdCommand(t, client, "echo ran # "+hostile+" \u202e\x1b[2K")
	page.open(approved, "light", "Waiting")
	page.open(approved, "light", "Waiting") // opened again, with nothing kept
	page.see("text", "echo ran # "+hostile+" ‹U+202E›‹ESC›[2K")
	page.see("facts", "<b>Chat</b>")
	page.until(`!window.hacked && !frames[0].document.querySelector("main :is(img, b, script)")`)
	page.settle("waiting")
	page.press("approve")
	page.see("note", "It ran: exit 0")
	page.until(fmt.Sprintf(`Boolean(window.said?.includes("approved operation %s"))`, approved.operation))
	approved.wantOutput(t, "ran")
	page.open(approved, "light", "Ran")
	page.until(`!part("approve").checkVisibility()`)
	page.settle("approved")

	browser.Do(page.tab, t, browser.Phone())
	denied := holdCommand(t, client, "echo harmless"+strings.Repeat("\n", 5000)+"touch never")
	page.open(denied, "dark", "Waiting")
	page.see("text", "touch never")
	page.see("size", "5,001 lines")
	page.settle("long-phone")
	page.press("deny")
	page.see("badge", "Denied")
	denied.wantFailure(t, protocol.ApprovalDenied)

	elsewhere := holdCommand(t, client, "touch never")
	page.open(elsewhere, "dark", "Waiting")
	tellConsole(t, machine, "deny "+elsewhere.RequestID)
	page.see("note", "denied in the console")
	page.settle("denied-phone")

	allowed := holdCommand(t, client, "git --version >/dev/null; echo allowed")
	page.open(allowed, "light", "Waiting")
	page.settle("waiting-phone")
	unseen := holdIn(t, client, "unseen", "touch never")
	page.press("allow")
	page.see("note", "This client is allowed until")
	allowed.wantOutput(t, "allowed")
	wantOutput(t, client.Run("echo free"), "free", 0)
	unseen.wantWaiting(t)

	// A host may show the card without having said that it can.
	silent := relay.Client()
	undeclared, silentPage := holdCommand(t, silent, "touch never"), openCardPage(t, silent)
	silentPage.open(undeclared, "light", "Waiting")
	silentPage.see("dashboard", "Open the dashboard")
	silentPage.settle("undeclared")
	silentPage.press("dashboard")
	silentPage.until(fmt.Sprintf(`window.opened === %q && !part("approve").checkVisibility()`, relay.URL))

	// The relay's receipt serves while the device is away, and then its audit log.
	device.Stop()
	page.open(approved, "light", "Ran")
	page.see("note", "It ran: exit 0")
	machine.StartDevice()
	page.open(approved, "light", "Ran")
	page.see("text", "echo ran # ")
	page.see("note", "It ran: exit 0")
	page.open(denied, "light", "Denied")
	page.see("note", "denied in the chat")
	page.settle("forgotten-phone")
	wantNoFile(t, machine, "never")
}
