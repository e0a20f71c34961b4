package oauth

import (
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/holdfast/holdfast/relay/internal/oauth/clients"
	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

const (
	consentCookie = "consent"
	consentLife   = 15 * time.Minute
	maxStateBytes = 2048
)

//go:embed consent.html
var consentHTML string

var consentPage = page.New[consentView](consentHTML)

type consentView struct {
	Name, Publisher, Redirect, Host string
	Loopback, Passkey               bool
	Request, CSRF                   string
}

// request is a checked authorization request. The browser carries it, sealed,
// from the consent page to the callback; the short names keep it within a cookie.
type request struct {
	Client    string `json:"c"` // the digest of its id
	Name      string `json:"n"`
	Redirect  string `json:"r"`
	State     string `json:"s,omitempty"`
	Challenge string `json:"p"`
	Offline   bool   `json:"o,omitempty"`
	Expires   int64  `json:"e"` // when the consent page stops working
}

func (s *Server) askConsent(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	client, redirect, err := s.findClient(r, query)
	if err != nil {
		// The redirect URI has not been verified, so the error is shown on a page
		// instead of being sent there.
		s.logRefusal(r, err.Error())
		s.badClient(query, err).Render(w)
		return
	}
	req := request{
		Client: seal.Digest(client.ID), Name: client.Name, Redirect: redirect,
		State: query.Get("state"), Challenge: query.Get("code_challenge"),
		Offline: slices.Contains(strings.Fields(query.Get("scope")), offlineScope),
		Expires: s.cfg.Now().Add(consentLife).Unix(),
	}
	sealed := seal.Seal(s.consentKey.For("request"), req)
	if no := s.checkRequest(query, sealed); no != nil {
		s.logRefusal(r, no.Description)
		s.redirectError(w, r, req, no)
		return
	}
	browser := s.jar.Get(r, consentCookie)
	if browser == "" {
		browser = rand.Text()
	}
	s.jar.Set(w, consentCookie, browser, consentLife)
	consentPage.Render(w, page.Page{Title: "Connect " + client.Name, Site: s.cfg.Name, FormsLeave: true}, consentView{
		Name: client.Name, Publisher: hostOf(client.ID),
		Redirect: redirect, Host: hostOf(redirect), Loopback: clients.IsLoopback(redirect), Passkey: s.signIn.UsesPasskeys(),
		Request: sealed, CSRF: s.consentToken(browser, sealed),
	})
}

// consentToken ties a form to one browser, and to one client's request.
func (s *Server) consentToken(browser, sealedRequest string) string {
	return s.consentKey.For("csrf").For(browser).Sign(sealedRequest)
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

func (s *Server) findClient(r *http.Request, query url.Values) (clients.Client, string, error) {
	switch name := repeated(query); {
	case len(r.URL.RawQuery) > maxRequestBytes:
		return clients.Client{}, "", errors.New("the request is larger than 16 KiB")
	case name != "":
		return clients.Client{}, "", errors.New(name + " is given more than once")
	case query.Get("client_id") == "":
		return clients.Client{}, "", errors.New("the request has no client_id")
	}
	return s.clients.Find(r.Context(), query.Get("client_id"), query.Get("redirect_uri"))
}

func (s *Server) badClient(query url.Values, err error) page.Message {
	m := page.Message{
		Site: s.cfg.Name, Status: http.StatusBadRequest, Title: "This client cannot connect",
		Text: "No access was given: " + err.Error() + ".", Next: "Remove the connector from the client, and add it again.",
	}
	if uri := query.Get("redirect_uri"); errors.Is(err, clients.ErrUnlisted) && len(uri) <= clients.MaxURLBytes {
		m.Text, m.Detail = "It wants access sent to an address that this relay does not trust:", uri
		m.Next = "If someone sent you this link, close the page. If it is your own client and you trust its address, add that to HOLDFAST_REDIRECTS."
	}
	return m
}

func (s *Server) checkRequest(query url.Values, sealed string) *refusal {
	challenge, err := base64.RawURLEncoding.DecodeString(query.Get("code_challenge"))
	state := query.Get("state")
	switch {
	case query.Get("response_type") != "code":
		return refuse("unsupported_response_type", "response_type must be code.")
	case query.Get("code_challenge_method") != "S256" || err != nil || len(challenge) != 32 || len(query.Get("code_challenge")) != 43:
		return refuse("invalid_request", "PKCE is required: send code_challenge with code_challenge_method=S256.")
	case len(state) > maxStateBytes || len(sealed) > signin.MaxErrandBytes || !utf8.ValidString(state):
		return refuse("invalid_request", "state must be text of at most 2,048 bytes, and less beside a very long redirect_uri.")
	}
	return s.checkResources(query["resource"])
}

func (s *Server) takeConsent(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	sealed, browser := r.PostFormValue("request"), s.jar.Get(r, consentCookie)
	req, ok := seal.Open[request](s.consentKey.For("request"), sealed)
	ok = ok && s.cfg.Now().Unix() < req.Expires &&
		seal.Equal(r.PostFormValue("csrf"), s.consentToken(browser, sealed)) &&
		new(http.CrossOriginProtection).Check(r) == nil
	switch {
	case !ok:
		page.Message{
			Site: s.cfg.Name, Status: http.StatusForbidden, Title: "This request has expired",
			Text: "No access was given. The consent page works for 15 minutes, in the browser that opened it, and needs cookies.",
			Next: "Start connecting again from the client.",
		}.Render(w)
	case r.PostFormValue("decision") == "allow":
		s.signIn.Confirm(w, r, sealed)
	default:
		s.finishAuthorization(w, r, sealed, false)
	}
}

// finishAuthorization sends the browser back to the client.
func (s *Server) finishAuthorization(w http.ResponseWriter, r *http.Request, sealed string, allowed bool) {
	req, ok := seal.Open[request](s.consentKey.For("request"), sealed)
	switch {
	case !ok:
		http.Error(w, "The authorization request is damaged. Start connecting again.", http.StatusBadRequest)
	case allowed:
		s.redirect(w, r, req, url.Values{"code": {s.codes.issue(req, s.cfg.Now())}})
	default:
		s.redirectError(w, r, req, refuse("access_denied", "The request was declined."))
	}
}

func (s *Server) redirectError(w http.ResponseWriter, r *http.Request, req request, no *refusal) {
	s.redirect(w, r, req, url.Values{"error": {no.Code}, "error_description": {no.Description}})
}

func (s *Server) redirect(w http.ResponseWriter, r *http.Request, req request, answer url.Values) {
	answer.Set("iss", s.origin)
	if req.State != "" {
		answer.Set("state", req.State)
	}
	separator := "?"
	if strings.Contains(req.Redirect, "?") {
		separator = "&"
	}
	page.Secure(w)
	http.Redirect(w, r, req.Redirect+separator+answer.Encode(), http.StatusSeeOther)
}
