package qualify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

const appsExtension = "io.modelcontextprotocol/ui"

func TestStdioServesAnyNumberOfHandshakes(t *testing.T) {
	t.Parallel()
	need.UnixProgram(t, "bash")
	const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	hello := func(version, capabilities string) string {
		return `"initialize","params":{"protocolVersion":"` + version + `","capabilities":` + capabilities + `,"clientInfo":{"name":"tunnel","version":"1"}}`
	}
	// Each step is a request and a piece of its answer.
	steps := map[string][2]string{
		"hello":    {hello("2025-06-18", "{}"), `"protocolVersion":"2025-06-18"`},
		"older":    {hello("2025-03-26", "{}"), `"protocolVersion":"2025-03-26"`},
		"cards":    {hello("2025-11-25", `{"extensions":{"`+appsExtension+`":{}}}`), appsExtension},
		"discover": {`"server/discover","params":{` + modern + `}`, appsExtension},
		"modern":   {`"tools/list","params":{` + modern + `}`, "terminal_run"},
		"list":     {`"tools/list"`, "terminal_run"},
		"call":     {`"tools/call","params":{"name":"terminal_list","arguments":{"waitMs":"5"}}`, "profiles"},
		"held":     {`"tools/call","params":{"name":"terminal_run","arguments":{"command":"true"}}`, "approval_card with this operationId"},
	}
	machine := rig.NewMachine(t)
	machine.Configure(rig.Args{"approval": "ask"})
	for _, order := range []string{"call list hello call", "hello call older hello call", "discover hello call discover modern", "modern hello list", "hello cards hello held"} {
		names := strings.Fields(order)
		var input strings.Builder
		for id, name := range names {
			fmt.Fprintf(&input, `{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", id, steps[name][0])
			if strings.HasPrefix(steps[name][0], `"initialize"`) {
				input.WriteString(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n")
			}
		}
		cmd := machine.Command("mcp")
		cmd.Stdin = strings.NewReader(input.String())
		answers := 0
		for line := range strings.Lines(rig.Succeed(t, cmd)) {
			var answer struct {
				ID     *int
				Result json.RawMessage
			}
			if rig.Must(t, json.Unmarshal([]byte(line), &answer)); answer.ID == nil {
				continue
			}
			if answers++; !strings.Contains(string(answer.Result), steps[names[*answer.ID]][1]) {
				t.Errorf("%s: step %d gives %.300s", order, *answer.ID, line)
			}
		}
		if answers != len(names) {
			t.Errorf("%s: %d answers", order, answers)
		}
	}
}

func TestABareHandshakeLeavesTheCardItsButtons(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartPaired(t, rig.Args{"approval": "ask"})
	client := relay.Client()
	c, id := rawClient{t, relay.URL, client.Token, "2025-11-25"}, uuid.NewString()
	call := func(tool string, args, meta rig.Args) mcp.Meta {
		hello := rawResult[mcp.InitializeResult](c, "initialize",
			rig.Args{"protocolVersion": c.version, "capabilities": rig.Args{}, "clientInfo": rig.Args{"name": "openai-mcp", "version": "1"}})
		if hello.Capabilities.Extensions[appsExtension] == nil {
			t.Errorf("the server declares %+v", hello.Capabilities.Extensions)
		}
		return rawResult[mcp.CallToolResult](c, "tools/call", rig.Args{"name": tool, "arguments": args, "_meta": meta}).Meta
	}
	chat := rig.Args{"openai/session": "v1/chat"}
	call("terminal_submit", rig.Args{"operationId": id, "epoch": client.Devices()[0].Epoch, "action": "run", "command": "true", "waitMs": "0", "format": "text"}, chat)
	call("approval_card", rig.Args{"operationId": id}, chat)
	if card, _ := call("approval_view", rig.Args{"operationId": id}, rig.Args{})["holdfast/card"].(map[string]any); card["nonce"] == nil {
		t.Errorf("the card is %v", card)
	}
}

func TestRefusedRequestsAreLoggedWithTheirReason(t *testing.T) {
	t.Parallel()
	relay := rig.StartRelay(t)
	token := relay.Client().Token
	relay.Expect(`handshake.*server/discover.*Rig.*Go-http-client`)
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	for i, c := range []struct {
		path, token string
		header      []string
		status      int
		reason      string
	}{
		{"/mcp", token, []string{"MCP-Protocol-Version", "1999-01-01"}, http.StatusBadRequest, "protocol version"},
		{"/mcp/", token, []string{"Origin", "https://other.example"}, http.StatusForbidden, "other sites"},
		{"/mcp", token, []string{"Host", "other.example"}, http.StatusForbidden, "Host header"},
		{"/mcp", "wrong-token", nil, http.StatusUnauthorized, "did not issue it"},
		{"/mcp?access_token=" + token, "", nil, http.StatusBadRequest, "in the header alone"},
		{"/", token, nil, http.StatusNotFound, relay.URL + "/mcp"},
		{"/sse", token, nil, http.StatusNotFound, relay.URL + "/mcp"},
	} {
		agent := fmt.Sprintf("agent-%d", i)
		answer := rig.Post(t, relay.URL+c.path, c.token, strings.NewReader(list), append(c.header, "User-Agent", agent)...)
		if answer.Status != c.status || !strings.Contains(answer.Body, c.reason) {
			t.Errorf("%s %v: %+v", c.path, c.header, answer)
		}
		relay.Expect(fmt.Sprintf(`request refused.*%d.*%s.*%s`, c.status, regexp.QuoteMeta(c.reason), agent))
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, relay.URL+"/mcp", strings.NewReader(list))
	rig.Must(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/html"}}
	response, err := rig.BearerClient(token).Do(request)
	rig.Must(t, err)
	rig.Must(t, response.Body.Close())
	relay.Expect(`request refused.*400.*Accept`)

	// A flood of one status is cut short, and hides no other.
	for range 60 {
		rig.Post(t, relay.URL+"/", "", strings.NewReader(list), "User-Agent", "flood")
	}
	rig.Post(t, relay.URL+"/mcp", "wrong-token", strings.NewReader(list), "User-Agent", "after")
	relay.Expect(`request refused.*401.*after`)
	if log := relay.Output(); strings.Count(log, "flood") > 20 || strings.Contains(log, token) || strings.Contains(log, "wrong-token") {
		t.Errorf("the log has too much:\n%s", log)
	}
}

func TestAClientSignsInAtTheURLWithASlash(t *testing.T) {
	t.Parallel()
	relay := rig.StartRelay(t)
	client, err := rig.SignInAt(t, relay.URL+"/mcp/", rig.ClientName)
	rig.Must(t, err)
	if names, _ := client.Tools(); !strings.Contains(names, "device_status") {
		t.Errorf("the tools are %q", names)
	}
}
