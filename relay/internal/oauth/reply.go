package oauth

import (
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/holdfast/holdfast/relay/internal/page"
)

// maxRequestBytes bounds every body, and the query of /authorize.
const maxRequestBytes = 16 << 10

// refusal is an OAuth error response.
type refusal struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func refuse(code, description string) *refusal {
	// RFC 6749 allows only these characters.
	description = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			return '?'
		}
		return r
	}, description)
	return &refusal{http.StatusBadRequest, code, description}
}

func (r *refusal) withStatus(status int) *refusal {
	r.status = status
	return r
}

func (r *refusal) write(w http.ResponseWriter) { writeJSON(w, r.status, r) }

func unsaved() *refusal {
	return refuse("temporarily_unavailable", "The relay cannot write to its database. Its disk may be full.").
		withStatus(http.StatusServiceUnavailable)
}

// unreadable refuses a body that could not be read or parsed.
func unreadable(err error, code, description string) *refusal {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(code, "The request is larger than 16 KiB.").withStatus(http.StatusRequestEntityTooLarge)
	}
	return refuse(code, description)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	page.Secure(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// readForm returns the parameters in the body of a client's request.
func readForm(r *http.Request) (url.Values, *refusal) {
	const wanted = "application/x-www-form-urlencoded"
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err := r.ParseForm(); err != nil || kind != wanted {
		return nil, unreadable(err, "invalid_request", "The body must be "+wanted+".")
	}
	form := r.PostForm
	if name := repeated(form); name != "" {
		return nil, refuse("invalid_request", name+" is given more than once.")
	}
	// Some libraries send a public client's id as a user name with no password.
	if user, _, ok := r.BasicAuth(); ok && form.Get("client_id") == "" {
		id, _ := url.QueryUnescape(user)
		form.Set("client_id", id)
	}
	return form, nil
}

// repeated returns the name of a parameter that was sent more than once although
// only one is allowed.
func repeated(values url.Values) string {
	for _, name := range []string{
		"client_id", "redirect_uri", "response_type", "scope", "state", "code_challenge", "code_challenge_method",
		"grant_type", "code", "code_verifier", "refresh_token", "token",
	} {
		if len(values[name]) > 1 {
			return name
		}
	}
	return ""
}
