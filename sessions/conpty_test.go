package sessions

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

const conptyCols = 37

// oldConPTY puts the faults of Windows' built-in console between a real shell
// and its session. It paints text in late frames while OSC goes ahead, breaks
// lines at the margin, paints the screen again on a resize, and cannot be probed.
type oldConPTY struct {
	pty.Terminal
	frames  chan []byte
	repaint chan struct{}
	unread  []byte

	// Owned by paint.
	frame, screen []byte
	col           int
}

func newOldConPTY(t pty.Terminal, _, _ int) pty.Terminal {
	c := &oldConPTY{Terminal: t, frames: make(chan []byte, 1024), repaint: make(chan struct{}, 1)}
	reads := make(chan []byte)
	go func() {
		defer close(reads)
		for {
			buf := make([]byte, 4096)
			n, err := t.Read(buf)
			if reads <- buf[:n]; err != nil {
				return
			}
		}
	}()
	go c.paint(reads)
	return c
}

func (c *oldConPTY) paint(reads <-chan []byte) {
	defer close(c.frames)
	scanner, ticker := escape.NewScanner(c, "none", false), time.NewTicker(16*time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case p, ok := <-reads:
			if scanner.Write(p); !ok {
				c.frames <- c.frame
				return
			}
		case <-c.repaint:
			c.frames <- append([]byte("\x1b[H"), c.screen...)
		case <-ticker.C:
			c.flush()
		}
	}
}

func (c *oldConPTY) flush() {
	for i := 0; i < len(c.frame); i += 7 {
		c.frames <- c.frame[i:min(i+7, len(c.frame))]
	}
	c.screen, c.frame = append(c.screen, c.frame...), nil
}

func (c *oldConPTY) Mark(string) {}

func (c *oldConPTY) Sequence(seq []byte) {
	isQuery := seq[len(seq)-1] == 'n'
	if isQuery { // a real console knows where its cursor is, painted or not
		c.flush()
	}
	if seq[1] == ']' || isQuery {
		c.frames <- append([]byte(nil), seq...)
		return
	}
	c.frame = append(c.frame, seq...)
}

func (c *oldConPTY) Text(p []byte) {
	for _, r := range string(p) {
		if r == '\r' || r == '\n' {
			c.col = 0
		} else if c.col++; c.col > conptyCols {
			c.frame, c.col = append(c.frame, "\x1b[?25l\r\n\x1b[?25h"...), 1
		}
		c.frame = append(c.frame, string(r)...)
	}
}

func (c *oldConPTY) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		var ok bool
		if c.unread, ok = <-c.frames; !ok {
			return 0, io.EOF
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *oldConPTY) Resize(int, int) error {
	c.repaint <- struct{}{}
	return nil
}

func (c *oldConPTY) Probe() pty.Probe { return pty.Probe{} }

func TestMarksHoldWhereTheConsoleReordersAndBreaksThem(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("here the other tests meet the real console")
	}
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "pwsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m, home := newManager(t, shell, nil)
			m.painted, m.wrap = true, newOldConPTY
			s, err := m.Open(t.Context(), "", OpenOptions{Cols: conptyCols})
			must(t, err)
			r := rig{s, t, home}
			r.until(StateIdle)
			for n := 1; n < 2*conptyCols; n += 5 { // so that the margin falls all over the marks
				text := strings.Repeat("x", n)
				v := r.run("sh -c 'printf " + text + "; exit 3'")
				if r.has(v, "", 3); strings.TrimSuffix(v.Output, "\n") != text || v.Cwd != home {
					t.Fatalf("got %+v, want %q\n%s", v, text, r.dump())
				}
			}
			r.check("echo '¤hf00000000;D;999;9;9;¤ ¤'", "¤hf00000000;D;999;9;9;¤ ¤\n", 0)

			v := r.run("echo before")
			r.view(r.Resize(t.Context(), conptyCols, 30))
			r.settle()
			if v = r.view(r.Read(t.Context(), ReadOptions{Cursor: &v.Cursor}, Wait{})); strings.TrimSpace(v.Output) != "" {
				t.Errorf("the repaint reads as output: %q", v.Output)
			}
			r.is(r.sendFor("never", "echo typed\n"), "typed\n", 0)

			r.shows(r.run(`sh -c 'printf "Continue? [y/N] "; read a; echo got $a'`), StateInput, "Continue?")
			r.has(r.sendFor("never", "y\n"), "got y\n", 0)
			r.shows(r.run(`sh -c 'printf "[sudo] password for ann: "; read p; echo ".............................$p"'`), StateSecret, "ann: ")
			r.secret("Qz7#correct-horse")
			if v := r.until(StateIdle); strings.Contains(v.Output, "horse") || !strings.Contains(v.Output, "[redacted]") {
				t.Errorf("got %q", v.Output)
			}
			r.has(r.run("sh -c 'printf Unpacking...; sleep 0.7; echo ok'"), "Unpacking...ok\n", 0)
		})
	}
}
