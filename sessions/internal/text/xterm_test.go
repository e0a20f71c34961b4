package text_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/deploy/xtermtest"
	"github.com/holdfast/holdfast/sessions/internal/conptytest"
	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/streamtest"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

var trailingSpaces = regexp.MustCompile(`(?m) +$`)

// trim drops what a terminal's buffer cannot tell from nothing.
func trim(s string) string { return strings.TrimRight(trailingSpaces.ReplaceAllString(s, ""), "\n") }

// These leave out what differs on purpose: tabs that are kept, and clearing the
// screen. TestWhereTheTextDiffersFromATerminalOnPurpose has those.
var (
	writing = []string{"a", "bc", "word ", "0123456789", " ", "\r\n", "\r\n", "\r\n", "é", "日本", "😀", "e\u0301", "\x1b[1;31m", "\x1b[m", "\x1b]0;title\a"}
	moving  = []string{
		"\r", "\n", "\b", "\x1b[A", "\x1b[2A", "\x1b[B", "\x1b[3C", "\x1b[2D", "\x1b[E", "\x1b[F", "\x1b[4G", "\x1b[H", "\x1b[3;4H", "\x1b[99;99H",
		"\x1b[2d", "\x1b[I", "\x1b[Z", "\x1bD", "\x1bE", "\x1b7\x1b[5;1Hbar\x1b8", "\x1b[s\x1b[2Aup\x1b[u",
	}
	erasing = []string{"\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[2G\x1b[J", "\x1b[3;3H\x1b[1J", "\x1b[3X"}
	editing = []string{
		"\x1b[2P", "\x1b[2@", "\x1b[L", "\x1b[2M", "\x1b[S", "\x1b[T", "\x1bM", "-\x1b[4b", "\x1b[1;4r", "\x1b[2;4r", "\x1b[r",
		"\r\x1b[?7lunwrapped text\x1b[?7h", "\x1b[4hin\x1b[4l", "\x1b(0lqk\x1b(B", "\x1b[?6h\x1b[2;2Ho\x1b[?6l", "\x1b[?1049hdrawn\r\n\x1b[?1049l",
	}
)

func TestTheTextIsThatOfXterm(t *testing.T) {
	xterm := xtermtest.Start(t)
	for name, pieces := range map[string][]string{
		"moving":  slices.Concat(writing, moving),
		"erasing": slices.Concat(writing, writing, moving, erasing, erasing),
		"editing": slices.Concat(writing, writing, moving, erasing, editing),
	} {
		t.Run(name, func(t *testing.T) {
			streamtest.Check(t, func(t *rapid.T) {
				opts := text.Options{Cols: rapid.IntRange(7, 12).Draw(t, "cols"), Rows: rapid.IntRange(5, 7).Draw(t, "rows")}
				stream := streamtest.Stream(t, pieces)
				want, err := xterm.Show(opts.Cols, opts.Rows, stream)
				o := newOutput(opts).write(string(stream))
				o.Hide()
				got := xtermtest.Shown{Text: trim(o.all())}
				if got.Col, got.Row = o.Cursor(); got != want || err != nil {
					t.Fatalf("%q\n got %#v\nwant %#v (%v)", stream, got, want, err)
				}
			})
		})
	}
}

// What a program writes must read the same after the console has painted it, in
// frames that fall anywhere but at the margin. xterm.js confirms that the painter's
// stream means what the renderer takes it for.
func TestPaintedTextIsThatOfTheProgram(t *testing.T) {
	xterm := xtermtest.Start(t)
	line := rapid.StringMatching(`(\x1b\[3[12]m|\x1b\[m|[a-z]{1,12}|[a-z] {1,12}[a-z]|日本x)*`)
	streamtest.Check(t, func(t *rapid.T) {
		opts := text.Options{Cols: rapid.IntRange(12, 24).Draw(t, "cols"), Rows: 4, Painted: true}
		painter := conptytest.NewPainter(opts.Cols, opts.Rows)
		var written string
		for _, l := range rapid.SliceOfN(line, 1, 12).Draw(t, "lines") {
			written += l + "\r\n"
			if painter.Write([]byte(l + "\r\n")); rapid.Bool().Draw(t, "frame") {
				painter.Paint()
			}
		}
		painter.Paint()
		stream := painter.Take()
		got, want := render(opts, string(stream)), render(text.Options{Cols: opts.Cols, Rows: opts.Rows}, written)
		shown, err := xterm.Show(opts.Cols, opts.Rows, stream)
		// xterm.js keeps the console's padding, and its breaks after many spaces.
		squeeze := strings.NewReplacer(" ", "", "\n", "").Replace
		if got != want || squeeze(shown.Text) != squeeze(want) || err != nil {
			t.Fatalf("%q\n got %q\nwant %q\nxterm.js shows %q (%v)", stream, got, want, shown.Text, err)
		}
	})
}

// Any program's output reaches the renderer, and a panic there would end every session.
func TestNoStreamBreaksTheRenderer(t *testing.T) {
	pieces := slices.Concat(writing, writing, moving, erasing, editing, []string{
		"\t", "\u0301", "\x1b[H", "\x1b[H", "\x1b[2J", "\x1bc", "\x1b[4h", "\x1b[?6h", "\x1b[?7l", "\x1b[?1049h", "\x1b[?1049l", "\x1b[?1049l\x1b[H", "¤¦",
		note(escape.NoteSize, 2, 1, "") + "\x1b[H", note(escape.NoteSize, 9, 7, "") + "\x1b[H", note(escape.NoteSize, 5, 3, ""),
		note(escape.NoteRow, 0, 0, ""), note(escape.NoteRow, 0, 4, ""), note(escape.NoteMark, 5, 0, ""), note(escape.NoteSecret, 5, 2, text.Redacted), note(escape.NoteRepeat, 0, 0, "a"),
	})
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 4000 {
		o := newOutput(text.Options{Cols: 7, Rows: 5, Painted: round%4 > 0, HardWrap: round%7 == 0})
		for range 100 {
			switch o.write(pieces[random.IntN(len(pieces))]); random.IntN(60) {
			case 0:
				o.Flush()
			case 1:
				o.Hide()
				o.Show(o.end)
			case 2:
				o.OffScreen()
			}
		}
		for _, line := range o.Pending() {
			if index, at := line.Cut(random.IntN(20)); at < line.Start || at > o.end || !utf8.Valid(line.Append(nil)[:index]) {
				t.Fatalf("in round %d, %q at %d is cut at %d, offset %d", round, line.Append(nil), line.Start, index, at)
			}
		}
	}
}
