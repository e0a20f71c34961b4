package control

import (
	"path/filepath"
	"testing"
	"time"
)

func TestAProcessInAPackagedAppsCopyOfTheHomeIsFound(t *testing.T) {
	local := t.TempDir()
	t.Setenv("LOCALAPPDATA", local)
	start := func(app string) {
		server := NewServer(Config{Role: "mcp", Events: new(Feed)})
		t.Cleanup(server.Close)
		if err := server.Listen(filepath.Join(local, "Packages", app, "LocalCache", "Local", "Holdfast")); err != nil {
			t.Fatal(err)
		}
	}
	start("Claude_pzs8sxrjxfjjc")
	start("Some.Game_8wekyb3d8bbwe")
	home, started := filepath.Join(local, "Holdfast"), make(chan struct{}, 8)
	if err := Watch(t.Context(), home, func() { started <- struct{}{} }); err != nil {
		t.Fatal(err)
	}
	start("Claude_pzs8sxrjxfjjc")
	select {
	case <-started:
	case <-time.After(time.Minute):
		t.Error("the second process was not noticed")
	}
	if found, err := List(t.Context(), home); err != nil || len(found) != 2 {
		t.Errorf("found %v, %v", found, err)
	}
}
