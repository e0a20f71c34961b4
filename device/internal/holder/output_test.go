package holder

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

func openBashForOutput(t testing.TB) (*Holder, *sessions.Session) {
	t.Helper()
	bash := need.UnixProgram(t, "bash")
	t.Setenv("HOME", t.TempDir())
	h, err := New(Options{Home: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close(context.Background()) })
	if err := h.Configure(t.Context(), Config{Sessions: sessions.Config{Profiles: map[string]sessions.Profile{"bash": {Command: bash}}}}); err != nil {
		t.Fatal(err)
	}
	session, err := h.manager.Open(t.Context(), "bash", sessions.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return h, session
}

func runForOutput(t testing.TB, session *sessions.Session, command string) {
	t.Helper()
	if view, err := session.Run(t.Context(), command, sessions.Wait{Timeout: 2 * time.Minute}); err != nil || view.State != sessions.StateIdle {
		t.Fatalf("%s: %+v, %v", command, view, err)
	}
}

// A page that applies each update has the same blocks as one that fetches them,
// and together they are the text: nothing is lost or doubled where two meet.
func TestBlocksAddUpToTheOutput(t *testing.T) {
	h, session := openBashForOutput(t)
	text, _ := h.source(session.ID())
	viewer, page := outputViewer{text: text, sent: map[int64][]owner.Part{}, version: -1}, map[int64][]owner.Part{}
	var want strings.Builder
	for i, size := range []int{3, 5000, 1, 9000, 200, 7, 12000, 160, 6000, 2, 4000} {
		runForOutput(t, session, fmt.Sprintf(`printf 'spin\r\033[K'; printf 'é%%.0s' {1..%d}; echo; printf '\033[31m%%s\033[m\n' %d`, size, i))
		fmt.Fprintf(&want, "%s\n%d\n", strings.Repeat("é", size), i)
		update, _, err := viewer.next()
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range update.Blocks {
			before := page[block.Index]
			if block.KeepLines > 0 {
				block.Parts[0].Text = strings.Join(strings.SplitAfter(before[block.KeepParts].Text, "\n")[:block.KeepLines], "") + block.Parts[0].Text
			}
			page[block.Index] = slices.Concat(before[:block.KeepParts], block.Parts)
		}
	}
	fetched, err := h.outputBlocks(t.Context(), owner.BlockQuery{SessionTarget: owner.SessionTarget{SessionID: session.ID()}, Bytes: maxBlockBytes})
	if err != nil || len(fetched) < 4 {
		t.Fatalf("%d blocks, %v", len(fetched), err)
	}
	output := func(parts []owner.Part) (text string) {
		for _, part := range parts {
			if part.Kind == "" {
				text += part.Text
			}
		}
		return text
	}
	var got strings.Builder
	for _, block := range fetched {
		if got.WriteString(output(block.Parts)); output(page[block.Index]) != output(block.Parts) {
			t.Errorf("the updates left block %d different", block.Index)
		}
	}
	if got.String() != want.String() {
		t.Errorf("the blocks hold %d bytes, want %d", got.Len(), want.Len())
	}
}

// BenchmarkOutputPage times what a session's page asks of a full session.
func BenchmarkOutputPage(b *testing.B) {
	h, session := openBashForOutput(b)
	runForOutput(b, session, `seq -f "line %g of a build, with words enough to fill the row" 160000`)
	text, _ := h.source(session.ID())
	b.Run("end", func(b *testing.B) {
		for b.Loop() {
			viewer := outputViewer{text: text, sent: map[int64][]owner.Part{}, version: -1}
			if update, _, err := viewer.next(); err != nil || len(update.Blocks) != 2 {
				b.Fatal(update.OutputStatus, err)
			}
		}
	})
	b.Run("find", func(b *testing.B) {
		for b.Loop() {
			if found, err := h.findInOutput(b.Context(), owner.FindQuery{SessionTarget: owner.SessionTarget{SessionID: session.ID()}, Text: "LINE 70000"}); err != nil || len(found) != 1 {
				b.Fatal(found, err)
			}
		}
	})
}
