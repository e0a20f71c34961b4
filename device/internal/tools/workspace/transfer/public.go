package transfer

import (
	"net/netip"
	"slices"
)

// public reports whether an address is on the open internet, by IANA's
// registries of special-purpose addresses.
func public(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) }
	if within("64:ff9b::/96") { // NAT64 stands for the IPv4 address at its end
		raw := ip.As16()
		ip = netip.AddrFrom4([4]byte(raw[12:]))
	}
	if !ip.IsGlobalUnicast() || ip.IsPrivate() || ip.Is6() && !within("2000::/3") {
		return false
	}
	return !slices.ContainsFunc([]string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"168.63.129.16/32", // Azure's host, from inside its machines
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	}, within)
}
