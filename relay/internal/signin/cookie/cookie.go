// Package cookie sets the relay's cookies, all with the same protections.
package cookie

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Jar names and protects the cookies of one origin.
type Jar struct {
	prefix string
	secure bool
}

// For returns the jar of an origin. Over https, cookies are Secure and have the
// __Host- prefix, so no other host can plant one. On loopback http, where not
// every browser accepts that, the name carries the port, since ports share
// their cookies.
func For(origin string) Jar {
	if u, err := url.Parse(origin); err == nil && u.Scheme == "http" {
		return Jar{prefix: "holdfast-" + u.Port() + "-"}
	}
	return Jar{prefix: "__Host-holdfast-", secure: true}
}

// Set sets a cookie.
func (j Jar) Set(w http.ResponseWriter, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: j.prefix + name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		Secure: j.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// Clear deletes a cookie.
func (j Jar) Clear(w http.ResponseWriter, name string) { j.Set(w, name, "", -time.Second) }

// Get returns a cookie's value, or "".
func (j Jar) Get(r *http.Request, name string) string {
	c, err := r.Cookie(j.prefix + name)
	if err != nil {
		return ""
	}
	return c.Value
}

// Names returns the names that start with prefix, in the order sent: oldest first.
func (j Jar) Names(r *http.Request, prefix string) []string {
	var names []string
	for _, c := range r.Cookies() {
		if strings.HasPrefix(c.Name, j.prefix+prefix) {
			names = append(names, strings.TrimPrefix(c.Name, j.prefix))
		}
	}
	return names
}
