package oauth

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// The shapes here follow what each client is reported to send. None was
// captured from the client itself.

const (
	chatGPTID       = "https://chatgpt.com/oauth/client.json"
	chatGPTRedirect = "https://chatgpt.com/connector_platform_oauth_redirect"
	chatGPTKeys     = `"token_endpoint_auth_method":"private_key_jwt","token_endpoint_auth_signing_alg":"RS256","jwks_uri":"https://chatgpt.com/oauth/jwks.json"`
	publicClient    = `"token_endpoint_auth_method":"none"`
	usualGrants     = `"grant_types":["authorization_code","refresh_token"],"response_types":["code"]`
	cliRedirects    = `"redirect_uris":["http://localhost/callback","http://127.0.0.1/callback"]`
	vsCodeGrants    = `"grant_types":["authorization_code","refresh_token","urn:ietf:params:oauth:grant-type:device_code"],"application_type":"native"`
)

// lifeCycle connects, calls, refreshes, restarts and revokes.
func (c client) lifeCycle(name string) {
	c.t.Helper()
	got := c.authorize("scope", "shell offline_access")
	if !strings.HasPrefix(got.location(), c.redirect+"?code=") {
		c.t.Fatalf("sent to %s", got.location())
	}
	got = c.redeem(got.answer().Get("code"))
	access, refresh := got.tokens()
	equal(c.t, "scope", got.field("scope"), "shell offline_access")
	equal(c.t, "type", got.field("token_type"), "Bearer")
	equal(c.t, "expires_in", got.field("expires_in"), "1800")
	equal(c.t, "caller", c.call(access).is(http.StatusOK).field("ClientName"), name)

	c.restart()
	fetches := c.fetched()
	access, refresh = c.renew(refresh).tokens()
	equal(c.t, "fetches during a refresh", c.fetched(), fetches)
	c.call(access).is(http.StatusOK)
	c.agent().post("/revoke", url.Values{"token": {refresh}, "client_id": {c.id}}).is(http.StatusOK)
	c.call(access).is(http.StatusUnauthorized)
	c.renew(refresh).refused("invalid_grant")
}

func TestMetadataDocumentsOfKnownClients(t *testing.T) {
	all := cases{}
	for _, c := range []struct {
		name, id, redirect, rest string
		builtIn                  bool
	}{
		{"ChatGPT", chatGPTID, chatGPTRedirect, `"redirect_uris":["` + chatGPTRedirect + `"],` + chatGPTKeys +
			`,"token_endpoint_auth_methods_supported":["none","private_key_jwt"],` + usualGrants, true},
		{"ChatGPT without a method list", "https://chatgpt.com/oauth/aB3_x-9/client.json", "https://chatgpt.com/connector/oauth/aB3_x-9",
			`"redirect_uris":["https://chatgpt.com/connector/oauth/aB3_x-9"],` + chatGPTKeys, false},
		{"Claude", "https://claude.ai/oauth/mcp-oauth-client-metadata", claudeRedirect, `"redirect_uris":["` + claudeRedirect + `"],` +
			`"grant_types":["authorization_code","refresh_token","urn:ietf:params:oauth:grant-type:jwt-bearer"],` + publicClient, true},
		{"Claude Code", "https://claude.ai/oauth/claude-code-client-metadata", "http://localhost:54212/callback", cliRedirects + "," + publicClient, true},
		{"Codex", "https://chatgpt.com/oauth/codex/client.json", "http://127.0.0.1:61001/callback", cliRedirects + "," + publicClient, true},
		{"Visual Studio Code", "https://vscode.dev/oauth/client-metadata.json", "http://127.0.0.1:50123/",
			`"redirect_uris":["http://127.0.0.1:33418/","https://vscode.dev/redirect"],` + vsCodeGrants + "," + publicClient, true},
	} {
		all[c.name] = func(_ *testing.T, r *relay) {
			r.publish(c.id, fmt.Sprintf(`{"client_id":%q,"client_name":"%s (fetched)",%s}`, c.id, c.name, c.rest))
			known := client{r, c.id, c.redirect}
			r.agent().get(known.authorizeURL()).is(http.StatusOK, "published by "+hostOf(c.id))
			known.lifeCycle(c.name + " (fetched)")
		}
		if c.builtIn {
			// ChatGPT's document has been known to answer 404 for half an hour.
			all[c.name+" while its document is missing"] = func(_ *testing.T, r *relay) { client{r, c.id, c.redirect}.lifeCycle(c.name) }
		}
	}
	all.run(t)
}

func TestRegistrationsOfKnownClients(t *testing.T) {
	all := cases{}
	for _, c := range []struct{ name, redirect, rest string }{
		{"ChatGPT", chatGPTRedirect, `"redirect_uris":["` + chatGPTRedirect + `"],"token_endpoint_auth_method":"client_secret_basic",` + usualGrants},
		{"Claude", claudeRedirect, `"redirect_uris":["` + claudeRedirect + `"],"token_endpoint_auth_method":"client_secret_post","scope":"claudeai",` + usualGrants},
		{"Claude Code (holdfast)", "http://localhost:60111/callback", `"redirect_uris":["http://localhost:54212/callback"],` + publicClient + "," + usualGrants},
		{"Codex", "http://127.0.0.1:61001/callback", `"redirect_uris":["http://127.0.0.1:61001/callback"],"scope":null,` + publicClient},
		{"Visual Studio Code", "https://vscode.dev/redirect", `"client_uri":"https://code.visualstudio.com","redirect_uris":` +
			`["https://insiders.vscode.dev/redirect","https://vscode.dev/redirect","http://127.0.0.1/","http://127.0.0.1:33418/"],` + vsCodeGrants},
	} {
		all[c.name] = func(t *testing.T, r *relay) {
			got := r.postRegistration(fmt.Sprintf(`{"client_name":%q,%s}`, c.name, c.rest)).is(http.StatusCreated)
			equal(t, "method", got.field("token_endpoint_auth_method"), "none")
			equal(t, "secret", got.field("client_secret"), "")
			equal(t, "unlisted redirect kept", strings.Contains(got.body, "insiders"), false)
			equal(t, "id fits in 255 bytes", len(got.field("client_id")) < 256, true)
			r.restart()
			client{r, got.field("client_id"), c.redirect}.lifeCycle(c.name)
		}
	}
	all.run(t)
}

func TestClientHabits(t *testing.T) {
	cases{
		"parallel refreshes all get one token": func(t *testing.T, r *relay) {
			c := r.claude()
			_, first := c.connect()
			replies := make(chan reply, 20)
			for range cap(replies) {
				go func() { replies <- c.renew(first) }()
			}
			_, second := (<-replies).tokens()
			for range cap(replies) - 1 {
				access, got := (<-replies).tokens()
				equal(t, "refresh token", got, second)
				r.call(access).is(http.StatusOK)
			}
			_, third := c.renew(second).tokens()
			r.restart()
			r.advance(76 * time.Second) // the longest burst reported
			_, got := c.renew(first).tokens()
			equal(t, "straggler's token", got, third)
		},
		"the id as a Basic user name": func(_ *testing.T, r *relay) {
			c := client{r, chatGPTID, chatGPTRedirect}
			form := url.Values{"grant_type": {"authorization_code"}, "code": {c.code()}, "code_verifier": {verifier}}
			r.agent().post("/token", form, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(c.id)+":"))).is(http.StatusOK)
		},
		"no redirect, state or scope, or a scope of its own": func(t *testing.T, r *relay) {
			got := r.claude().authorize("redirect_uri", "", "state", "", "scope", "")
			equal(t, "redirect", strings.HasPrefix(got.location(), claudeRedirect+"?code="), true)
			equal(t, "state", got.answer().Has("state"), false)
			c := r.claude()
			equal(t, "scope", c.redeem(c.code("scope", "openid claudeai")).field("scope"), Scope)
		},
		"a listed redirect, which keeps its query": func(t *testing.T, r *relay) {
			const own = "https://agent.example/done?team=a%20b"
			r.postRegistration(`{"client_name":"ChatGPT","redirect_uris":["` + own + `"]}`).refused("invalid_redirect_uri")
			equal(t, "logged", strings.Contains(r.logged(), "HOLDFAST_REDIRECTS"), true)
			r.restart(func(c *Config) { c.Redirects = []string{"https://other.example/cb, " + own} })
			c := r.newClient("Agent", own)
			equal(t, "redirect", strings.HasPrefix(c.authorize().location(), own+"&code="), true)
			r.restart(func(c *Config) { c.Redirects = nil })
			r.agent().get(c.authorizeURL()).is(http.StatusBadRequest, "HOLDFAST_REDIRECTS")
			r.agent().get(c.authorizeURL("redirect_uri", "")).is(http.StatusBadRequest, "HOLDFAST_REDIRECTS")
		},
		"running in a browser": func(t *testing.T, r *relay) {
			for _, path := range []string{"/token", "/register", "/revoke", "/.well-known/oauth-authorization-server", resourceMetadataPath + "/mcp"} {
				equal(t, path, r.agent().do(http.MethodOptions, path, "").is(http.StatusNoContent).header.Get("Access-Control-Allow-Origin"), "*")
			}
			equal(t, "error readable", r.claude().renew("x").header.Get("Access-Control-Allow-Origin"), "*")
			for _, path := range []string{"/authorize", "/callback", "/signout", "/"} {
				equal(t, path, r.agent().get(path).header.Get("Access-Control-Allow-Origin"), "")
			}
		},
		"the wrong encoding": func(_ *testing.T, r *relay) {
			r.agent().do(http.MethodPost, "/token", `{}`, "Content-Type", "application/json").is(http.StatusBadRequest, "x-www-form-urlencoded")
			r.agent().post("/token", url.Values{"code": {"a", "b"}}).refused("invalid_request")
			r.postRegistration(`{"redirect_uris":"` + claudeRedirect + `"}`).refused("invalid_client_metadata")
			r.postRegistration(`{}`).refused("invalid_redirect_uri")
		},
	}.run(t)
}
