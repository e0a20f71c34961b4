package escape

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/sessions/internal/streamtest"
)

// record writes down what a scanner finds, with marks in «».
type record struct{ bytes.Buffer }

func (r *record) Text(p []byte)       { r.Write(p) }
func (r *record) Styled(p []byte)     { r.Write(p) }
func (r *record) Sequence(seq []byte) { r.Write(seq) }
func (r *record) Repeat(char []byte)  { r.WriteString("‹" + string(char) + "›") }

// Note writes an underscore for each cell of a mark.
func (r *record) Note(p []byte) {
	c, _ := ParseCSI(p)
	note, _, _ := c.Note()
	r.WriteString(strings.Repeat("_", note.X))
}

func (r *record) Mark(body string) { r.WriteString("«" + body + "»") }

func scan(painted bool, feed func(write func([]byte))) string {
	var r record
	s := NewScanner(&r, "N0NCE", painted)
	s.SetWidth(20)
	feed(s.Write)
	s.Close()
	return r.String()
}

func scanWhole(painted bool, stream []byte) string {
	return scan(painted, func(write func([]byte)) { write(stream) })
}

func TestScanner(t *testing.T) {
	long := strings.Repeat("x", MaxSequence)
	for _, c := range []struct {
		painted  bool
		in, want string
	}{
		{false, "a\x1b]7717;N0NCE;D;1\ab", "a«D;1»b"},
		{false, "\x1b]7717;OTHER;D;1\a", "\x1b]7717;OTHER;D;1\a"},
		{false, "\x1b]open\x1b]7717;N0NCE;B\a", "open«B»"},
		{false, "\x1b]open\nline", "open\nline"},
		{false, "\x1b]" + long, long},
		{false, "a\xff\xe6\x97", "a\uFFFD\uFFFD\uFFFD"},
		{false, "¤hfN0NCE;B¤", "¤hfN0NCE;B¤"},
		{true, "a¤hfN0NCE;D;1¤¦¦b", "a_____________«D;1»_¦b"},
		{true, "¤hfN0NCE;D;1\r\n\x1b[3;20H1¤\r\n\x1b[3;20H¤¦", "____________\r\n\x1b[3;20H‹ ›_«D;1»\r\n\x1b[3;20H‹ ›_"},
		{true, "¤hfN0NCE;D;1\r\n\x1b[3;20H11¤", "____________\r\n\x1b[3;20H‹ ›__«D;11»"},
		{false, "a日\x1b[m\r\n\x1b[31m\x1b[3;19H日日", "a日\x1b[m\r\n\x1b[31m\x1b[3;19H‹日›日"},
		{false, "a\r\n\x1b[3;5Ha\x1b[3;20Ha", "a\r\n\x1b[3;5Ha\x1b[3;20Ha"},
		{true, "¤¤h\r\nfN0 \rN\x1b[K\x1b[?25lCE;D\x1b[9;1H;1¤", "¤__\r\n___ \r_\x1b[K\x1b[?25l____\x1b[9;1H___«D;1»"},
		{true, "¤hfN0NCE;A ls¤hfN0NCE;B¤", "__________ ls___________«B»"},
		{true, "5 ¤\r\n¤hfOTHER;B¤", "5 ¤\r\n¤hfOTHER;B¤"},
	} {
		if got := scanWhole(c.painted, []byte(c.in)); got != c.want {
			t.Errorf("%.60q gave %.60q, want %.60q", c.in, got, c.want)
		}
	}
}

func TestCutsChangeNothing(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		painted := rapid.Bool().Draw(t, "painted")
		open, end := Envelope("N0NCE", painted)
		stream := streamtest.Stream(t, append(streamtest.Wild(), open+"D;1"+end, open, end, "a\r\n\x1b[3;20Ha", "\r\n\x1b[3;20H"))
		got := scan(painted, func(write func([]byte)) { streamtest.Cut(t, stream, write) })
		if want := scanWhole(painted, stream); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestWholeFindsTheLastBoundary(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		stream, at := []byte(scanWhole(false, streamtest.Stream(t, streamtest.Wild()))), 0
		for token := range Tokens(stream) {
			for i := range token {
				want := at
				if token[0] != Esc {
					want += len(bytes.ToValidUTF8(token[:i], nil))
				}
				if got := Whole(stream[:at+i]); got != want {
					t.Fatalf("%q: got %d, want %d", stream[:at+i], got, want)
				}
			}
			at += len(token)
		}
	})
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte("a\x1b]7717;N0NCE;D;1\a\x1b[?1;2h日¤hfN0NCE;B¤\x1bP\x1b\\"), true)
	f.Fuzz(func(t *testing.T, stream []byte, painted bool) {
		want := scanWhole(painted, stream)
		got := scan(painted, func(write func([]byte)) {
			for i := range stream {
				write(stream[i : i+1])
			}
		})
		if got != want || !utf8.ValidString(got) && !strings.Contains(got, "«") {
			t.Fatalf("byte by byte gives %q, and whole %q", got, want)
		}
		for token := range Tokens([]byte(got)) {
			if c, ok := ParseCSI(token); ok && token[0] == Esc && c.Count(0) > maxParam {
				t.Fatalf("%q has the count %d", token, c.Count(0))
			}
		}
	})
}
