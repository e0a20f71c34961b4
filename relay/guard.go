package relay

import (
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/protocol/link"
)

const (
	mcpPath    = "/mcp"
	healthPath = "/health"
)

// connectorOrigins may call a public relay's /mcp, because claude.ai's connector
// is reported to name its site in Origin. They still need a token, and get no CORS.
var connectorOrigins = []string{"https://claude.ai", "https://claude.com", "https://chatgpt.com"}

// guard refuses requests that were not meant for this relay: another Host (DNS
// rebinding), another site's script, and, for a relay that trusts loopback to
// keep strangers away, anything that came through a proxy.
type guard struct {
	origin   *url.URL
	hosts    []string
	noProxy  bool
	refusals refusalLog
	admitted http.Handler
}

func newGuard(origin *url.URL, noProxy bool, log *slog.Logger, admitted http.Handler) *guard {
	g := &guard{origin: origin, noProxy: noProxy, refusals: refusalLog{log: log, byStatus: map[int]*refusalLimit{}}, admitted: admitted}
	names := []string{origin.Hostname()}
	if isLoopback(origin.Hostname()) {
		names = append(names, "localhost", "127.0.0.1", "::1")
	}
	port := origin.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[origin.Scheme]
	}
	for _, name := range names {
		withPort := net.JoinHostPort(name, port)
		g.hosts = append(g.hosts, withPort)
		if origin.Port() == "" {
			g.hosts = append(g.hosts, strings.TrimSuffix(withPort, ":"+port))
		}
	}
	return g
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, reason string) {
		http.Error(w, reason, status)
		g.refusals.record(r, status, reason)
	}
	switch {
	case g.noProxy && forwarded(r.Header):
		refuse(http.StatusForbidden, "This relay serves its own machine only, and the request came through a proxy. "+
			"To use a tunnel, start it with `holdfast up --url PUBLIC`.")
	case r.URL.Path == healthPath && !g.noProxy:
		// Platforms probe it by private address.
		g.admitted.ServeHTTP(w, r)
	case !slices.Contains(g.hosts, strings.ToLower(r.Host)):
		refuse(http.StatusForbidden, "This relay answers as "+g.origin.String()+" only. A proxy in front of it must pass the Host header on unchanged.")
	case (isMCP(r) || r.URL.Path == link.Path) && !g.allowsOrigin(r):
		// The owner's pages have CSRF tokens, and the OAuth routes answer CORS themselves.
		refuse(http.StatusForbidden, "Scripts of other sites may not call this relay.")
	case isMCP(r):
		g.refusals.serve(g.admitted, w, r)
	case missesMCP(r):
		refuse(http.StatusNotFound, "This is not the MCP endpoint. Give the client this URL: "+g.origin.String()+mcpPath)
	default:
		g.admitted.ServeHTTP(w, r)
	}
}

func isMCP(r *http.Request) bool { return r.URL.Path == mcpPath || r.URL.Path == mcpPath+"/" }

// missesMCP reports whether a request comes from a client that was given the
// relay's bare address, or the path of the older SSE transport.
func missesMCP(r *http.Request) bool {
	path := strings.TrimSuffix(r.URL.Path, "/")
	fromClient := r.Method == http.MethodPost || strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	return path == "" && fromClient || path == "/sse" || path == mcpPath+"/sse" || path == mcpPath+mcpPath
}

func (g *guard) allowsOrigin(r *http.Request) bool {
	for _, origin := range r.Header.Values("Origin") {
		if !g.noProxy && isMCP(r) && slices.Contains(connectorOrigins, origin) {
			continue
		}
		host, sameScheme := strings.CutPrefix(strings.ToLower(origin), g.origin.Scheme+"://")
		if !sameScheme || !slices.Contains(g.hosts, host) {
			return false
		}
	}
	return true
}

func forwarded(header http.Header) bool {
	for name := range header {
		name = strings.ToLower(name)
		for _, mark := range []string{"forwarded", "x-forwarded-", "x-real-ip", "x-original-", "via", "true-client-ip", "cf-", "fly-", "tailscale-"} {
			if strings.HasPrefix(name, mark) {
				return true
			}
		}
	}
	return false
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
