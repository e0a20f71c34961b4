package clients

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"
)

var errNotPublic = errors.New("not a public address")

// guard dials public addresses only. It dials the very address that it
// checked, so a name cannot change its answer in between.
type guard struct {
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

func publicTransport() guard {
	// Short enough that a dead address leaves time for the next.
	dialer := &net.Dialer{Timeout: 2 * time.Second}
	return guard{net.DefaultResolver.LookupNetIP, dialer.DialContext}
}

// RoundTrip uses one connection, which ends with the request's context: a
// shared transport would let dials and handshakes outlive it. It uses no proxy,
// which would resolve names out of the guard's sight.
func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 32 << 10}
	transport.DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := g.dialPublic(req.Context(), network, address)
		if err == nil {
			context.AfterFunc(req.Context(), func() { _ = conn.Close() })
		}
		return conn, err
	}
	return transport.RoundTrip(req)
}

func (g guard) dialPublic(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := g.resolve(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	if len(addrs) == 0 || slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !isPublic(a) }) {
		return nil, errNotPublic
	}
	var conn net.Conn
	for _, addr := range addrs {
		if conn, err = g.dial(ctx, network, net.JoinHostPort(addr.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

// specialUse lists IANA's special-purpose blocks that netip has no test for.
var specialUse = sync.OnceValue(func() []netip.Prefix {
	blocks := []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
		"198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"::/3", "4000::/2", "8000::/1", // all of IPv6 but 2000::/3
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	}
	prefixes := make([]netip.Prefix, len(blocks))
	for i, block := range blocks {
		prefixes[i] = netip.MustParsePrefix(block)
	}
	return prefixes
})

func isPublic(addr netip.Addr) bool {
	addr = addr.Unmap()
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && addr.Zone() == "" &&
		!slices.ContainsFunc(specialUse(), func(p netip.Prefix) bool { return p.Contains(addr) })
}
