package sessions

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/deploy/need"
)

// These tests hold under Wine as well as on Windows. They avoid what Wine's
// console lacks: escape sequences, resizing and Ctrl-C.

func windowsPwsh(t *testing.T) string {
	t.Helper()
	if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
		return need.Path(t, "HOLDFAST_TEST_WINE_PWSH")
	}
	return need.Program(t, "pwsh")
}

func openConPTY(t *testing.T, p Profile, opts OpenOptions) rig {
	t.Helper()
	p.Cwd = t.TempDir()
	m, err := NewManager(Config{Profiles: map[string]Profile{"shell": p}})
	must(t, err)
	t.Cleanup(func() { must(t, m.Shutdown(context.WithoutCancel(t.Context()))) })
	s, err := m.Open(t.Context(), "", opts)
	must(t, err)
	return rig{s, t, p.Cwd}
}

func openWindowsPwsh(t *testing.T, opts OpenOptions) rig {
	t.Helper()
	r := openConPTY(t, Profile{Command: windowsPwsh(t), Args: []string{"-NoProfile"}}, opts)
	r.until(StateIdle)
	return r
}

func TestConPTYPwshCommands(t *testing.T) {
	t.Parallel()
	shared := openWindowsPwsh(t, OpenOptions{})
	var lines strings.Builder
	for i := range 300 {
		fmt.Fprintln(&lines, i+1)
	}
	for _, c := range []struct {
		command, output string
		code            int
	}{
		{`$kept = 'a"b'`, "", 0},
		{`1..2 | % { "$kept-$_" }`, "a\"b-1\na\"b-2\n", 0},
		{`cmd /c exit 3`, "", 3},
		{`'ok'`, "ok\n", 0},
		{`cmd /c exit 3; 'ok'`, "ok\n", 0},
		{`cmd /c "echo boom& exit 4"`, "boom\n", 4},
		{`Write-Host -NoNewline abc`, "abc\n", 0}, // PowerShell itself ends the line
		{`'a'; ''; ''; '  b'`, "a\n\n\n  b\n", 0},
		{`'é ü ¤ Ж'`, "é ü ¤ Ж\n", 0},
		{"if ($true) {\n$s = @'\na\tb\n'@\n[int]$s[1]\n}", "9\n", 0},
		{`'` + strings.Repeat("x", 100000) + `'.Length`, "100000\n", 0},
		{`1..300`, lines.String(), 0},
		{`'after scrolling'`, "after scrolling\n", 0},
		{`'a'; ''; ''; '  b'`, "a\n\n\n  b\n", 0},
		{`'x' * 500`, strings.Repeat("x", 500) + "\n", 0},
	} {
		t.Run(clip(c.command, 30), func(t *testing.T) { rig{shared.Session, t, ""}.check(c.command, c.output, c.code) })
	}
	for command, says := range map[string]string{`Get-Item nope`: "nope", `throw 'oops'`: "oops", `echo "unclosed`: "ParserError"} {
		t.Run(command, func(t *testing.T) {
			r := rig{shared.Session, t, ""}
			r.has(r.run(command), says, 1)
			r.check(`'ok'`, "ok\n", 0)
		})
	}
	shared.has(shared.run(`Clear-Host; 'cleared'`), "cleared", 0)
	shared.check(`'ok'`, "ok\n", 0)
	must(t, os.Mkdir(filepath.Join(shared.home, "my dír"), 0o700))
	shared.check(`cd 'my dír'`, "", 0)
	if v := shared.run(`Split-Path -Leaf $PWD`); v.Output != "my dír\n" || filepath.Base(v.Cwd) != "my dír" {
		t.Errorf("after cd, got %+v", v)
	}
	if v := shared.run(`exit 7`); v.State != StateExited || v.ExitCode == nil || *v.ExitCode != 7 {
		t.Errorf("after exit, got %+v", v)
	}
}

// Every mark is wider than this terminal, and the prompt's length moves the break.
func TestConPTYMarksBrokenAtTheMargin(t *testing.T) {
	t.Parallel()
	r := openWindowsPwsh(t, OpenOptions{Cols: 12, Rows: 10})
	for n := 1; n <= 12; n++ {
		folder := filepath.Join(r.home, strings.Repeat("d", n))
		must(t, os.Mkdir(folder, 0o700))
		r.check(fmt.Sprintf(`cd '%s'; 'n%d'; cmd /c exit %[2]d`, folder, n), fmt.Sprintf("n%d\n", n), n)
	}
}

func TestConPTYPwshInputAndClose(t *testing.T) {
	t.Parallel()
	r := openWindowsPwsh(t, OpenOptions{})
	r.is(r.sendFor("never", "echo hi\r"), "hi\n", 0)
	r.is(r.sendFor("never", "'é"+strings.Repeat("x", 300)+"'.Length\r"), "301\n", 0)
	r.send("half a line")
	r.check(`'clean'`, "clean\n", 0)

	r.shows(r.run(`$name = Read-Host 'Name'; "hello $name"`), StateInput, "Name:")
	r.send("Ada\r")
	r.has(r.until(StateIdle), "hello Ada\n", 0)
	r.shows(r.run(`(Read-Host -AsSecureString 'Key').Length`), StateSecret, "Key:")
	r.send("abcd\r")
	r.has(r.until(StateIdle), "4\n", 0)

	v := r.run(`(Start-Process -PassThru -WindowStyle Hidden ping '-n 300 127.0.0.1').Id`)
	pid, err := strconv.Atoi(strings.TrimSpace(v.Output))
	must(t, err)
	child, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	must(t, err)
	defer func() { must(t, windows.CloseHandle(child)) }()
	must(t, r.manager.Shutdown(t.Context()))
	if event, _ := windows.WaitForSingleObject(child, 0); event != windows.WAIT_OBJECT_0 {
		t.Error("a child with a console of its own survived")
	}
}

func TestConPTYCmdWorksWithoutIntegration(t *testing.T) {
	t.Parallel()
	r := openConPTY(t, Profile{Command: "cmd.exe"}, OpenOptions{})
	r.until(StateInput)
	r.sendFor(`1233`, "set /a kept=1000+233\r")
	if v := r.sendFor(`1234`, "set /a kept+1\r"); v.ExitCode != nil || !strings.Contains(v.Output, "1234") {
		t.Errorf("got %+v; want 1234 and no exit code\n%s", v, r.dump())
	}
	r.send("exit 5\r")
	if v := r.until(StateExited); v.ExitCode == nil || *v.ExitCode != 5 {
		t.Errorf("after exit, got %+v", v)
	}
}
