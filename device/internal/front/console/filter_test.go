package console

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFilterPassesWhatDraws(t *testing.T) {
	for _, text := range []string{
		"plain é 日本 🙂\r\n\t\b",
		"\x1b[1;31mred\x1b[m\x1b[38:2::1:2:3m\x1b[38;5;200m",
		"\x1b[H\x1b[;5H\x1b[2J\x1b[K\x1b[3;20r\x1b[2L\x1bM\x1b7\x1b8",
		"\x1b[?1049h\x1b[?1h\x1b=\x1b[?25l\x1b[?2004h\x1b[?1006h\x1b[6 q\x1b(0q\x1b(B\x1b[?1049l",
	} {
		if got := string(newFilter().pass([]byte(text))); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestFilterDropsTheRest(t *testing.T) {
	for name, text := range map[string]string{
		"clipboard":        "\x1b]52;c;ZXZpbA==\a\x1b]52;c;?\x1b\\",
		"title and report": "\x1b]0;evil\a\x1b[21t\x1b[8;1;1t",
		"queries":          "\x1b[6n\x1b[?6n\x1b[c\x1b[>c\x1b[>q\x1b[?u\x1b[?1$p\x1bZ\x05\x1b[x\x1b]11;?\a\x1bP$qm\x1b\\\x1b[?4m",
		"8-bit controls":   "\x9b6n\x9d52;c;ZQ==\x9c\u009b\u009d",
		"passthrough":      "\x1bPtmux;x\x1b\\\x1b_Ga=T;AAAA\x1b\\\x1b]1337;File=:AA\a",
		"keyboard modes":   "\x1b[>1u\x1b[>4;2m\x1b[?9001h\x1b[?1004h\x1b[2h\x1b[?2l", // Ctrl-] would no longer be seen
		"scrollback":       "\x1b[3J\x1b[2;3J\x1b[?3h\x1b[5i",
	} {
		if got := string(newFilter().pass([]byte("a" + text + "b"))); got != "ab" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if got := string(newFilter().pass([]byte("\x1b[?1004;25l\x1b[2000000000b"))); got != "\x1b[?25l\x1b[9999b" {
		t.Errorf("got %q", got)
	}
}

// FuzzFilter holds the output to a grammar of its own, however the input is cut.
func FuzzFilter(f *testing.F) {
	harmless := regexp.MustCompile(`^(?:[^\p{Cc}]|[\a\x08-\x0f]|\x1b[78DEM=>]|\x1b[()][0B]|` +
		`\x1b\[[0-9;:]*(?:[@A-MPSTXZ\x60abdefmrsu]| q)|\x1b\[4[hl]|\x1b\[\?(?:[167]|25|100[0236]|1049|2004|2026)[hl])*$`)
	f.Add([]byte("\x1b\x1b]52;c;é\a[6n\x1b[?1049;1h\xc2\x1bc\x1b[1:2;m\xc2\x9b"), uint8(3))
	f.Add([]byte("\x1b["+strings.Repeat("1;", 40)+"99999999999999999999m"), uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		whole := newFilter().pass(data)
		if !utf8.Valid(whole) || !harmless.Match(whole) {
			t.Fatalf("%q became %q", data, whole)
		}
		at, inPieces := min(int(cut), len(data)), newFilter()
		if pieces := append(inPieces.pass(data[:at]), inPieces.pass(data[at:])...); !bytes.Equal(pieces, whole) {
			t.Fatalf("%q cut at %d became %q, not %q", data, at, pieces, whole)
		}
	})
}
