package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
)

const (
	jsonHeaders        = "Content-Type: application/json\nAccept: application/json, text/event-stream\n"
	handshakeHeaders   = jsonHeaders + "Mcp-Protocol-Version: 2025-11-25\n"
	sessionlessHeaders = jsonHeaders + "Mcp-Protocol-Version: 2026-07-28\nMcp-Method: tools/call\nMcp-Name: mirror\n"

	versionField = `"io.modelcontextprotocol/protocolVersion":"2026-07-28"`
	clientField  = `"io.modelcontextprotocol/clientInfo":{"name":"a","version":"1"}`
	cardsField   = `"io.modelcontextprotocol/clientCapabilities":{"roots":{"listChanged":true},"extensions":{"io.modelcontextprotocol/ui":{}}}`
)

func mirrorCall(meta ...string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"_meta":{` + strings.Join(meta, ",") + `},"name":"mirror","arguments":{"text":"<é\u0000>"}}}`
}

type post struct{ headers, body string }

func (p post) request() *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(p.body))
	for line := range strings.Lines(p.headers) {
		name, value, _ := strings.Cut(line, ":")
		request.Header.Add(name, strings.TrimSpace(value))
	}
	return request
}

func (p post) with(old, replacement string) post {
	return post{strings.Replace(p.headers, old, replacement, 1), strings.Replace(p.body, old, replacement, 1)}
}

var (
	handshakePost   = post{handshakeHeaders, mirrorCall(`"progressToken":3`)}
	sessionlessPost = post{sessionlessHeaders, mirrorCall(versionField, clientField, cardsField)}

	ordinaryPosts = []post{
		handshakePost, sessionlessPost, {jsonHeaders, statusCall}, {jsonHeaders, " " + readCall + "\n"},
		{handshakeHeaders, mirrorCall(`"openai/session":"chat"`, `"openai/userLocation":{"city":"Oslo"}`)},
		{handshakeHeaders, mirrorCall(cardsField)},
		sessionlessPost.with(`"id":7`, `"id":"a\"\u00e9"`), sessionlessPost.with(`"id":7`, `"id":9007199254740993`),
		sessionlessPost.with(`"text"`, `"panic"`), sessionlessPost.with(`"text"`, `"fail"`), handshakePost.with(`{"text":"<é\u0000>"}`, `[]`),
	}
	otherPosts = []post{
		{handshakeHeaders, "[" + statusCall + "]"}, {handshakeHeaders, statusCall + statusCall}, {handshakeHeaders, ""},
		{handshakeHeaders + "Last-Event-ID: 1\n", statusCall}, {handshakeHeaders + "Mcp-Protocol-Version: 2025-11-25\n", statusCall},
		{handshakeHeaders, sessionlessPost.body}, {sessionlessHeaders, handshakePost.body}, {sessionlessHeaders, mirrorCall(versionField, clientField)},
		handshakePost.with("2025-11-25", "1999-01-01"), handshakePost.with("application/json\n", "text/plain\n"), handshakePost.with(", text/event-stream", ""),
		handshakePost.with(`"id":7,`, ""), handshakePost.with(`"id":7`, `"id":null`), handshakePost.with(`"id":7`, `"id":7.5`),
		handshakePost.with(`"2.0"`, `"1.0"`), handshakePost.with("tools/call", "tools/list"), handshakePost.with("mirror", "missing"),
		handshakePost.with(`}}}`, `}},"params":null}`), handshakePost.with(`}}}`, `}},"params":{}}`),
		handshakePost.with(`"name"`, `"Name"`), handshakePost.with(`"name"`, `"requestState":1,"name"`),
		handshakePost.with(`"<é\u0000>"`, strings.Repeat("[", 2000)+strings.Repeat("]", 2000)),
		sessionlessPost.with("2026-07-28", "2027-01-01"), sessionlessPost.with("Mcp-Name: mirror", "Mcp-Name: device_status"),
		sessionlessPost.with("Mcp-Method: tools/call\n", ""), sessionlessPost.with(`{"name":"a","version":"1"}`, "5"),
	}
)

// forgetfulCards keeps one call from changing the next one's answer.
type forgetfulCards struct{}

func (forgetfulCards) HostsCards(string) bool { return false }
func (forgetfulCards) SetHostsCards(string)   {}

// startWithMirror adds a tool that answers with all that a tool is told.
func startWithMirror(t testing.TB) *Endpoint {
	mirror := func(_ context.Context, c *call) (tools.Reply, error) {
		if c.args["panic"] != nil {
			panic("as asked")
		}
		if c.args["fail"] != nil {
			return tools.Reply{}, protocol.Errorf(protocol.Capacity, "as asked")
		}
		result, err := protocol.NewResult(map[string]protocol.Arguments{"args": c.args}, fmt.Sprintf("%+v", c.caller))
		result.Content = append(result.Content, protocol.Content{MIMEType: "image/png", Image: []byte{1, 2}})
		result.Meta = protocol.Meta{"key": json.RawMessage(`[1]`)}
		return tools.OutcomeReply(protocol.Outcome{Result: result}), err
	}
	e := start(t, func(string) {}, nil)
	e.config.Cards = forgetfulCards{}
	offered := e.current()
	offered.tools["mirror"] = mirror
	offered.server.AddTool(&mcp.Tool{Name: "mirror", InputSchema: json.RawMessage(`{"type":"object"}`)}, e.handler(mirror))
	return e
}

var uuids = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// answerOf returns a response in a form that ignores key order, escapes and fresh ids.
func answerOf(t *testing.T, handler http.Handler, p post) (status int, header http.Header, body string) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, p.request())
	decoder := json.NewDecoder(strings.NewReader(uuids.ReplaceAllString(response.Body.String(), "ID")))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		t.Fatalf("%+v got %d: %s", p, response.Code, response.Body)
	}
	return response.Code, response.Header(), fmt.Sprintf("%#v", tree)
}

func TestOnlyOrdinaryCallsSkipTheSDK(t *testing.T) {
	e := startWithMirror(t)
	for want, posts := range map[bool][]post{true: ordinaryPosts, false: otherPosts} {
		for _, p := range posts {
			if _, got := e.readOrdinary(p.request(), []byte(p.body)); got != want {
				t.Errorf("ordinary is %v for %.400v", got, p)
			}
		}
	}
}

func FuzzAnOrdinaryCallIsAnsweredAsTheSDKWould(f *testing.F) {
	for _, p := range append(ordinaryPosts, otherPosts...) {
		f.Add(p.headers, p.body)
	}
	e := startWithMirror(f)
	f.Fuzz(func(t *testing.T, headers, body string) {
		p := post{headers, body}
		if _, ordinary := e.readOrdinary(p.request(), []byte(body)); !ordinary {
			return
		}
		status, header, answer := answerOf(t, e, p)
		wantStatus, wantHeader, want := answerOf(t, e.transport, p)
		if status != wantStatus || !reflect.DeepEqual(header, wantHeader) || answer != want {
			t.Errorf("%+v\ngot  %d %v %s\nwant %d %v %s", p, status, header, answer, wantStatus, wantHeader, want)
		}
	})
}

func TestAResultNamesTheServerWithoutItsIcon(t *testing.T) {
	e := startWithMirror(t)
	e.config.Identity.Icons = []mcp.Icon{{Source: "https://relay.example/icon.png"}}
	for _, handler := range []http.Handler{e, e.transport} {
		if _, _, answer := answerOf(t, handler, sessionlessPost); !strings.Contains(answer, `"name":"test"`) || strings.Contains(answer, "icon") {
			t.Errorf("the answer is %s", answer)
		}
	}
}
