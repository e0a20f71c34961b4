package oauth

import (
	"bytes"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

// cases maps a claim to its proof, which gets a relay of its own.
type cases map[string]func(*testing.T, *relay)

func (cs cases) run(t *testing.T) {
	t.Helper()
	t.Parallel()
	for name, test := range cs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, startRelay(t))
		})
	}
}

// resign returns an access token with one claim changed, under the relay's own key.
func (r *relay) resign(access string, change func(*accessClaims)) string {
	r.t.Helper()
	return r.signWith(access, jwt.SigningMethodHS256, r.accessKey, change)
}

func (r *relay) signWith(access string, method jwt.SigningMethod, key []byte, change func(*accessClaims)) string {
	r.t.Helper()
	claims, err := r.openAccess(access)
	must(r.t, err)
	change(claims)
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	must(r.t, err)
	return token
}

func (p reply) challenges(status int, parts ...string) {
	p.t.Helper()
	header := p.is(status).header.Get("WWW-Authenticate")
	for _, part := range parts {
		if !strings.HasPrefix(header, "Bearer ") || !strings.Contains(header, part) {
			p.t.Errorf("no %s in the challenge %q", part, header)
		}
	}
}

// The next three tests hold the MUSTs of the MCP authorization specification
// (2026-07-28). Those on fetching metadata documents are in package clients.
func TestResourceServerMusts(t *testing.T) {
	cases{
		"publish metadata at both well-known paths": func(t *testing.T, r *relay) {
			for _, path := range []string{"/mcp", ""} {
				got := r.agent().get(resourceMetadataPath + path).is(http.StatusOK)
				equal(t, "resource", got.field("resource"), r.url+path)
				equal(t, "servers", got.field("authorization_servers"), `["`+r.url+`"]`)
				equal(t, "scopes", got.field("scopes_supported"), `["shell"]`)
			}
		},
		"name the metadata and scope in a 401": func(t *testing.T, r *relay) {
			equal(t, "challenge", r.agent().get("/mcp").is(http.StatusUnauthorized).header.Get("WWW-Authenticate"),
				`Bearer resource_metadata="`+r.url+`/.well-known/oauth-protected-resource/mcp", scope="shell"`)
		},
		"accept only its own tokens, for its own audience": func(t *testing.T, r *relay) {
			c := r.claude()
			access, refresh := c.connect()
			same := func(*accessClaims) {}
			claims, err := r.openAccess(access)
			must(t, err)
			unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
			must(t, err)
			foreign, _ := startRelay(t).claude().connect()
			for name, token := range map[string]string{
				"other audience": r.resign(access, func(c *accessClaims) { c.Audience = jwt.ClaimStrings{"https://other.example/mcp"} }),
				"no audience":    r.resign(access, func(c *accessClaims) { c.Audience = nil }),
				"other issuer":   r.resign(access, func(c *accessClaims) { c.Issuer = "https://other.example" }),
				"no expiry":      r.resign(access, func(c *accessClaims) { c.ExpiresAt = nil }),
				"no such grant":  r.resign(access, func(c *accessClaims) { c.Secret = "other" }),
				"stored id":      r.resign(access, func(c *accessClaims) { c.Secret = r.Grants()[0].ID }),
				"HS512":          r.signWith(access, jwt.SigningMethodHS512, r.accessKey, same),
				"other key":      r.signWith(access, jwt.SigningMethodHS256, r.refreshKey, same),
				"alg none":       unsigned, "other relay": foreign, "refresh token": refresh, "code": c.code(),
				"client id": c.id, "opaque credential": "0123456789abcdef", "huge": strings.Repeat("a", 1<<16),
			} {
				got := r.call(token)
				equal(t, name, got.status, http.StatusUnauthorized)
				got.challenges(http.StatusUnauthorized, `error="invalid_token"`, "resource_metadata=")
			}
			r.call(r.resign(access, same)).is(http.StatusOK)
		},
		"answer 401 once a token has expired": func(_ *testing.T, r *relay) {
			access, _ := r.claude().connect()
			r.advance(25 * time.Minute)
			r.call(access).is(http.StatusOK)
			r.advance(5 * time.Minute)
			r.call(access).is(http.StatusUnauthorized, "expired")
		},
		"answer 403 for scope": func(_ *testing.T, r *relay) {
			access, _ := r.claude().connect()
			r.call(r.resign(access, func(c *accessClaims) { c.Scope = offlineScope })).
				challenges(http.StatusForbidden, `error="insufficient_scope"`, `scope="shell"`)
		},
		"answer 400 when malformed, and take no token from the query": func(_ *testing.T, r *relay) {
			access, _ := r.claude().connect()
			a := r.agent()
			a.get("/mcp?access_token="+access).challenges(http.StatusBadRequest, "invalid_request")
			a.get("/mcp", "Authorization", "Bearer "+access+" more").is(http.StatusBadRequest)
			a.get("/mcp", "Authorization", "Bearer "+access, "Authorization", "Bearer x").is(http.StatusBadRequest)
			a.get("/mcp", "Authorization", "bearer "+access).is(http.StatusOK)
		},
		"take no handle or cookie as authentication": func(_ *testing.T, r *relay) {
			access, _ := r.claude().connect()
			r.ownerBrowser().get("/mcp", "Mcp-Session-Id", r.Grants()[0].ID).is(http.StatusUnauthorized)
			r.agent().get("/", "Authorization", "Bearer "+access, "Sec-Fetch-Mode", "cors").is(http.StatusUnauthorized)
		},
	}.run(t)
}

func TestAuthorizationServerMusts(t *testing.T) {
	cases{
		"publish metadata that offers only what exists": func(t *testing.T, r *relay) {
			got := r.agent().get("/.well-known/oauth-authorization-server").is(http.StatusOK)
			for name, want := range map[string]string{
				"issuer": r.url, "authorization_endpoint": r.url + "/authorize", "token_endpoint": r.url + "/token",
				"registration_endpoint": r.url + "/register", "revocation_endpoint": r.url + "/revoke", "jwks_uri": "",
				"code_challenge_methods_supported": `["S256"]`, "token_endpoint_auth_methods_supported": `["none"]`,
				"grant_types_supported": `["authorization_code","refresh_token"]`, "scopes_supported": `["shell","offline_access"]`,
				"client_id_metadata_document_supported": "true", "authorization_response_iss_parameter_supported": "true",
			} {
				equal(t, name, got.field(name), want)
			}
			r.agent().get("/.well-known/openid-configuration").is(http.StatusNotFound)
		},
		"serve over https": func(t *testing.T, r *relay) {
			r.config.URL = "http://relay.example"
			if _, err := New(t.Context(), r.config); err == nil || !strings.Contains(err.Error(), "neither https nor loopback") {
				t.Errorf("New: %v", err)
			}
		},
		"keep tokens out of the database, the log and caches": func(t *testing.T, r *relay) {
			c := r.claude()
			code := c.code()
			got := c.redeem(code)
			equal(t, "Cache-Control", got.header.Get("Cache-Control"), "no-store")
			access, refresh := got.tokens()
			token, _ := r.openRefresh(refresh)
			secrets := []string{code, access, refresh, token.Secret, fakegithub.ClientSecret, "gho_"}
			for _, cookie := range r.agent().visit("/").cookies {
				if cookie.Value != "" {
					secrets = append(secrets, cookie.Value)
				}
			}
			stored, err := os.ReadFile(r.db.Path())
			must(t, err)
			equal(t, "grant stored", bytes.Contains(stored, []byte(r.Grants()[0].ID)), true)
			for _, secret := range secrets {
				equal(t, "leak of "+secret, strings.Contains(string(stored)+r.logged(), secret), false)
			}
		},
		"require PKCE with S256": func(t *testing.T, r *relay) {
			c := r.claude()
			for _, changes := range [][]string{
				{"code_challenge", "", "code_challenge_method", ""}, {"code_challenge", ""}, {"code_challenge_method", ""},
				{"code_challenge_method", "plain"}, {"code_challenge", "short"}, {"code_challenge", challenge + "\n"},
			} {
				equal(t, "error", r.agent().get(c.authorizeURL(changes...)).answer().Get("error"), "invalid_request")
			}
			code := c.code()
			c.redeem(code, "code_verifier", "").refused("invalid_request")
			c.redeem(code, "code_verifier", challenge, "code_challenge_method", "plain").refused("invalid_grant")
			c.redeem(code).is(http.StatusOK)
			c.redeem(c.code("code_challenge", seal.Digest("guessable")), "code_verifier", "guessable").refused("invalid_grant")
		},
		"offer no implicit or password grant": func(t *testing.T, r *relay) {
			c := r.claude()
			equal(t, "error", r.agent().get(c.authorizeURL("response_type", "token")).answer().Get("error"), "unsupported_response_type")
			for _, kind := range []string{"password", "client_credentials", "urn:ietf:params:oauth:grant-type:jwt-bearer", ""} {
				c.redeem("x", "grant_type", kind).refused("unsupported_grant_type")
			}
		},
		"bind a code to its client and redirect, briefly": func(_ *testing.T, r *relay) {
			c := r.claude()
			code := c.code()
			r.claude().redeem(code).refused("invalid_grant")
			c.redeem(code, "redirect_uri", "http://127.0.0.1/").refused("invalid_grant")
			r.advance(codeLife + time.Second)
			c.redeem(code).refused("invalid_grant")
		},
		"accept a code once, and revoke its tokens on a replay": func(_ *testing.T, r *relay) {
			c := r.claude()
			code := c.code()
			access, refresh := c.redeem(code).tokens()
			c.redeem(code, "code_verifier", strings.Repeat("x", 43)).refused("invalid_grant")
			r.call(access).is(http.StatusOK)
			c.redeem(code).refused("invalid_grant")
			r.call(access).is(http.StatusUnauthorized)
			c.renew(refresh).refused("invalid_grant")
		},
		"match redirects exactly, and send nothing to others": func(t *testing.T, r *relay) {
			c := r.claude()
			for _, uri := range []string{
				claudeRedirect + "/", claudeRedirect + "?a=b", "https://evil.example/", "http://127.0.0.1/", "https://vscode.dev/redirect",
			} {
				got := r.agent().get(c.authorizeURL("redirect_uri", uri, "response_type", "token")).is(http.StatusBadRequest)
				equal(t, "Location", got.header.Get("Location"), "")
			}
			r.agent().get(c.authorizeURL()+"&redirect_uri=https://evil.example/").is(http.StatusBadRequest, "more than once")
			r.agent().get(c.authorizeURL("client_id", c.id+"x")).is(http.StatusBadRequest, "did not issue")
		},
		"rotate refresh tokens": func(t *testing.T, r *relay) {
			c := r.claude()
			_, first := c.connect()
			access, second := c.renew(first).tokens()
			equal(t, "rotated", first != second, true)
			r.call(access).is(http.StatusOK)
			r.advance(reuseWindow + time.Second)
			c.renew(first).refused("invalid_grant")
			r.call(access).is(http.StatusUnauthorized)
			c.renew(second).refused("invalid_grant")
		},
		"send iss and state, on errors too": func(t *testing.T, r *relay) {
			c, browser := r.claude(), r.agent()
			for want, got := range map[string]reply{
				"":                c.authorize(),
				"invalid_request": browser.get(c.authorizeURL("code_challenge", "")),
				"access_denied":   browser.post("/authorize", with(c.consentForm(browser), "decision", "deny")),
			} {
				equal(t, "error", got.answer().Get("error"), want)
				equal(t, "has a code", got.answer().Has("code"), want == "")
				equal(t, "iss", got.answer().Get("iss"), r.url)
				equal(t, "state", got.answer().Get("state"), clientState)
			}
		},
		"issue tokens for its own resource only": func(t *testing.T, r *relay) {
			c := r.claude()
			for _, resource := range []string{strings.ToUpper(r.url) + "/mcp", r.url + "/mcp/", r.url, ""} {
				access, _ := c.redeem(c.code("resource", resource), "resource", resource).tokens()
				r.call(access).is(http.StatusOK)
			}
			_, refresh := c.connect()
			for _, resource := range []string{"https://other.example/mcp", r.url + "/device", r.url + "/mcp#x"} {
				equal(t, resource, r.agent().get(c.authorizeURL("resource", resource)).answer().Get("error"), "invalid_target")
				c.redeem(c.code(), "resource", resource).refused("invalid_target")
				c.renew(refresh, "resource", resource).refused("invalid_target")
			}
		},
	}.run(t)
}

func TestConfusedDeputyMusts(t *testing.T) {
	cases{
		"ask consent before GitHub, even of a signed-in owner": func(t *testing.T, r *relay) {
			c, browser := r.claude(), r.ownerBrowser()
			browser.get(c.callbackURL(browser)).is(http.StatusSeeOther)
			for _, again := range []client{c, r.claude()} {
				got := browser.get(again.authorizeURL("prompt", "none")).is(http.StatusOK, "Allow")
				equal(t, "cookies", len(got.cookies), 1)
				equal(t, "cookie", got.cookies[0].Name, "__Host-holdfast-consent")
			}
		},
		"show the client, scopes and redirect, unframed": func(t *testing.T, r *relay) {
			got := r.agent().get(r.claude().authorizeURL()).is(http.StatusOK,
				"<bdi>Claude</bdi> a shell on your machines", "<strong>claude.ai</strong>", claudeRedirect, "No scopes", "not verified")
			equal(t, "X-Frame-Options", got.header.Get("X-Frame-Options"), "DENY")
			equal(t, "frame-ancestors", strings.Contains(got.header.Get("Content-Security-Policy"), "frame-ancestors 'none'"), true)
			r.agent().get(r.newClient("CLI", "http://localhost:9/cb").authorizeURL()).is(http.StatusOK, "Any program on this device", "localhost:9")
		},
		"refuse consent without its own CSRF token": func(t *testing.T, r *relay) {
			c, browser := r.claude(), r.agent()
			form := c.consentForm(browser)
			otherClient := r.newClient("Other", claudeRedirect).consentForm(browser)
			for name, got := range map[string]reply{
				"no token":             browser.post("/authorize", with(form, "csrf", "")),
				"other client's token": browser.post("/authorize", with(form, "csrf", otherClient.Get("csrf"))),
				"other browser's form": browser.post("/authorize", c.consentForm(r.agent())),
				"no cookie":            r.agent().post("/authorize", form),
				"other site":           browser.post("/authorize", form, "Sec-Fetch-Site", "cross-site"),
				"other origin":         browser.post("/authorize", form, "Origin", "https://evil.example"),
			} {
				equal(t, name, got.status, http.StatusForbidden)
				equal(t, name+" cookies", len(got.cookies), 0)
			}
			browser.post("/authorize", form).is(http.StatusSeeOther)
			r.advance(consentLife)
			browser.post("/authorize", form).is(http.StatusForbidden)
		},
		"protect every cookie": func(t *testing.T, r *relay) {
			c, browser := r.claude(), r.agent()
			cookies := browser.get(c.authorizeURL()).cookies
			cookies = append(cookies, browser.post("/authorize", c.consentForm(browser)).cookies...)
			cookies = append(cookies, browser.visit("/").cookies...)
			equal(t, "cookies", len(cookies), 5)
			for _, c := range cookies {
				if !strings.HasPrefix(c.Name, "__Host-") || !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Path != "/" || c.Domain != "" {
					t.Errorf("cookie %v", c)
				}
			}
		},
		"send GitHub a random state, PKCE and no scope": func(t *testing.T, r *relay) {
			r.claude().code()
			first := r.github.LastSignIn()
			r.claude().code()
			equal(t, "state repeats", first.Get("state") == r.github.LastSignIn().Get("state"), false)
			equal(t, "state length", len(first.Get("state")), 26)
			equal(t, "PKCE", first.Get("code_challenge_method"), "S256")
			equal(t, "scope", first.Get("scope"), "")
			equal(t, "callback", first.Get("redirect_uri"), CallbackURL(r.url))
		},
		"tie the state to the browser that consented": func(_ *testing.T, r *relay) {
			c, victim := r.claude(), r.agent()
			c.callbackURL(victim)
			victim.get(c.callbackURL(r.agent())).is(http.StatusBadRequest, "expired")
		},
		"accept a state once, even with its cookie and a new code": func(_ *testing.T, r *relay) {
			browser := r.agent()
			github := browser.post("/authorize", r.claude().consentForm(browser)).location()
			thief, callback := browser.clone(), browser.get(github).location()
			browser.get(callback).is(http.StatusSeeOther)
			browser.get(callback).is(http.StatusBadRequest, "expired")
			thief.get(thief.get(github).location()).is(http.StatusBadRequest, "expired")
		},
		"let a state expire": func(_ *testing.T, r *relay) {
			browser := r.agent()
			callback := r.claude().callbackURL(browser)
			r.advance(10 * time.Minute)
			browser.get(callback).is(http.StatusBadRequest, "expired")
		},
		"sign the request that the cookie holds": func(t *testing.T, r *relay) {
			browser := r.agent()
			set := browser.post("/authorize", r.claude().consentForm(browser))
			flow, _, _ := strings.Cut(set.cookies[0].Value, "~")
			set.cookies[0].Value = flow + "~" + r.newClient("Other", claudeRedirect).consentForm(r.agent()).Get("request")
			origin, err := url.Parse(r.url)
			must(t, err)
			browser.http.Jar.SetCookies(origin, set.cookies)
			browser.get(browser.get(set.location()).location()).is(http.StatusBadRequest, "expired")
		},
	}.run(t)
}
