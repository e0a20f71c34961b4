package protocol

import (
	"cmp"
	"fmt"
	"strings"
)

// MaxDeviceName bounds the length of a device's name.
const MaxDeviceName = 64

const nameMarks = "._-"

// CheckDeviceName reports whether callers could be given name as a deviceId.
func CheckDeviceName(name string) error {
	if name == "" || len(name) > MaxDeviceName || strings.ContainsFunc(name, foreignToNames) || strings.ContainsAny(name[:1], nameMarks) {
		return fmt.Errorf("%.80q cannot name a device: use up to %d ASCII letters, digits, dots, dashes and underscores, starting with a letter or digit",
			name, MaxDeviceName)
	}
	return nil
}

// SuggestDeviceName turns a host name into a valid device name.
func SuggestDeviceName(host string) string {
	host, _, _ = strings.Cut(strings.ToLower(host), ".")
	name := strings.Trim(strings.Join(strings.FieldsFunc(host, foreignToNames), "-"), nameMarks)
	return cmp.Or(name[:min(len(name), MaxDeviceName)], "device")
}

func foreignToNames(r rune) bool {
	return !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(nameMarks, r))
}

// LocalGrantPrefix begins the Grant of a caller that reaches a device on stdio.
const LocalGrantPrefix = "stdio-"

// UnnamedClient is the Client of a caller on stdio that has not given its name.
const UnnamedClient = "local client"
