package pty

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

func detach(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

func cmdSpec(args ...string) Spec {
	return Spec{Path: filepath.Join(os.Getenv("SystemRoot"), `System32\cmd.exe`), Args: args, Env: os.Environ(), Cols: 120, Rows: 30}
}

func TestCmdTakesTypingAndGivesItsCode(t *testing.T) {
	t.Parallel()
	terminal, d := drive(t, cmdSpec())
	d.Expect(">")
	d.Type("set /a 1000+234\r")
	d.Expect("1234")
	d.Type("exit -2\r")
	if code := terminal.Wait(); code != -2 {
		t.Errorf("exit code %d, want -2", code)
	}
}

func TestResize(t *testing.T) {
	t.Parallel()
	if underWine() {
		t.Skip("Wine does not implement ResizePseudoConsole")
	}
	terminal, d := drive(t, cmdSpec())
	d.Expect(">")
	if err := terminal.Resize(97, 30); err != nil {
		t.Fatal(err)
	}
	d.Type("mode con\r")
	d.Expect(`97\b`)
}

func TestExitRacingCloseLeavesNoHandle(t *testing.T) {

	for i := range 10 {
		started, d := drive(t, cmdSpec("/c", "exit"))
		if i%2 == 0 {
			started.Wait()
		}
		if err := started.Close(); err != nil {
			t.Fatal(err)
		}
		d.Rest()
		last, _ := started.(*terminal)
		<-last.hungUp
		if len(last.Processes()) != 0 || last.input.Close() == nil || last.output.Close() == nil {
			t.Fatal("Close left a process or a pipe open")
		}
	}
}

func TestEnvironmentBlock(t *testing.T) {
	t.Parallel()
	block, err := environmentBlock([]string{"b=1", "Path=old", "A=日", "PATH=new"})
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Split(string(utf16.Decode(block)), "\x00")
	want := []string{"A=日", "b=1", "PATH=new", "SYSTEMROOT=" + os.Getenv("SystemRoot"), "", ""}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
