package clients

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

var lookAlikes = []string{
	"https://chatgpt.com.evil.example/connector_platform_oauth_redirect",
	"https://chatgpt.com@evil.example/connector_platform_oauth_redirect",
	"https://evil.example/https://chatgpt.com/connector_platform_oauth_redirect",
	"https://evil.chatgpt.com/connector_platform_oauth_redirect",
	"https://chatgptxcom/connector_platform_oauth_redirect",
	"https://chatgpt.com:8443/connector_platform_oauth_redirect",
	"http://chatgpt.com/connector_platform_oauth_redirect",
	"https://chatgpt.com/connector_platform_oauth_redirect?next=https://evil.example",
	"https://chatgpt.com/connector/oauth/", "https://chatgpt.com/connector/oauth/../../share",
	"https://chatgpt.com/connector/oauth/%2e%2e", "https://chatgpt.com/connector/oauth/a/b",
	"https://cl\u0430ude.ai/api/mcp/auth_callback", "https://claude.ai./api/mcp/auth_callback",
	"https://claude.ai/api/mcp/auth_callback\n", "https://claude.ai/api/mcp/auth_callback#x",
	"http://localhost.evil.example/", "http://127.0.0.1.evil.example/", "http://localhost@evil.example/",
	"http://localhost:80@evil.example/", `http://localhost\@evil.example/`, `http://evil.example\@localhost/`,
	"http://localhost/#x", "http://localhost/\r\nSet-Cookie:a=b", "http://0.0.0.0/", "http://192.168.1.2/", "http://localhost:x/",
	"//localhost/", "/callback", "javascript://localhost/%0aalert(1)", "data:text/html,x", "cursor://app/callback",
	"http://localhost/" + strings.Repeat("x", MaxURLBytes),
}

func newDirectory(host *fakeHost) *Directory {
	return New(Config{Key: seal.NewKey(), Transport: host, Now: func() time.Time { return host.now }})
}

func TestLookAlikeRedirectsAreRefused(t *testing.T) {
	host := &fakeHost{}
	d := newDirectory(host)
	for _, uri := range lookAlikes {
		if _, err := d.Register("ChatGPT", []string{uri}); !errors.Is(err, ErrUnlisted) {
			t.Errorf("Register(%q): %v", uri, err)
		}
		if _, _, err := d.Find(t.Context(), documentID, uri); !errors.Is(err, ErrUnlisted) {
			t.Errorf("Find(%q): %v", uri, err)
		}
	}
	if host.requests != 0 {
		t.Errorf("%d documents were fetched", host.requests)
	}
}

func TestOnlyALoopbackPortMayDiffer(t *testing.T) {
	d := newDirectory(&fakeHost{})
	c, err := d.Register("CLI", []string{"http://localhost:1/cb?a=b", "http://[::1]/"})
	if err != nil {
		t.Fatal(err)
	}
	for uri, want := range map[string]bool{
		"http://localhost:2/cb?a=b": true, "http://localhost/cb?a=b": true, "http://[::1]:5/": true, "http://[::1]:5": true,
		"http://localhost:1/cb": false, "http://localhost:1/cb/?a=b": false, "http://localhost:1/CB?a=b": false,
		"https://localhost:1/cb?a=b": false, "http://127.0.0.1:1/cb?a=b": false, "http://[::1]//": false, "": false,
	} {
		if _, got, err := d.Find(t.Context(), c.ID, uri); (err == nil) != want || want && got != uri {
			t.Errorf("Find(%q) = %q, %v", uri, got, err)
		}
	}
	if _, _, err := newDirectory(&fakeHost{}).Find(t.Context(), c.ID, "http://[::1]/"); !errors.Is(err, ErrUnknown) {
		t.Errorf("another relay: %v", err)
	}
}

func FuzzAllowed(f *testing.F) {
	for _, seed := range append([]string{"http://localhost:1/a?b", "https://vscode.dev/redirect"}, lookAlikes...) {
		f.Add(seed)
	}
	d := newDirectory(&fakeHost{})
	hosts := []string{"localhost", "127.0.0.1", "::1", "chatgpt.com", "claude.ai", "vscode.dev"}
	f.Fuzz(func(t *testing.T, uri string) {
		if u, err := url.Parse(uri); d.allowed(uri) && (err != nil || !slices.Contains(hosts, u.Hostname()) || u.Fragment != "") {
			t.Errorf("allowed %q", uri)
		}
	})
}

func FuzzParseDocument(f *testing.F) {
	f.Add(goodDocument)
	f.Add(strings.Replace(goodDocument, "App", `\u001b\u202e\n`+strings.Repeat("é", 99), 1))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseDocument(documentID, []byte(text))
		if err != nil {
			return
		}
		hidden := strings.ContainsFunc(c.Name, func(r rune) bool { return !unicode.IsPrint(r) })
		if n := utf8.RuneCountInString(c.Name); hidden || n == 0 || n > maxNameRunes || len(c.Redirects) == 0 {
			t.Errorf("accepted %+v", c)
		}
	})
}
