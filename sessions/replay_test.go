package sessions

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/xtermtest"
	"github.com/holdfast/holdfast/sessions/internal/conptytest"
	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

var castFile = flag.String("cast", "", "replay this asciicast file, such as doctor saves, in place of those in testdata")

// cast is an asciicast v2 recording of a terminal's output.
type cast struct {
	Width, Height int
	Holdfast      struct {
		// Want is the last command's output if there is a nonce, and otherwise part of the text.
		Want     string
		ExitCode int
		Nonce    string
		Painted  bool
	}
	reads []string
}

func readCast(t *testing.T, r io.Reader) *cast {
	t.Helper()
	c, decoder := new(cast), json.NewDecoder(r)
	must(t, decoder.Decode(c))
	must(t, checkSize(c.Width, c.Height))
	for decoder.More() {
		var seconds float64
		var kind, data string
		must(t, decoder.Decode(&[]any{&seconds, &kind, &data}))
		if kind == "o" {
			c.reads = append(c.reads, data)
		}
	}
	return c
}

// deafTerminal takes the answers to a recording's queries.
type deafTerminal struct{ pty.Terminal }

func (deafTerminal) Write(p []byte) (int, error) { return len(p), nil }
func (deafTerminal) Probe() pty.Probe            { return pty.Probe{} }
func (deafTerminal) Pid() int                    { return 0 }
func (deafTerminal) Processes() []int            { return nil }

// replaySink hands over each command just before the recorded shell takes it.
type replaySink struct{ *sink }

func (k replaySink) Mark(body string) {
	if m, ok := hook.ParseMark(body); ok && m.Kind == hook.Taken && m.ID > k.runs {
		k.runs = m.ID
		(*Session)(k.sink).enterLocked(&command{id: m.ID})
	}
	k.sink.Mark(body)
}

// replay gives the reads to a session, and returns the view of its last command.
func (c *cast) replay(t *testing.T, reads []string) View {
	t.Helper()
	m, err := NewManager(Config{})
	must(t, err)
	s := newSession(m, &m.config, "replay", OpenOptions{Cols: c.Width, Rows: c.Height})
	s.channel, err = hook.NewChannel(c.Holdfast.Painted)
	must(t, err)
	s.start.terminal.set(deafTerminal{})
	s.term, s.shell = &s.start.terminal, &hook.Shell{}
	s.scanner = escape.NewScanner(replaySink{(*sink)(s)}, c.Holdfast.Nonce, c.Holdfast.Painted)
	defer s.end(0)
	for _, read := range reads {
		s.receive([]byte(read))
	}
	v, err := s.Read(t.Context(), ReadOptions{}, Wait{MaxBytes: MaxMaxBytes})
	must(t, err)
	return v
}

// checkCapture checks a recording of a shell with its marks.
func (c *cast) checkCapture(t *testing.T) {
	t.Helper()
	v, want := c.replay(t, c.reads), c.Holdfast
	if strings.TrimSuffix(v.Output, "\n") != strings.TrimSuffix(want.Want, "\n") || v.ExitCode == nil || *v.ExitCode != want.ExitCode {
		shown, _ := json.Marshal(v)
		t.Errorf("the last command gives %s\nwant the output %q and the code %d", shown, want.Want, want.ExitCode)
	}
}

// checkProgram checks a recording of one program, as it is and as Windows's
// console would paint it, against xterm.js.
func (c *cast) checkProgram(t *testing.T, xterm *xtermtest.Xterm) {
	t.Helper()
	shown, err := xterm.Show(c.Width, c.Height, []byte(strings.Join(c.reads, "")))
	must(t, err)
	painter := conptytest.NewPainter(c.Width, c.Height)
	painter.Paint()
	var frames []string
	for _, read := range c.reads {
		painter.Write([]byte(read))
		painter.Paint()
		frames = append(frames, string(painter.Take()))
	}
	for name, reads := range map[string][]string{"as recorded": c.reads, "painted": frames} {
		got := regexp.MustCompile(`(?m) +$`).ReplaceAllString(c.replay(t, reads).Output, "")
		cleared, same := strings.CutSuffix(strings.TrimRight(got, "\n"), shown.Text)
		// Only what a cleared screen held may come before the terminal's text.
		if !same || !strings.HasPrefix(c.Holdfast.Want, cleared) || !strings.Contains(got, c.Holdfast.Want) {
			t.Errorf("%s, the text is\n%s\nwant it to hold %q, and xterm.js shows\n%s", name, got, c.Holdfast.Want, shown.Text)
		}
	}
}

func TestReplay(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/streams/*.cast")
	must(t, err)
	if *castFile != "" {
		files = []string{*castFile}
	}
	var xterm *xtermtest.Xterm
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		c := readCast(t, bytes.NewReader(data))
		if c.Holdfast.Nonce != "" {
			t.Run(filepath.Base(file), c.checkCapture)
			continue
		}
		if xterm == nil {
			xterm = xtermtest.Start(t)
		}
		t.Run(filepath.Base(file), func(t *testing.T) { c.checkProgram(t, xterm) })
	}
}

func TestACaptureCanBeReplayed(t *testing.T) {
	t.Parallel()
	for _, console := range []string{plainConsole, paintedConsole} {
		m, home := newManager(t, "bash", nil)
		behindConsole(t, m, console, true)
		m.Capture()
		r, want := openIn(t, m, home), sample(wideLetters, 300)
		r.scroll()
		r.check("printf "+want+"; (exit 7)", want, 7)
		var saved bytes.Buffer
		must(t, r.WriteCapture(&saved, "trial", want, 7))
		readCast(t, &saved).checkCapture(t)
	}
}
