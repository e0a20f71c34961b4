package clients

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxURLBytes bounds a redirect URI and a metadata document's URL.
const MaxURLBytes = 512

// hosted matches the callbacks of ChatGPT, claude.ai and VS Code.
var hosted = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^https://(` +
		`chatgpt\.com/connector_platform_oauth_redirect|chatgpt\.com/connector/oauth/[\w-]+|` +
		`claude\.ai/api/mcp/auth_callback|vscode\.dev/redirect)$`)
})

// loopback splits a loopback URI round its port. It works on the text, not on
// a parsed URL, so that it cannot disagree with a browser about the host.
var loopback = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(https?://(?:localhost|127\.0\.0\.1|\[::1\]))(?::\d{1,5})?([/?].*)?$`)
})

// IsLoopback reports whether uri leads to the machine that runs the browser.
func IsLoopback(uri string) bool { return loopback().MatchString(uri) }

// CheckRedirect says why uri could never be a redirect, even if listed.
func CheckRedirect(uri string) error {
	u, err := url.Parse(uri)
	switch {
	case len(uri) > MaxURLBytes:
		return errors.New("is longer than 512 bytes")
	case err != nil || u.Hostname() == "" || !plainURL(uri):
		return errors.New("is not a URL")
	case u.User != nil || strings.Contains(uri, "#"):
		return errors.New("has a user name or a fragment")
	case strings.Contains(uri, "*"):
		return errors.New("has a wildcard, but redirects match exactly")
	case !strings.HasPrefix(uri, "https://") && !IsLoopback(uri):
		return errors.New("is neither https nor loopback")
	}
	return nil
}

// plainURL reports whether uri has only characters that need no escaping, and
// that Go and browsers read alike.
func plainURL(uri string) bool {
	return !strings.ContainsFunc(uri, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\"<>`, r) })
}

// allowed reports whether the relay sends codes to uri for any client at all.
func (d *Directory) allowed(uri string) bool {
	return CheckRedirect(uri) == nil && (IsLoopback(uri) || hosted().MatchString(uri) || slices.Contains(d.cfg.Redirects, uri))
}

// sameRedirect compares exactly, except for a loopback port: programs listen
// on whichever is free.
func sameRedirect(registered, asked string) bool {
	a, b := loopback().FindStringSubmatch(registered), loopback().FindStringSubmatch(asked)
	if a == nil || b == nil {
		return registered == asked
	}
	// An empty path and "/" are one address.
	return a[1] == b[1] && strings.TrimPrefix(a[2], "/") == strings.TrimPrefix(b[2], "/")
}
