package launcher

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/holdfast/holdfast/deploy/need"
)

// A powerShell is one way to start PowerShell on this machine.
type powerShell struct {
	name string
	goos string
	argv func(*testing.T) []string
}

func nativePowerShell(name string) powerShell {
	return powerShell{name, runtime.GOOS, func(t *testing.T) []string { return []string{need.Program(t, name)} }}
}

var winePowerShell = powerShell{"wine", "windows", func(t *testing.T) []string {
	return []string{need.Path(t, "HOLDFAST_TEST_WINE"), need.Path(t, "HOLDFAST_TEST_WINE_PWSH")}
}}

func powerShells() []powerShell {
	if runtime.GOOS == "windows" {
		return []powerShell{nativePowerShell("pwsh"), nativePowerShell("powershell")}
	}
	return []powerShell{nativePowerShell("pwsh"), winePowerShell}
}

// path returns a path as this PowerShell's system spells it, quoted.
func (p powerShell) path(path string) string {
	if p.goos != runtime.GOOS {
		path = "Z:" + strings.ReplaceAll(path, "/", `\`)
	}
	return quotePowerShell(path)
}

// prelude defines Launch, which runs a launcher as people do, in a shell with
// strict settings, and reports its failure and whatever it left in that shell.
const prelude = `
Set-StrictMode -Version Latest
function State {
    Get-Variable -Scope Global | ForEach-Object Name
    Get-ChildItem function: | ForEach-Object Name
    Get-ChildItem env: | Where-Object Name -ne Path | ForEach-Object { $_.Name + '=' + $_.Value }
    "$ErrorActionPreference $ProgressPreference $PWD"
}
function Launch($url) {
    $before = $locals = $null
    $before = State
    $locals = @(Get-Variable -Scope 0).Count
    try { irm $url | iex } catch { "Failed: $_" }
    if (@(Get-Variable -Scope 0).Count -gt $locals + 2 -or (Test-Path function:Get-Digest)) { 'Polluted: local names' }
    State | Where-Object { $before -notcontains $_ } | ForEach-Object { "Polluted: $_" }
}
`

// run returns what script prints. The shell must outlive it, unpolluted.
func (p powerShell) run(f *fixture, script string) string {
	t := f.t
	t.Helper()
	dir := t.TempDir()
	file, report := filepath.Join(dir, "test.ps1"), filepath.Join(dir, "report")
	// Wine's console garbles output, and Wine does not pass TEMP on.
	text := fmt.Sprintf("\ufeff%s$env:TEMP = $env:TMP = %s\n$lines = & {\n%s\n'Still here' }\n[IO.File]::WriteAllLines(%s, [string[]]$lines)\n",
		prelude, p.path(f.temp), script, p.path(report))
	must(t, os.WriteFile(file, []byte(text), 0o600))
	cmd := f.command(append(p.argv(t), "-NoProfile", "-ExecutionPolicy", "Bypass", "-Command", ". "+p.path(file))...)
	run := cmd.CombinedOutput
	if p.goos != runtime.GOOS {
		run = func() ([]byte, error) { return runOnTerminal(cmd) }
	}
	printed, err := run()
	out, _ := os.ReadFile(report) // missing if the shell died
	if err != nil || !strings.Contains(string(out), "Still here") || strings.Contains(string(out), "Polluted") {
		t.Fatalf("PowerShell ended with %v\n%s\n%s", err, out, printed)
	}
	return string(out)
}

// runOnTerminal is for Wine, where PowerShell without a console exits at once.
func runOnTerminal(cmd *exec.Cmd) ([]byte, error) {
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200})
	if err != nil {
		return nil, err
	}
	defer terminal.Close()
	printed := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(terminal) // always ends in an error
		printed <- text
	}()
	err = cmd.Wait()
	select {
	case text := <-printed:
		return text, err
	case <-time.After(time.Second): // Wine's services have inherited the terminal
		return nil, err
	}
}

func TestStartInPowerShell(t *testing.T) {
	for _, p := range powerShells() {
		cases := startCases
		if p.goos != runtime.GOOS {
			cases = cases[:2] // Wine is slow to start, and the rest is the same code
		}
		for _, c := range cases {
			t.Run(p.name+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				p.argv(t)
				f := newFixture(t, p.goos, c.change)
				if p.goos == "windows" && c.failure == "" { // as a closed window leaves it
					must(t, os.Mkdir(filepath.Join(f.temp, "holdfast-launcher-999999999-"+strings.Repeat("a", 32)), 0o700))
				}
				out := p.run(f, "Launch "+f.url+"/start.ps1")
				if strings.Contains(out, "Failed") != (c.failure != "") {
					t.Errorf("it printed:\n%s", out)
				}
				wantText(t, out, c.failure)
				f.wantCalls(c.calls...)
			})
		}
	}
}

func TestAReleasesPowerShellLauncherAsksForTheRelay(t *testing.T) {
	t.Parallel()
	p := nativePowerShell("pwsh")
	f := newFixture(t, p.goos, nil)
	const relay = "https://it's.example/$(exit) ’"
	out := p.run(f, fmt.Sprintf("Launch %[1]s; $env:HOLDFAST_URL = %[2]s; Launch %[1]s", f.publish(StartPowerShell), quotePowerShell(relay)))
	wantText(t, out, "Failed: Name your relay first")
	f.wantCalls("version", "pair "+relay+" (temporary)", "device (temporary)")
}

func TestInstallInPowerShellUpgradesARunningCopy(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" && os.Getenv("GITHUB_ACTIONS") == "" {
		t.Skip("it edits the user's PATH, so it runs only under Wine and on GitHub's throwaway machines")
	}
	for _, p := range powerShells() {
		if p.goos == "windows" {
			t.Run(p.name, p.testInstall)
		}
	}
}

func (p powerShell) testInstall(t *testing.T) {
	p.argv(t)
	old := newFixture(t, "windows", nil)
	newer := append(standin(t, "windows"), "newer"...)
	next := newFixture(t, "windows", func(f *fixture) {
		f.offer("holdfast", newer)
		f.offer("holdfast-desktop", []byte("desktop"))
	})
	old.mux.HandleFunc("/hold", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	out := p.run(old, fmt.Sprintf(`
$env:HOLDFAST_INSTALL_DIR = %[1]s
$key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
$saved = $key.GetValue('Path', $null, 'DoNotExpandEnvironmentNames')
$key.SetValue('Path', '%%SystemRoot%%\tools;', 'ExpandString')
try {
    Launch %[2]s/install.ps1
    $running = [Diagnostics.Process]::Start((Join-Path %[1]s holdfast.exe), 'hold %[2]s/hold')
    Launch %[3]s
    "Running: $(-not $running.HasExited)"
    $running.Kill(); $running.WaitForExit()
    Launch %[3]s
    "Saved: $($key.GetValueKind('Path')) $($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames').Replace(%[1]s, 'TARGET'))."
    "Now: $(@($env:Path -split ';' -eq %[1]s).Count)."
} finally {
    if ($saved) { $key.SetValue('Path', $saved, 'ExpandString') } else { $key.DeleteValue('Path') }
}`, p.path(old.home), old.url, next.publish(InstallPowerShell)))

	if strings.Contains(out, "Failed") {
		t.Fatal(out)
	}
	wantText(t, out, "Running: True")
	wantText(t, out, `Saved: ExpandString %SystemRoot%\tools;TARGET.`)
	wantText(t, out, "Now: 1.")
	old.wantCalls("version", "pair URL", "version", "version")
	wantFile(t, filepath.Join(old.home, "holdfast.exe"), newer)
	got := slices.DeleteFunc(names(t, old.home), func(name string) bool { return strings.HasPrefix(name, ".") })
	if want := []string{"holdfast-desktop.exe", "holdfast.exe"}; !slices.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}
