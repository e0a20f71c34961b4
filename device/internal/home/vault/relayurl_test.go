package vault

import (
	"strings"
	"testing"
)

func TestNormalizeRelayURL(t *testing.T) {
	for want, inputs := range map[string][]string{
		"https://r.example": {
			"https://r.example", "r.example", "r.example/mcp", "https://r.example/", "https://r.example/mcp/",
			"HTTPS://R.Example/MCP", ` "https://r.example" `, "“r.example”", "<https://r.example>\r\n",
			"\ufeffhttps://r.example\u00a0", "https://r.example:443", "https://r.example/#devices",
		},
		"https://r.example:8443": {"r.example:8443/mcp"},
		"http://localhost:8787":  {"localhost:8787", "http://LOCALHOST:8787/mcp"},
		"http://127.0.0.1:8787":  {"127.0.0.1:8787"},
		"http://[::1]:8787":      {"[::1]:8787/"},
		"https://localhost":      {"https://localhost"},
	} {
		for _, input := range inputs {
			if got, err := NormalizeRelayURL(input); got != want {
				t.Errorf("%q gave %q, %v; want %q", input, got, err, want)
			}
		}
	}
	for want, inputs := range map[string][]string{
		"needs https":           {"http://r.example", "http://localhost.example", "wss://r.example"},
		"user name or password": {"https://me:hunter2@r.example", "me:hunter2@r.example"},
		"use https://r.example": {"r.example/start.ps1", "r.example/?a=b"},
		"not a relay's URL":     {"", "https://", "r example", "https:/r.example", "r.example:99999", "r.example:x", "/mcp"},
	} {
		for _, input := range inputs {
			if _, err := NormalizeRelayURL(input); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q gave %v; want %q", input, err, want)
			}
		}
	}
}

func FuzzNormalizeRelayURL(f *testing.F) {
	f.Add("HTTPS://r.example:443/mcp/")
	f.Add("[::1]:80")
	f.Fuzz(func(t *testing.T, typed string) {
		once, err := NormalizeRelayURL(typed)
		if err != nil {
			return
		}
		if twice, err := NormalizeRelayURL(once); twice != once {
			t.Errorf("%q gave %q, then %q, %v", typed, once, twice, err)
		}
	})
}
