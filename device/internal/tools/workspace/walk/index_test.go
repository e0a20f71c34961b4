package walk

import (
	"strings"
	"testing"
)

// Whatever the bytes, reading an index ends, and gives paths that git could store.
func FuzzParseIndex(f *testing.F) {
	entry := strings.Repeat("\x00", 62)
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01" + entry + "a\x00link\x00\x00\x00\x14" + entry))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + entry + "\x00ab\x00" + entry + "\x01c\x00"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		paths, shared := parseIndex(raw, 20)
		if len(paths) > len(raw)/62 || strings.Contains(strings.Join(paths, ""), "\x00") || strings.Trim(shared, "0123456789abcdef") != "" {
			t.Fatalf("%q, %q", paths, shared)
		}
	})
}
