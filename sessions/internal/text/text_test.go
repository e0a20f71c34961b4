package text_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/streamtest"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

// output is a renderer with the text that it has handed on.
type output struct {
	*text.Renderer
	text []byte
	end  int64
}

func newOutput(opts text.Options) *output {
	o := &output{}
	o.Renderer = text.NewRenderer(opts, 0, func(l *text.Line) { o.text = l.Append(o.text) })
	return o
}

func (o *output) write(stream string) *output {
	o.Write(o.end, []byte(stream))
	o.end += int64(len(stream))
	return o
}

func (o *output) all() string {
	all := o.text[:len(o.text):len(o.text)]
	for _, l := range o.Pending() {
		all = l.Append(all)
	}
	return string(all)
}

func render(opts text.Options, stream string) string { return newOutput(opts).write(stream).all() }

func note(kind escape.NoteKind, x, y int, label string) string {
	return string(escape.Note{Kind: kind, X: x, Y: y}.Append(nil, label))
}

func check(t *testing.T, opts text.Options, cases map[string]string) {
	t.Helper()
	for in, want := range cases {
		if got := render(opts, in); got != want {
			t.Errorf("%.90q gave %.90q, want %.90q", in, got, want)
		}
	}
}

var small = text.Options{Cols: 10, Rows: 5}

func TestRendering(t *testing.T) {
	long := strings.Repeat("x", 30000)
	check(t, small, map[string]string{
		"a \r\n\r\n012345678 \r\n":                 "a \n\n012345678 \n",
		long + "\r\n":                              long + "\n",
		"100%\r5":                                  "500%",
		"working\r       \rok\r\n":                 "ok\n",
		"_\bu b\bb\a\x00":                          "u b",
		"1\r\n2\r\n3\r\n\x1b[2F\x1b[Jtwo":          "1\ntwo",
		"a\x1b7\r\nstatus\x1b8b":                   "ab\nstatus",
		"0123456789 \rab":                          "0123456789ab",
		"012345678 日本":                             "012345678 日本",
		"\x1b[999999999C\x1b[999999999A\x1b[9999b": "",
		// A spinner whose line has wrapped erases its own two rows, and no more.
		"first\r\nsecond\r\n0123456789ab\x1b[2K\x1b[1A\x1b[2K\x1b[Gdone": "first\nsecond\ndone",
		// A status bar below the scroll region stays out of the lines.
		"\x1b[0;4ra\r\n\x1b7\x1b[5;0f[###...]\x1b8b\r\nc\r\nd\r\ne\r\n": "a\nb\nc\nd\ne\n",
	})
}

func TestWhereTheTextDiffersFromATerminalOnPurpose(t *testing.T) {
	check(t, small, map[string]string{
		// Tabs are kept, even at the margin, unless they are written over.
		"a\tb\t\t\tc\td\t\r\n": "a\tb\t\t\tc\td\t\n",
		"a\tb\r\x1b[3Cx":       "a  x    b",
		// Cleared text is kept.
		"a\x1b[H\x1b[2Jb\x1b[H\x1b[Jc\x1bcd": "a\nb\nc\nd",
		// Blank screens collapse.
		"a\r\n\r\n\r\n\r\n\x1b[1;1H\x1b[0Jb\r\n": "a\nb\n",
		// The alternate screen is left out.
		"a\r\n\x1b[?1049h\x1b[Hdrawn\x1b[?1049lb": "a\nb",
	})
}

func TestNotes(t *testing.T) {
	mark, secret := note(escape.NoteMark, 4, 0, ""), note(escape.NoteSecret, 4, 1, text.Redacted)
	check(t, small, map[string]string{
		"100% done\r" + mark:                                        "100% done",
		"a" + mark + "b\x1b[1;6Hc":                                  "ac",
		mark + note(escape.NoteCaption, 0, 0, "ls") + "\r\n\r\na":   "\na",
		"01234567" + secret + "a\r\x1b[2Cb":                         "01234567[redacted]b",
		"a" + note(escape.NoteRow, 0, 1, "") + "\x1b[4;1Hb":         "a\n\nb",
		"01234567" + note(escape.NoteSize, 4, 2, "") + "8\r\n\r\nb": "012345678\n\nb",
		// The console has counted two more columns than we have.
		"\x1b[5H01234567\r\n\x1b[4;10H" + note(escape.NoteRepeat, 0, 0, "7") + "8": "\n\n\n\n012345678",
	})
}

func TestWhatAConsolePaintsAgainIsNotText(t *testing.T) {
	const shown = "one\r\n\r\ntwo\r\nthr"
	resize := note(escape.NoteSize, 12, 5, "") + "\x1b[H"
	check(t, text.Options{Cols: 10, Rows: 5, Painted: true}, map[string]string{
		shown + resize + "one\x1b[K\r\n\x1b[K\r\ntwo\x1b[K\r\nthr\x1b[K\r\n\x1b[K\x1b[4;4Hee":    "one\n\ntwo\nthree",
		shown + resize + "two\x1b[K\r\nthree\x1b[K\r\nfour\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[3;5H":   "one\n\ntwo\nthree\nfour",
		shown + resize + "3;¤¦\x1b[K\r\ntwo\x1b[K\r\nthr\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[3;4H":     "one\n\ntwo\nthr",
		shown + resize + "two\x1b[K\r\nthx\x1b[K\r\n\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[2;4H":         "one\n\ntwo\nthr\nthx",
		shown + resize + "one\x1b[K\r\nhf;B¤\x1b[K\r\ntwo\x1b[K\r\nthr\x1b[K\r\n\x1b[K\x1b[4;4H": "one\n\ntwo\nthr",
		shown + resize + "two\x1b[K\r\n5¤¦thr\x1b[K\r\n\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[2;7Hee":    "one\n\ntwo\nthree",
		"a\r\n" + resize + "a\x1b[K\r\na\x1b[K\r\n\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[3;1H":           "a\na\n",
		// With no resize, the screen was cleared, and the same text is new.
		"a\r\n\x1b[Ha\x1b[K\r\n\x1b[K\r\n\x1b[K\r\n\x1b[K\r\n\x1b[K\x1b[2;1H": "a\na\n",
	})
}

func TestFlushHandsOnFinishedLinesOnce(t *testing.T) {
	o := newOutput(text.Options{Cols: 10, Rows: 3, Painted: true})
	for _, step := range [][2]string{
		{"a\r\n\r\nb", "a\n"},
		{"123456789\r\n", "a\n"},
		{"\x1b[2;10H9c\r\n", "a\n\nb123456789c\n"},
		{"d\r\ne", "a\n\nb123456789c\nd\n"},
	} {
		if o.write(step[0]).Flush(); string(o.text) != step[1] {
			t.Fatalf("after %q, got %q, want %q", step[0], o.text, step[1])
		}
	}
}

func TestWinesBreaksAtTheMarginAreUndone(t *testing.T) {
	check(t, text.Options{Cols: 10, Rows: 3, HardWrap: true}, map[string]string{
		"0123456789\r\nabcdefghij\r\nk\r\n==========\r\nl": "0123456789abcdefghijk\n==========\nl",
	})
}

// tokenByToken renders without the fast path, which needs many lines in one write.
func tokenByToken(opts text.Options, stream string) string {
	o := newOutput(opts)
	for token := range escape.Tokens([]byte(stream)) {
		if token[0] == escape.Esc {
			o.write(string(token))
			continue
		}
		for _, r := range string(token) {
			o.write(string(r))
		}
	}
	return o.all()
}

func TestTheFastPathChangesNothing(t *testing.T) {
	pieces := append(streamtest.Plain(), "\r\n", "\r\n", "\r\n", "a\r\n", "b \r\r\n", "\x1b[K", "e\u0301", "£", "\u0085", "\x1b[2A")
	streamtest.Check(t, func(t *rapid.T) {
		opts := text.Options{Cols: 10, Rows: rapid.IntRange(1, 3).Draw(t, "rows"), Painted: rapid.Bool().Draw(t, "painted")}
		stream := strings.Repeat("\r\n", 3) + string(streamtest.Stream(t, pieces))
		if got, want := render(opts, stream), tokenByToken(opts, stream); got != want {
			t.Fatalf("%q gave %q, want %q", stream, got, want)
		}
	})
}

func FuzzRenderer(f *testing.F) {
	f.Add("a日\r\n\x1b[2A\x1b[3;4H\x1b7\x1b[2J\x1b8\x1b[5@\x1b[2P\x1b[4b\x1b[1;2r\x1b[L\x1b[4h\x1b[?6h\te\u0301\x1bM", uint8(0))
	f.Add("ab\r\nc"+note(escape.NoteSize, 3, 2, "")+"\x1b[Hab\r\nc\x1b[?1049h\x1b[?1049l"+note(escape.NoteSecret, 3, 2, "x")+note(escape.NoteRow, 0, 1, ""), uint8(7))
	f.Fuzz(func(t *testing.T, stream string, flags uint8) {
		o := newOutput(text.Options{Cols: 7, Rows: 3, Painted: flags&1 != 0, HardWrap: flags&2 != 0})
		for i, part := range strings.Split(strings.ToValidUTF8(stream, ""), "c") {
			switch o.write(part); int(flags>>2) >> (i % 3 * 2) & 3 {
			case 1:
				o.Flush()
			case 2:
				o.Hide()
			case 3:
				o.Hide()
				o.Show(o.end)
			}
			if got := o.all(); !utf8.ValidString(got) || strings.ContainsAny(got, "\x1b\r\b\a\x00") {
				t.Fatalf("%q gave %q", stream, got)
			}
		}
	})
}
