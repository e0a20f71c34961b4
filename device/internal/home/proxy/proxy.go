// Package proxy takes a device's requests to its relay through the proxy that
// this machine needs, and says why when that fails.
//
// HTTPS_PROXY and NO_PROXY decide if they are set. A device that autostart runs
// has neither, so next comes the proxy that was kept with the pairing, and then
// Windows's own setting. A kept proxy that cannot be reached is passed over,
// since a laptop leaves its company's network.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/home/vault"
)

// keptTimeout leaves time within a handshake to try without the kept proxy.
const keptTimeout = 4 * time.Second

const withPassword = "Set HTTPS_PROXY to http://USER:PASSWORD@HOST:PORT, with any @, : or \\ in those two percent-encoded, and run `holdfast pair URL` to keep it"

// A Route is a way to a relay.
type Route struct {
	// Proxy is nil for a direct connection. It may hold a password.
	Proxy *url.URL
	// Source says where the proxy was named.
	Source string
}

// The sources of a proxy.
const (
	FromVariable = "HTTPS_PROXY"
	FromPairing  = "the pairing"
	FromSystem   = "Windows's settings"
)

// String names the proxy without its user and password.
func (r Route) String() string {
	if r.Proxy == nil {
		return "the proxy in " + r.Source
	}
	return fmt.Sprintf("the proxy %s (from %s)", r.Proxy.Host, r.Source)
}

// An Error is a proxy's failure to pass a request on.
type Error struct {
	Route          Route
	Reason, Remedy string
	unreachable    bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s %s", e.Route, e.Reason) }

// Client returns a client for requests to a relay. kept is the pairing's proxy,
// or "". The client follows no redirect, so that a credential goes nowhere else.
// used, if not nil, is told the route of each request that gets an answer.
func Client(kept string, used func(Route)) *http.Client {
	return &http.Client{
		Transport:     router{kept, used},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// ToKeep returns the proxy that this process's variables name for a relay, or "".
func ToKeep(relayURL string) string {
	target, err := url.Parse(relayURL)
	if err != nil {
		return ""
	}
	if address, _ := http.ProxyFromEnvironment(&http.Request{URL: target}); address != nil {
		return address.String()
	}
	return ""
}

type router struct {
	kept string
	used func(Route)
}

func (r router) RoundTrip(request *http.Request) (*http.Response, error) {
	if variable := cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")); variable != "" {
		address, err := http.ProxyFromEnvironment(request)
		// net/http ignores a value that it cannot parse.
		_, malformed := url.Parse("http://" + strings.TrimPrefix(variable, "http://"))
		if err != nil || address == nil && malformed != nil && !vault.IsLoopback(request.URL.Hostname()) {
			return nil, &Error{Route: Route{Source: FromVariable}, Reason: "is not a URL", Remedy: withPassword}
		}
		return r.send(request, Route{address, FromVariable})
	}
	var keptErr error
	// A request with a body cannot be sent twice. Only pairing sends one.
	if address, err := url.Parse(r.kept); err == nil && r.kept != "" && (request.Body == nil || request.Body == http.NoBody) {
		var response *http.Response
		response, keptErr = r.send(request, Route{address, FromPairing})
		if failure, ok := errors.AsType[*Error](keptErr); !ok || !failure.unreachable {
			return response, keptErr
		}
	}
	route := Route{Source: FromSystem}
	if !vault.IsLoopback(request.URL.Hostname()) {
		route.Proxy = systemProxy(request.URL)
	}
	response, err := r.send(request, route)
	if err != nil && route.Proxy == nil {
		return nil, cmp.Or(keptErr, err)
	}
	return response, err
}

type routeKey struct{}

func routeOf(ctx context.Context) Route {
	route, _ := ctx.Value(routeKey{}).(Route)
	return route
}

func (r router) send(request *http.Request, route Route) (*http.Response, error) {
	response, err := transport().RoundTrip(request.WithContext(context.WithValue(request.Context(), routeKey{}, route)))
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		// Report only the innermost error. The outer ones hold a local port number,
		// which would make every retry's error look like a new one.
		for inner, ok := op, true; ok; inner, ok = errors.AsType[*net.OpError](op.Err) {
			op = inner
		}
		return nil, &Error{route, fmt.Sprintf("cannot be reached (%v)", op.Err),
			"Join the network that has this proxy, or correct it. `holdfast pair URL` keeps the HTTPS_PROXY that it is run with", true}
	}
	if err == nil && r.used != nil {
		r.used(route)
	}
	return response, err
}

var transport = sync.OnceValue(func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.Proxy = func(request *http.Request) (*url.URL, error) { return routeOf(request.Context()).Proxy, nil }
	dial := t.DialContext
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if routeOf(ctx).Source == FromPairing {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, keptTimeout)
			defer cancel()
		}
		return dial(ctx, network, address)
	}
	t.OnProxyConnectResponse = func(ctx context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		return refusal(routeOf(ctx), response)
	}
	return t
})

// refusal turns a proxy's answer to CONNECT into an error, or nil if it accepted.
func refusal(route Route, response *http.Response) error {
	schemes := strings.ToLower(strings.Join(response.Header.Values("Proxy-Authenticate"), " "))
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return nil
	case status != http.StatusProxyAuthRequired:
		return &Error{Route: route, Reason: fmt.Sprintf("does not connect to the relay (%d %s)", status, http.StatusText(status)),
			Remedy: "Check the relay's address, and ask the proxy's administrator to allow it, with WebSockets"}
	case !strings.Contains(schemes, "basic") && (strings.Contains(schemes, "ntlm") || strings.Contains(schemes, "negotiate")):
		return &Error{Route: route, Reason: "wants a Windows sign-in (NTLM or Kerberos), which Holdfast cannot give",
			Remedy: "Ask its administrator to exempt the relay, or set HTTPS_PROXY to a local proxy that signs in for you, such as Px"}
	case route.Proxy.User != nil:
		return &Error{Route: route, Reason: "refuses the user and password", Remedy: withPassword}
	}
	return &Error{Route: route, Reason: "wants a user and password", Remedy: withPassword}
}
