package transcript

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/sessions/internal/conptytest"
	"github.com/holdfast/holdfast/sessions/internal/streamtest"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

func (l *Log) from(at int64) string {
	return l.Text(Query{Range: Range{at, l.End()}, Budget: unlimited}).Text
}

func TestAReadKnowsWhatWasSetLongBeforeItsCursor(t *testing.T) {
	const bar = "\x1b7\x1b[4;0f[###...]\x1b8"
	step := "unpacking\r\n" + bar
	for name, c := range map[string]struct{ before, after, want string }{
		"a scroll region":      {"\x1b[0;3r" + strings.Repeat(step, 5000), "a\r\n" + bar + "b\r\n" + bar, "a\nb\n"},
		"the cursor's row":     {"top\r\n" + strings.Repeat("\r50%", 20000), "\r\na\x1b[4;1Hb", "\na\nb"},
		"the alternate screen": {"one\r\n" + enterAlternate + strings.Repeat("drawn\r\n", 100000), "x" + leaveAlternate + "a\x1b[4;1Hb", "a\n\nb"},
	} {
		if got := logOf([]byte(c.before + c.after)).from(int64(len(c.before))); got != c.want {
			t.Errorf("after %s, got %q, want %q", name, got, c.want)
		}
	}
}

func TestOutputIsReadAtTheSizeThatItWasPrintedAt(t *testing.T) {
	l := logOf([]byte("0123456789abcdefghijkl\rK\r\n"))
	l.Resize(10, 3)
	l.Append([]byte("0123456789ab\rA\r\n"))
	if got, want := l.whole(), "0123456789abcdefghijKl\n0123456789Ab\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatIsOnTheScreenCanBeLeftOut(t *testing.T) {
	l := logOf([]byte("1\r\n2\r\n3\r\n4\r\n5\r\n6"))
	e := l.Text(Query{Range: Range{0, l.End()}, Budget: 100, Growing: true, OffScreen: true})
	if rest := l.from(e.Next); e.Text != "1\n2\n" || rest != "3\n4\n5\n6" {
		t.Errorf("got %q, and then %q", e.Text, rest)
	}
}

func TestPagesOfAPaintedStreamRebuildTheWhole(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`([a-z]{1,50})?`), 1, 30).Draw(t, "lines")
		painter := conptytest.NewPainter(20, 4)
		painter.Write([]byte(strings.Join(lines, "\r\n") + "\r\n"))
		painter.Paint()
		l := New(1<<20, text.Options{Cols: 20, Rows: 4, Painted: true})
		l.Append(painter.Take())
		if got, want := pages(t, l.Text, Range{0, l.End()}, 60, 0), strings.Join(lines, "\n")+"\n"; got != want {
			t.Fatalf("got %q, want %q from %q", got, want, l.Bytes(0, l.End()))
		}
	})
}

func TestBlocksAreTheTextInWholeLinesWithTheirCursors(t *testing.T) {
	var stream []byte
	for n := range 30000 {
		stream = fmt.Appendf(stream, []string{"line %d\r\n", "\x1b[1mline\x1b[m %d\r\n", "50%%\r\x1b[Kline %d\r\n"}[n/5000%3], n)
		if n%10000 == 0 {
			stream = append(stream, strings.Repeat("long ", 30000)+"\r\n"+prompt...)
		}
	}
	l := logOf(append(stream, "unfinished"...))
	var all []byte
	for b := range l.Blocks(0, l.End()) {
		all = append(all, b.Text...)
		index := 0
		for i, line := range slices.Collect(strings.Lines(string(b.Text))) {
			if index += len(line); i%997 != 0 {
				continue
			}
			e := l.Text(Query{Range: Range{b.Cursor(index - 1), l.End()}, Budget: len(line), Page: true})
			if e.Text != line {
				t.Fatalf("the cursor of %.40q reads %.40q", line, e.Text)
			}
		}
	}
	if string(all) != l.whole() || !strings.HasSuffix(string(all), "line 29999\nunfinished") {
		t.Errorf("the blocks have %d bytes, and the text %d", len(all), len(l.whole()))
	}
}

func TestBlocksReportWhatWasDroppedMeanwhile(t *testing.T) {
	more := []byte(strings.Repeat("line\r\n", 200000))
	l := fill(len(more), func(write func([]byte)) { write(more) })
	var missed []Range
	for b := range l.Blocks(0, l.End()) {
		if missed = append(missed, b.Missed); len(missed) == 1 {
			l.Append(more[:len(more)/2])
		}
	}
	if len(missed) < 2 || missed[0] != (Range{}) || missed[1].To != l.Clamp(0) || missed[1].From == 0 {
		t.Errorf("the blocks missed %v", missed)
	}
}

func BenchmarkBlocks(b *testing.B) {
	const line = "2027-01-01T08:00:00Z INFO request served path=/api/items status=200 id=%d"
	for _, c := range []struct{ name, format string }{
		{"numbers", "%d\r\n"}, {"log", line + "\r\n"}, {"coloured", "\x1b[32m" + line + "\x1b[0m\r\n"},
		{"redrawn", "50%%\r\x1b[K" + line + "\r\n"}, {"one line", line},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := New(8<<20, text.Options{Cols: 160, Rows: 40})
			for n := 0; l.End() < 8<<20-200; n++ {
				l.Append(fmt.Appendf(nil, c.format, n))
			}
			b.SetBytes(l.End())
			for b.Loop() {
				for range l.Blocks(0, l.End()) {
				}
			}
		})
	}
}
