package edit

import (
	"os"
	"testing"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

// A folder that Docker made belongs to root: it can be renamed and copied, but not emptied.
func TestWhatADeleteLeavesBehindIsNamed(t *testing.T) {
	set, err := roots.NewSet(nil, "")
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	item, err := set.Resolve(roots.Name{Root: roots.Root{Name: "w", Path: t.TempDir()}, Rel: "rest"})
	if err != nil {
		t.Fatal(err)
	}
	if got := whereabouts(item, "bin", nil); got != "bin" {
		t.Errorf("with nothing left: %s", got)
	}
	if err := os.Mkdir(item.Host(), 0o700); err != nil {
		t.Fatal(err)
	}
	if got, want := whereabouts(item, "bin", nil), "bin (what the system would not remove is also left at "+item.Host()+")"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
