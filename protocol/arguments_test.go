package protocol_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

func check(name, raw string) (*protocol.Entry, protocol.Arguments, error) {
	entry := protocol.Standard().Lookup(name)
	args, err := protocol.ParseArguments(json.RawMessage(raw))
	if err == nil {
		args, err = args.Check(name, entry.Fields)
	}
	return entry, args, err
}

func payload(t *testing.T, name, raw string) string {
	t.Helper()
	entry, args, err := check(name, raw)
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return string(entry.Payload(args))
}

func TestPayloadIgnoresSpellingAndWaitFields(t *testing.T) {
	want := payload(t, protocol.TerminalRun, `{"command":"a<é","cols":100}`)
	for _, same := range []string{
		`{ "cols" : 100, "command" : "a<é" }`,
		`{"command":"\u0061\u003c\u00e9","cols":1e2}`,
		`{"command":"a<é","cols":100.0,"waitMs":5,"waitFor":"x","maxBytes":9}`,
		`{"command":"a<é","cols":100,"sessionId":"","cwd":null,"keys":[],"cursor":0,"data":""}`,
	} {
		if got := payload(t, protocol.TerminalRun, same); got != want {
			t.Errorf("%s has payload %s, want %s", same, got, want)
		}
	}
	for _, other := range []string{`{"command":"a<é ","cols":100}`, `{"command":"a<é"}`, `{"command":"a<é","cols":100,"name":"b"}`} {
		if payload(t, protocol.TerminalRun, other) == want {
			t.Errorf("%s has the same payload", other)
		}
	}
	if payload(t, protocol.TerminalClose, `{"sessionId":"a"}`) == payload(t, protocol.TerminalForget, `{"sessionId":"a"}`) {
		t.Error("two actions share a payload")
	}
}

func TestNearFormsOfATypeAreReadAsThatType(t *testing.T) {
	for _, c := range []struct{ tool, sent, want string }{
		{protocol.TerminalRun, `{"command":"5000","waitMs":"5000","cols":" 1e2 ","rows":"null"}`, `{"cols":100,"command":"5000","waitMs":5000}`},
		{protocol.TerminalRun, `{"command":"[\"a\"]","name":"null","format":"text","cursor":"0"}`, `{"command":"[\"a\"]","name":"null"}`},
		{protocol.TerminalInput, `{"sessionId":"a","keys":"[\"ctrl-c\", \"1\"]"}`, `{"keys":["ctrl-c","1"],"sessionId":"a"}`},
		{protocol.TerminalInput, `{"sessionId":"a","keys":"ctrl-c"}`, `{"keys":["ctrl-c"],"sessionId":"a"}`},
		{protocol.TerminalInput, `{"sessionId":"a","keys":"1"}`, `{"keys":["1"],"sessionId":"a"}`},
		{protocol.TerminalInput, `{"sessionId":"a","keys":"[]","data":"true"}`, `{"data":"true","sessionId":"a"}`},
		{protocol.FileRead, `{"path":"/a","startLine":"2","files":null}`, `{"files":[{"path":"/a","startLine":2}]}`},
		{protocol.FileRead, `{"files":["/a",{"path":"7","endLine":"9"},"{\"path\":\"/b\"}"]}`, `{"files":[{"path":"/a"},{"endLine":9,"path":"7"},{"path":"/b"}]}`},
		{protocol.FileRead, `{"files":"/a"}`, `{"files":[{"path":"/a"}]}`},
		{protocol.FileRead, `{"files":"{\"path\":\"/a\"}"}`, `{"files":[{"path":"/a"}]}`},
		{
			protocol.FileEdit, `{"dryRun":"True","edits":"[{\"op\":\"replace\",\"path\":\"a\",\"old\":\"[1]\",\"new\":\"null\",\"all\":\"false\"}]"}`,
			`{"dryRun":true,"edits":[{"all":false,"new":"null","old":"[1]","op":"replace","path":"a"}]}`,
		},
		{protocol.FileEdit, `{"op":"create","path":"a","content":"{}"}`, `{"edits":[{"content":"{}","op":"create","path":"a"}]}`},
		{protocol.IntegrationCall, `{"server":"s","tool":"t","arguments":"{\"n\":\"5\"}"}`, `{"arguments":{"n":"5"},"server":"s","tool":"t"}`},
	} {
		if _, got, err := check(c.tool, c.sent); err != nil || string(got.JSON()) != c.want {
			t.Errorf("%s\n got %s, %v\nwant %s", c.sent, got.JSON(), err, c.want)
		}
	}
	for _, c := range []struct{ tool, sent, want string }{
		{protocol.TerminalRun, `{"command":"a","format":"screen"}`, `no field "format"`},
		{protocol.FileRead, `{"path":"/a","files":[{"path":"/b"}]}`, `no field "path"`},
		{protocol.FileRead, `{"files":"[{\"path\":"}`, "files must be a JSON array"},
		{protocol.FileEdit, `{"path":"a","patch":"x"}`, `no field "path"`},
		{protocol.FileEdit, `{"dryRun":"yes"}`, "dryRun must be a JSON boolean"},
	} {
		if _, _, err := check(c.tool, c.sent); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.sent, err, c.want)
		}
	}
}

func TestNestedKeyOrderIsNotPayload(t *testing.T) {
	fields := []protocol.Field{{Name: "list", Type: protocol.Array}}
	args, err := protocol.Arguments{"list": json.RawMessage(`[{"b": 12345678901234567890, "a":"\u0041"}]`)}.Check("tool", fields)
	if want := `{"list":[{"a":"A","b":12345678901234567890}]}`; err != nil || string(args.JSON()) != want {
		t.Fatalf("got %s, %v; want %s", args.JSON(), err, want)
	}
}

func TestBadArgumentsNameTheCause(t *testing.T) {
	if _, _, err := check(protocol.TerminalClose, `null`); err == nil || !strings.Contains(err.Error(), "needs sessionId") {
		t.Errorf("null: got %v", err)
	}
	for raw, want := range map[string]string{
		`[]`:                                  "must be a JSON object",
		`{"sessionId":7}`:                     "sessionId must be a JSON string",
		`{"sessionId":"a","waitMs":"5s"}`:     "waitMs must be a JSON integer",
		`{"sessionId":"a","cursor":1.5}`:      "cursor must be a JSON integer",
		`{"sessionId":"a","cursor":1e99}`:     "cursor must be a JSON integer",
		`{"sessionId":"a","format":"html"}`:   "one of: text, screen, raw",
		`{"sessionId":"a","command":"rm -r"}`: `no field "command". It takes: sessionId, cursor`,
	} {
		_, _, err := check(protocol.TerminalRead, raw)
		if got := protocol.AsError(err); got == nil || got.Code != protocol.InvalidArgument || !strings.Contains(got.Message, want) {
			t.Errorf("%s: got %v, want %q", raw, err, want)
		}
	}
}

func TestOperationIDSpellings(t *testing.T) {
	const want = "123e4567-e89b-12d3-a456-426614174000"
	for _, text := range []string{want, strings.ToUpper(want), "{" + want + "}", "urn:uuid:" + want, strings.ReplaceAll(want, "-", ""), " " + want + "\n"} {
		if id, err := protocol.ParseOperationID(text); err != nil || id.String() != want {
			t.Errorf("%q gives %s, %v", text, id, err)
		}
	}
	for _, text := range []string{"", "op-1", want[1:], want + "0"} {
		if _, err := protocol.ParseOperationID(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// Checked arguments are valid JSON, and checking them again changes nothing.
func FuzzCheck(f *testing.F) {
	f.Add(`{"sessionId":"a","data":"\ud800x","keys":["up",{"b":1,"a":[]}],"waitMs":-0}`)
	f.Add(`{"sessionId":"a","keys":"[ \"up\" ]","waitMs":"5"}`)
	f.Add(`{"path":"a","startLine":"2"}`)
	f.Add(`{"files":["a","{\"path\":\"b\"}"]}`)
	f.Fuzz(func(t *testing.T, raw string) {
		for _, tool := range []string{protocol.TerminalInput, protocol.FileRead} {
			_, first, err := check(tool, raw)
			if err != nil {
				continue
			}
			if a, b := payload(t, tool, raw), payload(t, tool, string(first.JSON())); a != b {
				t.Fatalf("%s became %s", a, b)
			}
		}
	})
}
