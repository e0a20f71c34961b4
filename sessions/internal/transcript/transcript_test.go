package transcript

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/streamtest"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

const unlimited = 1 << 30

// feeder stores a scanner's findings. A mark stands for a hidden prompt.
type feeder struct{ *Log }

func (f feeder) Text(p []byte)      { f.Append(p) }
func (f feeder) Styled(p []byte)    { f.Append(p) }
func (f feeder) Note(p []byte)      { f.Append(p) }
func (f feeder) Repeat(char []byte) { f.Append(char) }

func (f feeder) Sequence(seq []byte) {
	c, isCSI := escape.ParseCSI(seq)
	switch s := string(seq); {
	case s == enterAlternate, s == leaveAlternate:
		f.SwitchScreen(seq, s == enterAlternate)
		return
	case isCSI:
		f.Follow(&c)
	}
	f.Append(seq)
}

func (f feeder) Mark(string) {
	f.Hide(f.End())
	f.Append([]byte("prompt\r\n$ "))
	f.Show(f.End())
}

const (
	prompt                         = "\x1b]7717;n;A\a"
	enterAlternate, leaveAlternate = "\x1b[?1049h", "\x1b[?1049l"
)

func fill(keep int, feed func(write func([]byte))) *Log {
	l := New(keep, text.Options{Cols: 20, Rows: 4})
	s := escape.NewScanner(feeder{l}, "n", false)
	feed(s.Write)
	s.Close()
	return l
}

func logOf(stream []byte) *Log { return fill(1<<20, func(write func([]byte)) { write(stream) }) }

func (l *Log) whole() string { return l.Text(Query{Range: Range{0, l.End()}, Budget: unlimited}).Text }

func pages(t *rapid.T, read func(Query) Excerpt, r Range, budget, slack int) string {
	var all string
	for e := (Excerpt{Next: r.From, More: true}); e.More; {
		from := e.Next
		e = read(Query{Range: Range{from, r.To}, Budget: budget, Page: true})
		if len(e.Text) > budget+slack || !utf8.ValidString(e.Text) || e.More && e.Next <= from || e.Omitted.From != e.Omitted.To {
			t.Fatalf("the page at %d is %+v", from, e)
		}
		all += e.Text
	}
	return all
}

func TestCutsChangeNothing(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		stream := streamtest.Stream(t, append(streamtest.Wild(), prompt))
		cut := fill(1<<20, func(write func([]byte)) { streamtest.Cut(t, stream, write) })
		if got, want := cut.whole(), logOf(stream).whole(); got != want || strings.Contains(got, "prompt") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestPagesRebuildTheWhole(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		l, budget := logOf(streamtest.Stream(t, append(streamtest.Plain(), prompt, "\r\n1\r2\r\n"))), rapid.IntRange(minPage, 200).Draw(t, "budget")
		if got := pages(t, l.Text, Range{0, l.End()}, budget, 0); got != l.whole() {
			t.Fatalf("got %q, want %q", got, l.whole())
		}
		if got := pages(t, l.Raw, Range{0, l.End()}, budget, 16); got != string(l.Bytes(0, l.End())) {
			t.Fatalf("the raw pages are %q", got)
		}
	})
}

func TestHeadOmittedAndTailRebuildTheWhole(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		stream := []byte(strings.Repeat(string(streamtest.Stream(t, streamtest.Plain())), 20))
		l, budget := logOf(stream), rapid.IntRange(8*len(gapLine), 600).Draw(t, "budget")
		e := l.Text(Query{Range: Range{0, l.End()}, Budget: budget})
		if len(e.Text) > budget || e.Next != l.End() {
			t.Fatalf("got %+v", e)
		}
		got := e.Text
		if head, tail, cut := strings.Cut(e.Text, gapLine); cut {
			exact := l.Text(Query{Range: Range{0, e.Omitted.From}, Budget: unlimited}).Text
			if head != exact && head != exact+"\n" || tail == "" {
				t.Fatalf("the head is %q, not %q, before the tail %q", head, exact, tail)
			}
			got = exact + pages(t, l.Text, e.Omitted, budget, 0) + tail
		}
		if got != l.whole() {
			t.Fatalf("got %q, want %q", got, l.whole())
		}
	})
}

func TestAnUnfinishedLineIsReturnedAgain(t *testing.T) {
	l := logOf([]byte("done\r\n50%"))
	e := l.Text(Query{Range: Range{0, l.End()}, Budget: 100, Growing: true})
	l.Append([]byte("\r100%"))
	if next := l.Text(Query{Range: Range{e.Next, l.End()}, Budget: 100}); e.Text != "done\n50%" || next.Text != "100%" {
		t.Errorf("got %+v, then %+v", e, next)
	}
}

func TestWhatIsNoLongerKeptIsReported(t *testing.T) {
	l := fill(100<<10, func(write func([]byte)) {
		write([]byte("first\r\n"))
		for range 50000 {
			write([]byte("\x1b[1m日本\x1b[0m\r\n"))
		}
	})
	oldest := l.Clamp(0)
	page := l.Text(Query{Range: Range{0, l.End()}, Budget: 300, Page: true})
	if page.Omitted != (Range{0, oldest}) || strings.Trim(page.Text, "日本\n") != "" || l.End()-oldest < 100<<10 {
		t.Errorf("the first page is %+v", page)
	}
	if e := l.Text(Query{Range: Range{0, l.End()}, Budget: 300}); !strings.HasPrefix(e.Text, "first\n") || e.Omitted.From == 0 || e.Omitted.To < oldest {
		t.Errorf("the head and tail are %+v", e)
	}
	if e := l.Raw(Query{Range: Range{0, l.End()}, Budget: 300}); e.Omitted.From != 0 || e.Text != string(l.Bytes(e.Omitted.To, l.End())) {
		t.Errorf("the raw tail is %+v", e)
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add([]byte("one\r\nt日o\rT"+prompt+"\x1b[Athree"), uint8(2), uint8(5))
	f.Fuzz(func(t *testing.T, stream []byte, from, budget uint8) {
		l := logOf(stream)
		q := Query{Range: Range{l.Align(min(int64(from), l.End())), l.End()}, Budget: int(budget) + 1, Growing: from%2 == 0}
		for _, q.Page = range []bool{false, true} {
			for _, e := range []Excerpt{l.Text(q), l.Raw(q)} {
				if !utf8.ValidString(e.Text) || e.Next < q.From || e.Next > q.To || l.Align(e.Next) != e.Next || e.More && e.Next == q.From {
					t.Fatalf("%+v gave %+v", q, e)
				}
			}
			if e := l.Text(q); len(e.Text) > q.Budget && (!q.Page || len(e.Text) > minPage) {
				t.Fatalf("%+v gave %+v", q, e)
			}
		}
	})
}
