package jobs

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/holdfast/holdfast/protocol"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t *testing.T, store Store, name, output string) *Log {
	t.Helper()
	log, err := store.Begin(name)
	must(t, err)
	_, err = log.Write([]byte(output))
	must(t, err)
	return log
}

func tail(t *testing.T, store Store, name string) Page {
	t.Helper()
	page, err := store.Read(name, nil, 100)
	must(t, err)
	return page
}

func wantCode(t *testing.T, err error, code protocol.Code) {
	t.Helper()
	if got := protocol.AsError(err); got == nil || got.Code != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestPagesRebuildWhatIsKeptOfALongLog(t *testing.T) {
	store, output := Open(t.TempDir()), strings.Repeat("日本語 é😀\n", 700_000)
	must(t, begin(t, store, "big", output).Finish(new(3)))
	var rebuilt strings.Builder
	for cursor := int64(0); cursor < int64(len(output)); {
		page, err := store.Read("BIG", &cursor, 100_003)
		must(t, err)
		if !utf8.ValidString(page.Text) || page.Text != output[page.From:page.To] || cursor > 0 && page.From != cursor || *page.ExitCode != 3 {
			t.Fatalf("from %d: got %d to %d, %+v", cursor, page.From, page.To, page.Status)
		}
		rebuilt.WriteString(page.Text)
		cursor = page.To
	}
	if n := rebuilt.Len(); n < 7<<20 || n > 8<<20 || !strings.HasSuffix(output, rebuilt.String()) {
		t.Errorf("kept %d bytes", n)
	}
	if page := tail(t, store, "big"); page.Text != strings.Repeat("日本語 é😀\n", 5) || page.From != page.To-int64(len(page.Text)) {
		t.Errorf("the tail is %q", page.Text)
	}
}

func TestANameIsReusedOnlyByARunThatStarts(t *testing.T) {
	store := Open(t.TempDir())
	first := begin(t, store, "con", "first\n")
	_, err := store.Begin("con")
	wantCode(t, err, protocol.SessionBusy)
	wantCode(t, store.Forget("con"), protocol.SessionBusy)
	must(t, first.Finish(new(0)))

	must(t, begin(t, store, "con", "").Abandon())
	if page := tail(t, store, "con"); page.Text != "first\n" || page.State != Exited {
		t.Fatalf("after a refused run: %+v", page)
	}
	must(t, begin(t, store, "con", "second\n").Finish(new(1)))
	if page, err := store.Read("con", new(int64(2)), 100); err != nil || page.Text != "second\n" || page.From != 6 {
		t.Fatalf("an old cursor gives %+v, %v", page, err)
	}
	must(t, store.Forget("con"))
	must(t, begin(t, store, "never", "").Abandon())
	if left, err := os.ReadDir(store.dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	wantCode(t, store.Forget("con"), protocol.UnknownSession)
	for _, bad := range []string{"", "../up", "a/b", `a\b`, "a:b", "two words"} {
		_, err := store.Begin(bad)
		wantCode(t, err, protocol.InvalidArgument)
	}
}

func TestTheOldestEndedJobsMakeRoom(t *testing.T) {
	store := Open(t.TempDir())
	running := begin(t, store, "running", "")
	for i := range maxJobs + 1 {
		must(t, begin(t, store, fmt.Sprintf("n%02d", i), "x").Finish(new(0)))
	}
	store.Prune()
	if list := store.List(); len(list) != maxJobs || list[0].State != Running || list[1].Name != "n02" {
		t.Errorf("kept %+v", list)
	}
	must(t, running.Finish(nil))
}
