//go:build unix

package qualify

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func TestAKilledHolderLeavesNoShellsFolder(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	relay, machine := rig.StartRelay(t), rig.NewMachine(t)
	temporary := filepath.Join(t.TempDir(), "it's $a *")
	rig.Must(t, os.Mkdir(temporary, 0o700))
	machine.Env = append(machine.Env, "TMPDIR="+temporary)
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	wantOutput(t, relay.Client().View("run", rig.Args{"command": `echo kept >"$TMPDIR/other"`}), "", 0)
	folders := func() []string {
		found, err := filepath.Glob(filepath.Join(filepath.Dir(temporary), "*", "holdfast-[0-9]*"))
		rig.Must(t, err)
		return found
	}
	if len(folders()) != 1 {
		t.Fatalf("the shell's folders are %q", folders())
	}
	rig.Must(t, syscall.Kill(machine.HolderPID(), syscall.SIGKILL))
	// What removes it is no child of this process, so there is nothing to wait on.
	for deadline := time.Now().Add(rig.Patience); len(folders()) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%q is left", folders())
		}
	}
	wantFile(t, filepath.Join(temporary, "other"), "kept\n")
}
