package detached

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
)

func TestAPanicInARequestIsRecordedAndNeverReadsAsNothingDone(t *testing.T) {
	t.Parallel()
	// It has no Holder, so every request for the shells panics.
	client := &attached{pushed: make(chan struct{}, 1)}
	s := &server{home: t.TempDir(), clients: map[string]*attached{"test": client}, starts: map[startID]context.CancelFunc{}}
	listener := control.NewServer(s.requests())
	defer listener.Close()
	current := &connection{client: listener.Client(), starts: listener.Client().Repeater(callStart, 0), id: "test"}

	if _, err := current.List(t.Context(), ""); err == nil || holderLeft(err) {
		t.Errorf("a listing gives %v, so it would be asked for again and again", err)
	}
	_, wait, err := current.Start(t.Context(), request(protocol.TerminalInput, holder.Args{SessionID: "work"}))
	must(t, err)
	if _, err := wait(t.Context()); !errors.Is(err, errMayHaveRun) {
		t.Errorf("a start gives %v", err)
	}
	traces, err := os.ReadFile(filepath.Join(s.home, "run", "holder.crash"))
	if must(t, err); strings.Count(string(traces), "nil pointer") != 2 || !strings.Contains(string(traces), "holder.(*Holder).List") {
		t.Errorf("the file has:\n%s", traces)
	}
	if warnings := client.take(); len(warnings) != 2 {
		t.Errorf("the client is told %+v", warnings)
	}
}
