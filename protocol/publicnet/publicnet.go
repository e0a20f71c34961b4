// Package publicnet connects only to addresses on the open internet. Use it
// for every URL that somebody else supplies, so that such a URL cannot reach
// this machine, its network or a cloud provider's metadata service.
package publicnet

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

// ErrNotPublic means that at least one of a host's addresses is not public.
var ErrNotPublic = errors.New("not a public address")

// dialTimeout is short enough that a dead address leaves time for the next.
const dialTimeout = 3 * time.Second

// A Dialer dials public addresses only. The zero value uses the real network.
type Dialer struct {
	// Lookup and Dial replace the system's. Dial is given a checked IP address.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// DialContext connects to the same addresses that it checked, so that a second
// answer from DNS cannot differ from the first.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.Lookup == nil {
		d.Lookup = net.DefaultResolver.LookupNetIP
	}
	if d.Dial == nil {
		d.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := d.Lookup(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !IsPublic(a) }) {
		return nil, ErrNotPublic
	}
	err = errors.New("the host has no address")
	for _, addr := range addrs {
		var conn net.Conn
		if conn, err = d.Dial(ctx, network, net.JoinHostPort(addr.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// RoundTrip makes a Dialer an [http.RoundTripper]. Each request has its own
// connection, which ends with the request's context: a shared transport would
// let dials and handshakes outlive it. It uses no proxy, because a proxy would
// resolve names without the check.
func (d Dialer) RoundTrip(req *http.Request) (*http.Response, error) {
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 32 << 10}
	transport.DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := d.DialContext(req.Context(), network, address)
		if err == nil {
			context.AfterFunc(req.Context(), func() { _ = conn.Close() })
		}
		return conn, err
	}
	return transport.RoundTrip(req)
}

// specialUse lists the special-purpose blocks that netip has no test for.
var specialUse = sync.OnceValue(func() (prefixes []netip.Prefix) {
	for _, block := range []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
		"198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"168.63.129.16/32",             // Azure's host, from inside its machines
		"::/3", "4000::/2", "8000::/1", // all of IPv6 but 2000::/3
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	} {
		prefixes = append(prefixes, netip.MustParsePrefix(block))
	}
	return prefixes
})

// IsPublic reports whether an address is on the open internet, by IANA's
// registries of special-purpose addresses.
func IsPublic(addr netip.Addr) bool {
	if addr.Zone() != "" {
		return false
	}
	// A NAT64 address stands for the IPv4 address in its last four bytes.
	if raw := addr.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(addr) {
		addr = netip.AddrFrom4([4]byte(raw[12:]))
	}
	addr = addr.Unmap()
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(specialUse(), func(p netip.Prefix) bool { return p.Contains(addr) })
}
