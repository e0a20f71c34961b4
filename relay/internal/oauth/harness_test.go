package oauth

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/relay/internal/signin"
)

const (
	// The example of RFC 7636, appendix B.
	verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"

	claudeRedirect = "https://claude.ai/api/mcp/auth_callback"
	clientState    = "st ate&=é"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// disk is a database that can fill up. Like the relay's, it may run an update twice.
type disk struct {
	*bbolt.DB
	full   atomic.Bool
	writes atomic.Int64
}

func (d *disk) Update(fn func(*bbolt.Tx) error) error {
	d.writes.Add(1)
	full := errors.New("no space left on device")
	if err := d.DB.Update(func(tx *bbolt.Tx) error { return errors.Join(fn(tx), full) }); d.full.Load() {
		return err
	}
	return d.DB.Update(fn)
}

// relay is an OAuth server on a loopback socket, with a fake GitHub, a clock
// that can be advanced, and client metadata documents that never leave memory.
type relay struct {
	*Server
	t      testing.TB
	url    string
	web    *httptest.Server
	github *fakegithub.Server
	db     *disk
	config Config
	mcp    http.Handler
	mux    atomic.Pointer[http.ServeMux]
	ahead  atomic.Int64

	mu        sync.Mutex
	log       bytes.Buffer
	events    []string
	documents map[string]string
	fetches   int
}

func startRelay(t testing.TB) *relay {
	t.Helper()
	return startRelayOn(t, func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.Config.ErrorLog = slog.NewLogLogger(slog.NewTextHandler(t.Output(), nil), slog.LevelInfo)
		server.StartTLS()
		return server
	})
}

func startRelayOn(t testing.TB, listen func(http.Handler) *httptest.Server) *relay {
	t.Helper()
	db, err := bbolt.Open(filepath.Join(t.TempDir(), "relay.db"), 0o600, &bbolt.Options{NoSync: true})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	r := &relay{t: t, github: fakegithub.Start(t), db: &disk{DB: db}, documents: map[string]string{}}
	r.mcp = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		writeJSON(w, http.StatusOK, CallerOf(auth.TokenInfoFromContext(req.Context())))
	})
	r.web = listen(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.mux.Load().ServeHTTP(w, req) }))
	t.Cleanup(r.web.Close)
	r.url = r.web.URL
	r.config = Config{
		URL: r.url, Owner: fakegithub.Owner.Login, GitHubURL: r.github.URL, GitHubAPIURL: r.github.APIURL,
		GitHubClientID: fakegithub.ClientID, GitHubClientSecret: fakegithub.ClientSecret,
		DB: r.db, Log: slog.New(slog.NewTextHandler(r, nil)), MetadataTransport: r,
		Now:      func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) },
		OnGrant:  func(g Grant) { r.locked(func() { r.events = append(r.events, "grant "+g.ClientName) }) },
		OnRevoke: func(g Grant) { r.locked(func() { r.events = append(r.events, "revoke "+g.ClientName) }) },
	}
	r.restart()
	return r
}

// restart replaces the server, keeping its address and database.
func (r *relay) restart(options ...func(*Config)) {
	r.t.Helper()
	for _, change := range options {
		change(&r.config)
	}
	server, err := New(r.t.Context(), r.config)
	must(r.t, err)
	r.Server = server
	mux := http.NewServeMux()
	r.Mount(mux)
	mux.Handle("/mcp", r.RequireToken(r.mcp))
	mux.Handle("/", r.Owner().Require(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		writeJSON(w, http.StatusOK, map[string]string{"path": req.URL.RequestURI(), "csrf": signin.CSRFToken(req)})
	})))
	r.mux.Store(mux)
}

func (r *relay) advance(d time.Duration) { r.ahead.Add(int64(d)) }

func (r *relay) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

func (r *relay) Write(line []byte) (n int, err error) {
	r.locked(func() { n, err = r.log.Write(line) })
	return n, err
}

func (r *relay) logged() (text string) {
	r.locked(func() { text = r.log.String() })
	return text
}

func (r *relay) announced() (text string) {
	r.locked(func() { text = strings.Join(r.events, "; ") })
	return text
}

func (r *relay) publish(id, document string) { r.locked(func() { r.documents[id] = document }) }

func (r *relay) fetched() (n int) {
	r.locked(func() { n = r.fetches })
	return n
}

func (r *relay) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	r.locked(func() {
		r.fetches++
		if document := r.documents[req.URL.String()]; document == "" {
			w.WriteHeader(http.StatusNotFound)
		} else {
			w.Body.WriteString(document)
		}
	})
	return w.Result(), nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// reply is a response, read to its end.
type reply struct {
	t       testing.TB
	status  int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

func (p reply) is(status int, texts ...string) reply {
	p.t.Helper()
	_, shown, isPage := strings.Cut(p.body, "<main>")
	if !isPage {
		shown = p.body
	}
	if p.status != status {
		p.t.Fatalf("status %d, want %d: %s", p.status, status, shown)
	}
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.t.Fatalf("no %q in: %s", text, shown)
		}
	}
	return p
}

func (p reply) refused(code string) {
	p.t.Helper()
	p.is(http.StatusBadRequest, fmt.Sprintf(`"error":%q`, code))
}

// field returns a JSON member: a string's text, or anything else as JSON.
func (p reply) field(name string) string {
	p.t.Helper()
	var members map[string]json.RawMessage
	must(p.t, json.Unmarshal([]byte(p.body), &members))
	var text string
	if json.Unmarshal(members[name], &text) != nil {
		return string(members[name])
	}
	return text
}

func (p reply) location() string {
	p.t.Helper()
	if p.status/100 != 3 {
		p.is(http.StatusSeeOther)
	}
	return p.header.Get("Location")
}

// answer returns the query that a redirect carries.
func (p reply) answer() url.Values {
	p.t.Helper()
	u, err := url.Parse(p.location())
	must(p.t, err)
	return u.Query()
}

// agent is a browser, or a client's own HTTP stack. It follows no redirects.
type agent struct {
	relay *relay
	http  *http.Client
}

func (r *relay) agent() *agent {
	jar, err := cookiejar.New(nil)
	must(r.t, err)
	return &agent{r, &http.Client{
		Transport: r.web.Client().Transport, Jar: jar,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// clone returns an agent that has a copy of the cookies.
func (a *agent) clone() *agent {
	u, err := url.Parse(a.relay.url)
	must(a.relay.t, err)
	twin := a.relay.agent()
	twin.http.Jar.SetCookies(u, a.http.Jar.Cookies(u))
	return twin
}

// do sends a request. Headers are name, value pairs.
func (a *agent) do(method, address, body string, headers ...string) reply {
	t := a.relay.t
	t.Helper()
	if strings.HasPrefix(address, "/") {
		address = a.relay.url + address
	}
	if !strings.HasPrefix(address, a.relay.url+"/") && !strings.HasPrefix(address, a.relay.github.URL+"/") {
		t.Fatalf("%s is not one of this test's servers", address)
	}
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Add(headers[0], headers[1])
	}
	resp, err := a.http.Do(req)
	must(t, err)
	defer func() { must(t, resp.Body.Close()) }()
	data, err := io.ReadAll(resp.Body)
	must(t, err)
	return reply{t, resp.StatusCode, resp.Header, resp.Cookies(), string(data)}
}

func (a *agent) get(address string, headers ...string) reply {
	a.relay.t.Helper()
	return a.do(http.MethodGet, address, "", headers...)
}

func (a *agent) post(address string, form url.Values, headers ...string) reply {
	a.relay.t.Helper()
	return a.do(http.MethodPost, address, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

// with returns values changed by name, value pairs. An empty value removes the name.
func with(values url.Values, changes ...string) url.Values {
	values = maps.Clone(values)
	for ; len(changes) > 0; changes = changes[2:] {
		values.Set(changes[0], changes[1])
		if changes[1] == "" {
			values.Del(changes[0])
		}
	}
	return values
}

// client is an OAuth client. Its methods take changes to an honest request.
type client struct {
	*relay
	id, redirect string
}

func (r *relay) postRegistration(body string) reply {
	r.t.Helper()
	return r.agent().do(http.MethodPost, "/register", body, "Content-Type", "application/json")
}

func (r *relay) newClient(name, redirect string) client {
	r.t.Helper()
	body, err := json.Marshal(map[string]any{"client_name": name, "redirect_uris": []string{redirect}})
	must(r.t, err)
	return client{r, r.postRegistration(string(body)).is(http.StatusCreated).field("client_id"), redirect}
}

func (r *relay) claude() client { return r.newClient("Claude", claudeRedirect) }

func (c client) authorizeURL(changes ...string) string {
	return c.url + "/authorize?" + with(url.Values{
		"response_type": {"code"}, "client_id": {c.id}, "redirect_uri": {c.redirect}, "state": {clientState}, "scope": {Scope},
		"code_challenge": {challenge}, "code_challenge_method": {"S256"}, "resource": {c.url + "/mcp"},
	}, changes...).Encode()
}

// consentForm opens the consent page, and returns its form with Allow pressed.
func (c client) consentForm(browser *agent, changes ...string) url.Values {
	c.t.Helper()
	return with(fakegithub.HiddenFields(browser.get(c.authorizeURL(changes...)).is(http.StatusOK).body), "decision", "allow")
}

// callbackURL goes as far as GitHub's redirect back to the relay.
func (c client) callbackURL(browser *agent, changes ...string) string {
	c.t.Helper()
	return browser.get(browser.post("/authorize", c.consentForm(browser, changes...)).location()).location()
}

func (c client) authorize(changes ...string) reply {
	c.t.Helper()
	browser := c.agent()
	return browser.get(c.callbackURL(browser, changes...))
}

func (c client) code(changes ...string) string {
	c.t.Helper()
	return c.authorize(changes...).answer().Get("code")
}

func (c client) redeem(code string, changes ...string) reply {
	c.t.Helper()
	return c.agent().post("/token", with(url.Values{
		"grant_type": {"authorization_code"}, "client_id": {c.id}, "redirect_uri": {c.redirect},
		"code": {code}, "code_verifier": {verifier}, "resource": {c.url + "/mcp"},
	}, changes...))
}

func (c client) renew(token string, changes ...string) reply {
	c.t.Helper()
	return c.agent().post("/token", with(url.Values{
		"grant_type": {"refresh_token"}, "client_id": {c.id}, "refresh_token": {token}, "resource": {c.url + "/mcp"},
	}, changes...))
}

func (p reply) tokens() (access, refresh string) {
	p.t.Helper()
	p.is(http.StatusOK)
	return p.field("access_token"), p.field("refresh_token")
}

func (c client) connect() (access, refresh string) {
	c.t.Helper()
	return c.redeem(c.code()).tokens()
}

func (r *relay) call(access string) reply {
	r.t.Helper()
	return r.agent().do(http.MethodPost, "/mcp", "", "Authorization", "Bearer "+access)
}

// visit opens an owner page in a signed-out browser, and returns the callback's reply.
func (a *agent) visit(path string) reply {
	a.relay.t.Helper()
	return a.get(a.get(a.get(path).location()).location())
}

func (r *relay) ownerBrowser() *agent {
	r.t.Helper()
	browser := r.agent()
	browser.get(browser.visit("/").location()).is(http.StatusOK)
	return browser
}
