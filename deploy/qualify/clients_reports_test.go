package qualify

// Each test here replays a way in which real clients have failed against other
// servers. relay/internal/oauth has those that concern registration and GitHub.

import (
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

const newestProtocol = "2026-07-28"

// rawClient speaks one protocol version by hand, and keeps nothing between requests.
type rawClient struct {
	t                   *testing.T
	url, token, version string
}

func (c rawClient) post(method string, params rig.Args, header ...string) rig.Answer {
	c.t.Helper()
	if c.version == newestProtocol {
		params["_meta"] = rig.Args{
			"io.modelcontextprotocol/protocolVersion":    c.version,
			"io.modelcontextprotocol/clientInfo":         rig.Args{"name": "raw", "version": "1"},
			"io.modelcontextprotocol/clientCapabilities": rig.Args{},
			"openai/session": "a conversation",
		}
		header = append(header, "Mcp-Method", method)
		if name, isCall := params["name"].(string); isCall {
			header = append(header, "Mcp-Name", name)
		}
	}
	if method != "initialize" && c.version >= "2025-06-18" {
		header = append(header, "MCP-Protocol-Version", c.version)
	}
	body, err := json.Marshal(rig.Args{"jsonrpc": "2.0", "id": 0, "method": method, "params": params})
	rig.Must(c.t, err)
	return rig.Post(c.t, c.url+"/mcp", c.token, strings.NewReader(string(body)), header...)
}

func rawResult[T any](c rawClient, method string, params rig.Args, header ...string) T {
	c.t.Helper()
	answer := c.post(method, params, header...)
	result := rig.Parse[struct{ Result *T }](c.t, answer).Result
	if result == nil || answer.Header.Get("Mcp-Session-Id") != "" {
		c.t.Fatalf("%s in %s: %v %s", method, c.version, answer.Header, answer.Body)
	}
	return *result
}

func TestEveryHandshakeLeadsToACommandWithNoSession(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartPaired(t, nil)
	client := relay.Client()
	epoch, modern := client.Devices()[0].Epoch, rawClient{t, relay.URL, client.Token, newestProtocol}
	if answer := (rawClient{t, relay.URL, "", newestProtocol}).post("server/discover", rig.Args{}); answer.Status != http.StatusUnauthorized ||
		!strings.Contains(answer.Header.Get("WWW-Authenticate"), "resource_metadata=") {
		t.Errorf("discovery does not start the sign-in: %+v", answer)
	}
	discovered := rawResult[mcp.DiscoverResult](modern, "server/discover", rig.Args{})

	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", newestProtocol} {
		c := rawClient{t, relay.URL, client.Token, version}
		if !slices.Contains(discovered.SupportedVersions, version) {
			t.Errorf("discovery leaves out %s", version)
		}
		if version != newestProtocol {
			hello := rawResult[mcp.InitializeResult](c, "initialize",
				rig.Args{"protocolVersion": version, "capabilities": rig.Args{}, "clientInfo": rig.Args{"name": "raw", "version": "1"}})
			if hello.ProtocolVersion != version || hello.Instructions != discovered.Instructions || hello.Capabilities.Tools == nil {
				t.Errorf("the handshake of %s disagrees with discovery: %+v", version, hello)
			}
		}
		// Every call has the same JSON-RPC id, and a session id that nobody issued.
		run := rig.Args{"operationId": uuid.NewString(), "epoch": epoch, "action": "run", "command": "echo " + version, "waitMs": 40000}
		reply := rawResult[struct{ StructuredContent struct{ Result rig.View } }](c, "tools/call",
			rig.Args{"name": "terminal_submit", "arguments": run}, "Mcp-Session-Id", "forgotten")
		wantOutput(t, reply.StructuredContent.Result, version, 0)
	}
	if answer := rig.Get(t, relay.URL+"/mcp", client.Token, "Accept", "text/event-stream"); answer.Status != http.StatusMethodNotAllowed {
		t.Errorf("GET gives %d", answer.Status)
	}
}

func TestToolsAreDescribedAsChatGPTWants(t *testing.T) {
	t.Parallel()
	config := writableRoot(t.TempDir())
	config["approval"], config["systemStatus"] = "ask", true
	config["integrations"] = rig.Args{"unused": rig.Args{"command": "bash"}}
	relay, _, _ := rig.StartPaired(t, config)
	client := relay.Client()
	c := rawClient{t, relay.URL, client.Token, newestProtocol}

	list := rawResult[struct {
		CacheScope string
		Tools      []struct {
			Name, Title, Description string
			Annotations              struct{ ReadOnlyHint, DestructiveHint, OpenWorldHint *bool }
			Meta                     struct{ SecuritySchemes json.RawMessage } `json:"_meta"`
		}
	}](c, "tools/list", rig.Args{})
	if list.CacheScope != "private" || len(list.Tools) < 10 {
		t.Errorf("%d tools, cached as %q", len(list.Tools), list.CacheScope)
	}
	// ChatGPT takes orders in a description for an injected prompt.
	orders := regexp.MustCompile(`(?i)\b(you must|always (call|use)|never (call|use)|do not|don't|ignore previous)\b|(?-i:IMPORTANT|MUST)`)
	for _, tool := range list.Tools {
		hints := tool.Annotations
		if tool.Title == "" || hints.ReadOnlyHint == nil || hints.DestructiveHint == nil || hints.OpenWorldHint == nil {
			t.Errorf("%s lacks a title or a hint: %+v", tool.Name, hints)
		}
		if schemes := string(tool.Meta.SecuritySchemes); schemes != `[{"type":"oauth2","scopes":["shell"]}]` {
			t.Errorf("%s has the security schemes %s", tool.Name, schemes)
		}
		if order := orders.FindString(tool.Description); order != "" {
			t.Errorf("%s gives the order %q", tool.Name, order)
		}
	}
	// A stream that stayed open would outlive the revocation of its grant.
	listen := c.post("subscriptions/listen", rig.Args{"notifications": rig.Args{"toolsListChanged": true, "resourcesListChanged": true}})
	if listen.Status != http.StatusOK {
		t.Errorf("listening: %+v", listen)
	}

	hello := client.Session.InitializeResult()
	if len(hello.Instructions) > 512 {
		t.Errorf("the instructions have %d characters", len(hello.Instructions))
	}
	icon := rig.Get(t, hello.ServerInfo.Icons[0].Source, "").Body
	if size, err := png.DecodeConfig(strings.NewReader(icon)); err != nil || size.Width != 256 || size.Height != 256 || len(icon) > 10_000 {
		t.Errorf("the icon has %d bytes: %+v (%v)", len(icon), size, err)
	}
}

func TestWorkOutlivesACutCallAndItsConversation(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, nil)
	first := relay.Client()
	call := rig.Args{
		"operationId": uuid.NewString(), "epoch": first.Devices()[0].Epoch, "action": "run", "name": "build",
		"command": "echo once >> log; echo begun; until [ -e go ]; do sleep 0.1; done; echo finished", "waitMs": 40000,
	}
	first.View("open", rig.Args{"name": "build"})
	ctx, cut := context.WithCancel(t.Context())
	defer cut()
	abandoned := make(chan error, 1)
	go func() {
		_, err := first.Try(ctx, "terminal_submit", call)
		abandoned <- err
	}()

	second := relay.Client()
	session := second.Devices()[0].Sessions[0].SessionID
	read := func(until string) rig.Reply {
		return second.Call("terminal_read", rig.Args{"sessionId": session, "waitFor": until, "waitMs": 40000})
	}
	read("begun")
	cut()
	if <-abandoned == nil {
		t.Fatal("the call ended before it was cut")
	}
	rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, "go"), nil, 0o600))

	// The client repeats the call. Some show the model only the text, and some only the data.
	again := second.Call("terminal_submit", call)
	wantOutput(t, rig.Decode[rig.View](t, again), "begun\nfinished", 0)
	wantText(t, again, "begun\nfinished", session, again.NextOperationID, "Nothing ran again")
	wantFile(t, filepath.Join(machine.UserHome, "log"), "once\n")
	stale := second.Act("list", rig.Args{"epoch": "0123456789abcdef"})
	wantError(t, stale, protocol.StaleEpoch)
	if !strings.Contains(stale.Text, fmt.Sprint(call["epoch"])) {
		t.Errorf("the text lacks the current epoch: %s", stale.Text)
	}
}

func TestARefreshTokenMayBeRepeatedEvenAcrossACrash(t *testing.T) {
	t.Parallel()
	relay := rig.StartRelay(t)
	grant := rig.Authorize(t, relay.URL)
	first := grant.Refreshed()
	relay.Kill()
	relay.Start()
	for range 5 {
		again := grant.Refreshed()
		if again.Refresh != first.Refresh {
			t.Fatal("a repeated refresh gave another token")
		}
		wantStatus(t, relay.URL, again.Access, http.StatusOK)
	}
	wantStatus(t, relay.URL, first.Refreshed().Access, http.StatusOK)
}

func TestConsentInChromiumLeadsToAShell(t *testing.T) {
	t.Parallel()
	tab := browser.NewTab(t)
	relay, _, device := rig.StartPaired(t, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><p id="client">client</p>`)
	}))
	defer site.Close()
	// Another site than the relay's, as a client's is.
	redirect := strings.Replace(site.URL, "127.0.0.1", "localhost", 1) + "/callback"
	const name = "<b>Editor</b>"
	registration := fmt.Sprintf(`{"client_name":%q,"redirect_uris":[%q]}`, name, redirect)
	client := oauth2.Config{
		ClientID:    rig.Parse[rig.Grant](t, rig.Post(t, relay.URL+"/register", "", strings.NewReader(registration))).ClientID,
		Endpoint:    oauth2.Endpoint{AuthURL: relay.URL + "/authorize", TokenURL: relay.URL + "/token"},
		RedirectURL: redirect,
	}
	verifier := oauth2.GenerateVerifier()

	tab.Open(client.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)))
	page := tab.Text(`document.querySelector("main").innerText`)
	if !strings.Contains(page, name) || !strings.Contains(page, "shell") || relay.GitHub.Requests("/login") > 0 {
		t.Errorf("GitHub was asked first, or the page lacks the name or the warning:\n%s", page)
	}
	tab.Tap("button[value=allow]")
	tab.Sees("#client", "client")
	arrived, err := url.Parse(tab.Text("location.href"))
	rig.Must(t, err)
	token, err := client.Exchange(t.Context(), arrived.Query().Get("code"), oauth2.VerifierOption(verifier))
	rig.Must(t, err)
	wantOutput(t, rig.ConnectWithToken(t, relay.URL, token.AccessToken).Run("echo hi"), "hi", 0)
	device.Expect(`a new client, "` + name)
}
