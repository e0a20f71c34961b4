package conptytest

import (
	"strings"
	"testing"
)

// Each case is on a screen of 20 by 4 that shows `before`. A frame is painted
// after each write.
func TestFrames(t *testing.T) {
	t.Parallel()
	const full, bottom = "abcdefghijklmnopqrst", "1\r\n2\r\n3\r\n4\r\n"
	for _, c := range []struct{ name, before, write, want string }{
		{"a wrap above the bottom", "", full + "uv", full + "uv"},
		{"a wrap on the bottom row", bottom, full + "uv", full + "\r\n\x1b[3;20Htuv"},
		{"a wide character at that wrap", bottom, full[2:] + "日本", full[2:] + "日\r\n\x1b[3;19H日本"},
		{"a wide character that does not fit", "", full[1:] + "日", full[1:] + " 日"},
		{"colour at that wrap", bottom, "\x1b[31m" + full + "uv", "\x1b[31m" + full + "\x1b[m\r\n\x1b[31m\x1b[3;20Htuv"},
		{"a full row that ends", bottom, full + "\r\nu", full + "\x1b[4;1H\nu"},
		{"padding", bottom, "\r\n" + full[:15] + "\r\n", "\n" + full[:15] + "     \r\n"},
		{"tabs", "", "a\tb", "a\x1b[7Cb"},
		{"blank lines", "", "a\r\n\r\nb", "\x1b[?25la\x1b[3;1Hb\x1b[?25h"},
		{"erasing to the margin", "abc", "\b\x1b[K", "\b\x1b[K"},
		{"erasing a few cells", "abcdef", "\b\x1b[2X", "\b  \x1b[1;6H"},
		{"erasing many", "", "a" + strings.Repeat(" ", 10), "a\x1b[10X\x1b[10C"},
		{"text erased within a frame", "", "lost\x1b[H\x1b[Jb", "\x1b[?25lb\x1b[K\r\n\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[1;2H\x1b[?25h"},
		{"a sequence overtakes text", "", "a\x1b]133;D\a", "\x1b]133;D\aa"},
		{"leaving the alternate screen", "a\x1b[?1049hb", "\x1b[?1049l", "\x1b[?1049l\x1b[?25l\x1b[Ha\x1b[K\r\n\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[1;2H\x1b[?25h"},
	} {
		p := NewPainter(20, 4)
		p.Paint()
		p.Write([]byte(c.before))
		p.Paint()
		p.Take()
		p.Write([]byte(c.write))
		p.Paint()
		got := string(p.Take())
		if !strings.Contains(c.want, "\x1b[?25l") {
			got = strings.NewReplacer("\x1b[?25l", "", "\x1b[?25h", "").Replace(got)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAResizeWrapsLinesAnewAndPaintsEverything(t *testing.T) {
	t.Parallel()
	p := NewPainter(20, 3)
	p.Write([]byte("gone\r\nabcdefghijklmnop\r\n$ "))
	p.Paint()
	p.Take()
	p.Resize(12, 3)
	p.Paint()
	if got, want := string(p.Take()), "\x1b[?25l\x1b[Habcdefghijklmnop        \r\n$\x1b[K\x1b[1C\x1b[?25h"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheConsoleAnswersQueriesItself(t *testing.T) {
	t.Parallel()
	p, reply := NewPainter(20, 3), ""
	p.Reply = func(b []byte) { reply += string(b) }
	p.Write([]byte("\r\n日\x1b[6n"))
	if sent := p.Take(); reply != "\x1b[2;3R" || len(sent) > 0 {
		t.Errorf("the reply is %q, and the terminal got %q", reply, sent)
	}
}
