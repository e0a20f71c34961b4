//go:build unix

package recordings

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestALongRecordingKeepsItsLatestPartsWithinTheLimit(t *testing.T) {
	manager := must(sessions.NewManager(sessions.Config{Profiles: map[string]sessions.Profile{"bash": {Command: need.Program(t, "bash")}}}))
	home, asked := t.TempDir(), make(chan struct{})
	recorder := New(manager, Config{Home: home, Warn: t.Errorf, Wanted: func(string) bool { close(asked); return true }})
	t.Cleanup(manager.Subscribe(recorder.Observe))
	recorder.fileLimit, recorder.folderLimit = 100<<10, 600<<10
	session := must(manager.Open(t.Context(), "bash", sessions.OpenOptions{}))
	<-asked
	must(session.Run(t.Context(), `seq -f '%g é' 200000; printf '\377end\n'`, sessions.Wait{Timeout: time.Minute}))
	if err := manager.Shutdown(context.Background()); err != nil {
		t.Fatal(err)
	}
	recorder.Close()

	var output strings.Builder
	size, files := 0, must(filepath.Glob(filepath.Join(home, "recordings", "*.cast")))
	for _, file := range files {
		text := string(must(os.ReadFile(file)))
		size += len(text)
		first, events, _ := strings.Cut(text, "\n")
		var head header
		if err := json.Unmarshal([]byte(first), &head); err != nil || head.Version != 2 || head.Width == 0 {
			t.Fatalf("%s begins with %s", file, first)
		}
		for line := range strings.Lines(events) {
			var seconds float64
			var code, data string
			if err := json.Unmarshal([]byte(line), &[]any{&seconds, &code, &data}); err != nil || code != "o" {
				t.Fatalf("%s has the line %.80s: %v", file, line, err)
			}
			output.WriteString(data)
		}
	}
	// A file ends with the frame that takes it past its limit.
	if len(files) < 2 || size > 800<<10 || !strings.Contains(output.String(), "\n200000 é\r\n\ufffdend") || strings.Count(output.String(), "\ufffd") != 1 {
		t.Errorf("%d files of %d bytes end with %q", len(files), size, output.String()[max(0, output.Len()-80):])
	}
}
