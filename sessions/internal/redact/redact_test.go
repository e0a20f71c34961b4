package redact

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/streamtest"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

var notes = regexp.MustCompile(`\x1b\[\?7717[;\d]*z`)

// pipe is a scanner and a filter, as a session joins them.
type pipe struct {
	*Filter
	scanner *escape.Scanner
	out     strings.Builder
}

func (*pipe) Mark(string) {}

func newPipe(secrets ...string) *pipe {
	p := &pipe{}
	p.Filter = New(func(b []byte) { p.out.Write(notes.ReplaceAll(b, nil)) })
	p.scanner = escape.NewScanner(p, "none", false)
	p.scanner.SetWidth(20)
	for _, secret := range secrets {
		p.Add([]byte(secret))
	}
	return p
}

func (p *pipe) write(s string) *pipe {
	p.scanner.Write([]byte(s))
	return p
}

func (p *pipe) end() string {
	p.scanner.Close()
	p.Close()
	return p.out.String()
}

func TestRedaction(t *testing.T) {
	for in, want := range map[string]string{
		"a hunter22 b":             "a [redacted] b",
		"hunhunter22hunter22":      "hun[redacted]",
		"hunter22-longer":          "[redacted]", // neither secret may expose the other's tail
		"hun\x1b[1mter22":          "[redacted]\x1b[1m",
		"hunt \rer\r\n22":          "[redacted] \r[redacted]\r\n[redacted]",
		"hunt\r\n\x1b[3;20Hter22":  "[redacted]\r\n\x1b[3;20H [redacted]",
		"hunter22\r\n\x1b[3;20H2.": "[redacted]\r\n\x1b[3;20H .",
		"\x1b[Hter22 ter22":        "\x1b[H[redacted] ter22",
		"h u n t e r 2 2 x":        "[redacted] x",
		"pä ss 日本語 word":           "[redacted]",
		"\x1b]0;hunter22\ax":       "x",
		"hunter and hunt":          "hunter and hunt",
		"cut short: hunter2":       "cut short: [redacted]",
		"\x1b[31mplain\x1b[0m h":   "\x1b[31mplain\x1b[0m h",
	} {
		if got := newPipe("hunter22", "hunter22-longer", "pä ss 日本語 word").write(in).end(); got != want {
			t.Errorf("%q gave %q, want %q", in, got, want)
		}
	}
}

func TestASilenceShowsOnlyAHarmlessStart(t *testing.T) {
	p := newPipe("hunter22").write("oh")
	if p.Release(); p.out.String() != "oh" {
		t.Errorf("a prompt reads %q", p.out.String())
	}
	if p.write("unt").Release(); p.out.String() != "oh" {
		t.Errorf("half a secret reads %q", p.out.String())
	}
	if got := p.write("er22").end(); got != "oh[redacted]" {
		t.Errorf("got %q", got)
	}
}

func TestAShortSecretLastsOneCommand(t *testing.T) {
	p := newPipe("kali", "long enough").write("kali ")
	p.EndCommand()
	if got := p.String("kali, long enough"); got != "kali, [redacted]" {
		t.Errorf("got %q", got)
	}
	if got := p.write("kali, long enough").end(); got != "[redacted] kali, [redacted]" {
		t.Errorf("got %q", got)
	}
}

// visible returns the characters of a stream that a secret is matched on.
func visible(stream string) string {
	var b strings.Builder
	for token := range escape.Tokens([]byte(stream)) {
		if token[0] != escape.Esc {
			b.WriteString(strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}[isVisible(r)] }, string(token)))
		}
	}
	return b.String()
}

func TestCutsChangeNothingAndNoSecretPasses(t *testing.T) {
	const secret = "sé日sé日x1"
	streamtest.Check(t, func(t *rapid.T) {
		stream := streamtest.Stream(t, append(streamtest.Wild(), secret, "sé日", "sé日x1", "sé日\x1b[msé\r\n日x1"))
		p := newPipe(secret)
		streamtest.Cut(t, stream, p.scanner.Write)
		got, want := p.end(), newPipe(secret).write(string(stream)).end()
		if got != want || strings.Contains(visible(got), secret) {
			t.Fatalf("cut it gives %q, and whole %q", got, want)
		}
	})
}

// Whole pieces take the shortcuts over unrelated text, and single bytes cannot.
func TestShortcutsChangeNothingInColouredText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"m", "1", "1m", "x", " ", "\r\n", "é", "m1xm1xmé", "1mx", "\x1b[1m", "\x1b[31m", "\x1b[m"})
	streamtest.Check(t, func(t *rapid.T) {
		stream, ended := strings.Join(rapid.SliceOfN(pieces, 0, 60).Draw(t, "stream"), ""), rapid.Bool().Draw(t, "ended")
		whole, bytewise := newPipe("m1xm1xmé", "1mx1mx1mx"), newPipe("m1xm1xmé", "1mx1mx1mx")
		if ended {
			whole.EndCommand()
			bytewise.EndCommand()
		}
		for i := range len(stream) {
			bytewise.write(stream[i : i+1])
		}
		if got, want := whole.write(stream).end(), bytewise.end(); got != want {
			t.Fatalf("whole it gives %q, and byte by byte %q", got, want)
		}
	})
}

func FuzzFilter(f *testing.F) {
	f.Add("0101", "x01\x1b[m0\r\n101")
	f.Fuzz(func(t *testing.T, secret, stream string) {
		shown := visible(newPipe().write(secret).end())
		if shown != secret || secret == "" || strings.ContainsAny(secret, text.Redacted) {
			t.Skip()
		}
		if got := newPipe(secret).write(stream).end(); strings.Contains(visible(got), secret) {
			t.Fatalf("%q shows in %q", secret, got)
		}
	})
}

func TestAPromptThatRedrawsAtEachKeyShowsNoSecret(t *testing.T) {
	const secret = "Qz7Tiger-horse"
	var out strings.Builder
	f := New(func(p []byte) { out.Write(notes.ReplaceAll(p, nil)) })
	f.Add([]byte(secret))
	f.Text([]byte("Qz7Tiger: ")) // no redraw, since it comes whole
	for n := range len(secret) {
		f.Text([]byte("\rToken: " + secret[:n+1]))
	}
	f.EndCommand()
	f.Text([]byte("\nQz7 later"))
	f.Flush()
	_, redraws, _ := strings.Cut(out.String(), "\r")
	if !strings.HasPrefix(out.String(), "Qz7Tiger: ") || !strings.HasSuffix(redraws, text.Redacted+"\nQz7 later") || strings.Count(redraws, "Qz7") != 1 {
		t.Errorf("got %q", out.String())
	}
}
