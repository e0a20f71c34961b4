package sessions

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// powerShells are those that this system can have.
func powerShells() string {
	if runtime.GOOS == "windows" {
		return "pwsh powershell"
	}
	return "pwsh"
}

// exit3 runs a native program that exits with code 3.
func exit3() string {
	if runtime.GOOS == "windows" {
		return "cmd /c exit 3"
	}
	return "sh -c 'exit 3'"
}

func TestPowerShellRunsCommandsWhole(t *testing.T) {
	eachShell(t, powerShells(), func(t *testing.T, r rig) {
		r.check(`$v='a"b'; function f { "f:$args" }; $null = mkdir sub; cd sub`, "", 0)
		v := r.run(`1..2 | % { "$v-$_" }; f 1`)
		if r.is(v, "a\"b-1\na\"b-2\nf:1\n", 0); v.Cwd != filepath.Join(r.home, "sub") {
			t.Errorf("cwd is %q", v.Cwd)
		}
		r.check("if ($true) {\n\n  $s = @'\na\tb\n'@\n}\nelse { 'no' }\n$s.IndexOf([char]9)", "1\n", 0)
		r.check("Write-Host -NoNewline abc", "abc\n", 0) // PowerShell ends the line itself
		r.check("'"+strings.Repeat("x", 100000)+"'.Length", "100000\n", 0)
		r.check("'y' * 500", strings.Repeat("y", 500)+"\n", 0)
		r.check("Write-Progress a -PercentComplete 5; Start-Sleep -Milliseconds 300; 'done'", "done\n", 0)
		r.check("# only a comment", "", 0)
		r.has(r.run("[pscustomobject]@{ Name = 'row' }"), "----\nrow\n", 0)
		r.check("'日' > w.txt; Get-Content w.txt", "日\n", 0)
		if got, err := os.ReadFile(filepath.Join(r.home, "sub", "w.txt")); err != nil || !strings.Contains(string(got), "日") {
			t.Errorf("the file holds %q, %v", got, err)
		}
	})
}

func TestPowerShellGivesTheCodeThatBashWould(t *testing.T) {
	eachShell(t, powerShells(), func(t *testing.T, r rig) {
		for _, c := range []struct {
			command, says string
			code          int
		}{
			{exit3(), "", 3},
			{"$LASTEXITCODE", "3", 0},
			{exit3(), "", 3},
			{"Get-Item nope", "nope", 1},
			{"throw 'x'", "x", 1},
			{"1 +* 2", "ParserError", 1},
			{"'ok'", "ok", 0},
			{exit3() + "; 'ok'", "ok", 0},
			{exit3() + "; Get-Item nope", "nope", 1},
			{"Get-Item nope; " + exit3(), "nope", 3},
			{exit3() + "; throw 'x'", "x", 1},
			{"Get-Item nope -ErrorAction SilentlyContinue", "", 1},
			{"Get-Item nope -ErrorAction Ignore", "", 1},
			{"function g { }", "", 0},
			{exit3(), "", 3},
			{"foreach ($i in @()) { }", "", 0},
			{"no-such-command", "no-such-command", 1},
			{"try { throw 'x' } catch { 'caught' }", "caught", 0},
			{"'exit 5' > five.ps1; Set-ExecutionPolicy Bypass -Scope Process -ErrorAction Ignore 2>$null", "", -1},
			{"./five.ps1", "", 5},
			{"function inner { " + exit3() + " }; function outer { 'a'; inner }; outer", "a", 3},
			{"outer; 'ok'", "ok", 0},
			{"function ok { inner; 'ok' }; ok", "ok", 0},
			{"function early { inner; if ($LASTEXITCODE) { return }; inner }; early", "", 0},
			{"$text = & { " + exit3() + " }", "", 3},
			{"'one' | ForEach-Object { " + exit3() + " }", "", 3},
			{"function tidy { try { " + exit3() + " } finally { 'tidied' } }; tidy", "tidied", 3},
			{"try { " + exit3() + " } finally { 'tidied' }", "tidied", 3},
			{"try { " + exit3() + "; throw 'x' } catch { 'handled' }", "handled", 0},
			{"function branch { if ($true) { " + exit3() + " } }; branch", "", 3},
			{"function skipped { " + exit3() + "; if ($false) { " + exit3() + " } }; skipped", "", 0},
			{`Invoke-Expression "` + exit3() + `"`, "", 3},
			{"function returns { if ($args) { return inner }; return " + exit3() + " }; returns", "", 3},
			{"function guarded { if ($args) { return }; " + exit3() + " }; guarded", "", 3},
			{"inner; guarded early", "", 0},
			{"inner; if ($false) { inner }", "", 0},
			{"function call($program) { & $program $args }; call " + exit3(), "", 3},
			{"function wrapped { $lines = @(inner) }; wrapped", "", 3},
			{"[void](" + exit3() + ")", "", 3},
			{"@(1).ForEach({ inner })", "", 3},
			{"inner; $text = ('a').ToUpper()", "", 0},
		} {
			t.Log(c.command)
			if v := r.run(c.command); c.code >= 0 {
				r.has(v, c.says, c.code)
			}
		}
	})
}

func TestPowerShellAsks(t *testing.T) {
	eachShell(t, powerShells(), func(_ *testing.T, r rig) {
		r.shows(r.run("'got ' + (Read-Host 'Name')"), StateInput, "Name: ")
		r.is(r.sendFor("never", "Ann\n"), "Ann\ngot Ann\n", 0)

		r.shows(r.run("$s = Read-Host -AsSecureString 'Key'; $s.Length"), StateSecret, "Key: ")
		r.secret("abcd")
		r.has(r.until(StateIdle), "\n4\n", 0)

		r.shows(r.run("$Host.UI.PromptForChoice('Title', 'Sure?', @('&Yes', '&No'), 0)"), StateInput, "Sure?")
		r.has(r.sendFor("never", "n\n"), "1\n", 0)

		r.check("Write-Host -NoNewline 'Unpacking... '; Start-Sleep 1; 'ok'", "Unpacking... ok\n", 0)

		r.send("if ($true) {\n")
		r.until(StateInput)
		r.has(r.sendFor("never", "'inside' }\n"), "inside\n", 0)
		r.send("if ($true) {\n")
		r.until(StateInput)
		if v := r.send("", "ctrl-c"); strings.TrimSpace(v.Output) != "" {
			t.Errorf("Ctrl-C shows as %q", v.Output)
		}
		r.until(StateIdle)
		r.check("'after'", "after\n", 0)
	})
}
