package oauth

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
)

func TestOrigin(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://relay.example": "https://relay.example", "HTTPS://Relay.Example:443/mcp/\r\n": "https://relay.example",
		"https://relay.example:8443/": "https://relay.example:8443", "http://[::1]:8787": "http://[::1]:8787",
		"http://localhost:80": "http://localhost", "http://127.0.0.1:8080/mcp": "http://127.0.0.1:8080",
		"": "", "relay.example": "", "http://relay.example": "", "http://localhost.evil.example": "", "ftp://relay.example": "",
		"https://relay.example/sub": "", "https://a@relay.example": "", "https://relay.example?x": "", `"https://relay.example"`: "",
	} {
		got, err := Origin(address)
		if got != want || (err == nil) != (want != "") {
			t.Errorf("Origin(%q) = %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestEnterpriseTokensStayWithEnterprise(t *testing.T) {
	t.Parallel()
	for github, want := range map[string]string{
		"": "https://api.github.com", "https://GitHub.com/": "https://api.github.com", "https://git.example": "https://git.example/api/v3",
	} {
		set, _ := Config{Owner: "me", GitHubURL: github}.parse()
		equal(t, github, set.app.APIURL, want)
	}
}

func TestCheckNamesEachFaultAndItsRemedy(t *testing.T) {
	all := cases{}
	for want, c := range map[string]struct {
		change      func(*Config)
		stopsAStart bool
	}{
		"HOLDFAST_OWNER: is not set. Set it":           {ownedBy(""), true},
		`"a, b" is not one GitHub login`:               {ownedBy("a, b"), true},
		`"0" is not one GitHub login`:                  {ownedBy("0"), true},
		"HOLDFAST_OWNER: GitHub has no such account":   {ownedBy("nobody"), true},
		"no such account. Set it to your GitHub login": {ownedBy("42"), false},
		"acme is an organization":                      {ownedBy("acme"), true},
		"HOLDFAST_URL: is not set":                     {func(c *Config) { c.URL = "" }, true},
		"/callback, and copy its client id":            {func(c *Config) { c.GitHubClientID = "" }, true},
		"Generate a client secret":                     {func(c *Config) { c.GitHubClientSecret = " " }, true},
		"GitHub refused the client id or secret":       {func(c *Config) { c.GitHubClientID = "wrong" }, false},
		"generate a new secret":                        {func(c *Config) { c.GitHubClientSecret += "x" }, false},
		"Set the app's callback URL to https://moved":  {func(c *Config) { c.URL = "https://moved.example" }, false},
		"HOLDFAST_GITHUB_URL":                          {func(c *Config) { c.GitHubURL = "git.example" }, true},
		"has a wildcard":                               {func(c *Config) { c.Redirects = []string{"https://a.example/*"} }, true},
		"is neither https nor loopback":                {func(c *Config) { c.Redirects = []string{"app://a/b"} }, true},
	} {
		all[want] = func(t *testing.T, r *relay) {
			r.github.Put(fakegithub.Account{ID: 7, Login: "acme", Organization: true})
			r.github.SetCallback(CallbackURL(r.url))
			must(t, Check(t.Context(), r.config).Err())
			c.change(&r.config)
			if got := fmt.Sprint(Check(t.Context(), r.config).Err()); !strings.Contains(got, want) || strings.Contains(got, fakegithub.ClientSecret) {
				t.Errorf("Check: %s", got)
			}
			_, err := New(t.Context(), r.config)
			equal(t, "start refused", err != nil, c.stopsAStart)
		}
	}
	all["a pinned owner"] = func(t *testing.T, r *relay) {
		r.github.Put(fakegithub.Account{ID: fakegithub.Owner.ID, Login: "renamed"})
		equal(t, "detail", Check(t.Context(), r.config)[1].Detail, "renamed (id 1001, to which relay-owner is pinned)")
	}
	all.run(t)
}
