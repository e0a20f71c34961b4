package proctree

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

func TestAProgramWithAWindowIsSparedOnlyIfAsked(t *testing.T) {
	for _, spare := range []bool{true, false} {
		cmd := exec.Command("cmd.exe", "/q", "/k", "start notepad.exe")
		input, err := cmd.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { input.Close() })
		tree, err := Start(cmd, Options{SpareOwners: spare})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = tree.End() })
		notepad := awaitWindow(t, tree)
		handle, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, uint32(notepad))
		if err != nil {
			t.Fatal(err)
		}
		spared, err := tree.End()
		_ = cmd.Wait()
		state, _ := windows.WaitForSingleObject(handle, 200)
		_, _ = windows.TerminateProcess(handle, 0), windows.CloseHandle(handle)
		named := slices.ContainsFunc(spared, func(s Spared) bool { return s.PID == notepad && s.Name == "notepad.exe" })
		if alive := state != windows.WAIT_OBJECT_0; err != nil || alive != spare || named != spare {
			t.Errorf("asked to spare: %v. Alive: %v, spared %v, %v", spare, alive, spared, err)
		}
	}
}

// awaitWindow polls, since Windows tells only a program with a message loop of new windows.
func awaitWindow(t *testing.T, tree *Tree) (pid int) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if programs, _ := windowed(tree.Members(), tree.root); len(programs) > 0 {
			return programs[0].PID
		}
	}
	if os.Getenv("HOLDFAST_TEST_REQUIRE") == "" {
		t.Skip("Notepad showed no window: there is no desktop, or it is the Store's Notepad")
	}
	t.Fatal("Notepad showed no window")
	return 0
}
