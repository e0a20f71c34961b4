package publicnet

import (
	"net/netip"
	"strings"
	"testing"
)

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "93.184.215.14 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:93.184.215.14 64:ff9b::5db8:d70e",
		false: "0.0.0.0 0.1.2.3 127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16 " +
			"::ffff:168.63.129.16 64:ff9b::a83f:8110 :: ::1 ::a00:1 ::ffff:10.0.0.1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 64:ff9b::7f00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1%x",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if IsPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("IsPublic(%s) is not %v", address, want)
			}
		}
	}
}
