package sessions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestPowerShellShowsEveryValue(t *testing.T) {
	eachShell(t, powerShells(), func(t *testing.T, r rig) {
		long := strings.Repeat("p", 170)
		const wide = "[pscustomobject]@{ Path = 'p' * 170; Size = 12345 }"
		for command, values := range map[string][]string{
			"[pscustomobject]@{ A = 'first' }; [pscustomobject]@{ B = 'second' }":                       {"first", "second"},
			"[pscustomobject]@{ A = 1 }; [pscustomobject]@{ A = 2; B = 'more' }":                        {"more"},
			"[pscustomobject]@{ A = 1 }; [version]'7.8.9'; Get-Item . | Select-Object PSIsContainer":    {"Major", "True"},
			"[pscustomobject]@{ A = \"line one`nline two\" }":                                           {"line one", "line two"},
			"[pscustomobject]@{ A = 'p' * 170; B = 2; C = 3; D = 4; E = 5 }":                            {long},
			"'a', 'b', 'much later' | % { [pscustomobject]@{ A = $_; N = 1 }; Start-Sleep -Milli 400 }": {"much later"},
			"[pscustomobject]@{ A = 'shown' }; if ($true) { exit }":                                     {"shown"},
			wide: {long, "12345"}, wide + " | Format-Table": {long, "12345"}, wide + " | Format-List": {long}, "@{ key = 'p' * 170 }": {long},
		} {
			v := r.run(command)
			for _, value := range values {
				r.has(v, value, 0)
			}
		}
		r.check("1..2 | % { [pscustomobject]@{ N = $_; S = 'x' } }", "\nN S\n- -\n1 x\n2 x\n\n", 0)
		r.has(r.run(`Get-Item nope; "ok: $?"`), "ok: False", 0)
		if v := r.run("Get-PSDrive; Get-Item . | Format-Wide"); strings.Contains(v.Output, strings.Repeat(" ", 200)) {
			t.Errorf("columns are spread far apart: %.300q", v.Output)
		}

		need.UnixProgram(t, "sh")
		v := r.view(r.Run(t.Context(), "Get-Date; 'streamed'; sh -c 'test -t 1 && echo terminal; exec sleep 100'", Wait{Timeout: patience, For: "terminal"}))
		r.shows(v, StateRunning, "streamed\nterminal")
	})
}

func TestAPowerShellTranscriptHasTheOutput(t *testing.T) {
	eachShell(t, powerShells(), func(t *testing.T, r rig) {
		r.has(r.run("$null = Start-Transcript -Path log -Force; 'a' * 3"), "", 0)
		r.has(r.run("Write-Host ('b' * 3); [pscustomobject]@{ C = 'c' * 3 }"), "", 0)
		r.check("$null = Stop-Transcript", "", 0)
		for _, text := range []string{"aaa", "bbb", "ccc"} {
			r.check("Select-String -Quiet ^"+text+" log", "True\n", 0)
		}
	})
}

func TestAPowerShellTranscriptThatTheProfileStartsHasTheOutput(t *testing.T) {
	rc := func(*testing.T, string) string { return "Start-Transcript ~/log" }
	eachShellWith(t, "pwsh", rc, func(_ *testing.T, r rig) {
		r.check("'a' * 3; $null = Stop-Transcript", "aaa\n", 0)
		r.check("Select-String -Quiet ^aaa log", "True\n", 0)
	})
}

func TestPowerShellCallsTheUsersPrompt(t *testing.T) {
	rc := func(*testing.T, string) string {
		return `function prompt { $global:seen = Split-Path -Leaf $pwd; Write-Host noise; sh -c 'exit 4'; 'unused> ' }`
	}
	eachShellWith(t, "pwsh", rc, func(_ *testing.T, r rig) {
		r.check("$null = New-Item -Type Directory a, b; cd a; sh -c 'exit 3'", "", 3)
		r.check(`"$seen $LASTEXITCODE"`, "a 3\n", 0)
		r.is(r.runIn(r.home+"/b", "$seen"), "b\n", 0)
		r.check("function prompt { throw 'broken' }", "", 0)
		r.check("'ok'", "ok\n", 0)
	})
}

// PowerShell 7's utf8BOM is what 5.1 calls utf8, so it can run the code for 5.1.
func TestWindowsPowerShellAddsNoByteOrderMark(t *testing.T) {
	source, err := filepath.Abs("internal/hook/utf8.ps1")
	must(t, err)
	eachShell(t, powerShells(), func(t *testing.T, r rig) {
		if r.profile == "pwsh" {
			r.check("$null = New-Module -ArgumentList utf8BOM -ScriptBlock (Get-Command '"+source+"').ScriptBlock", "", 0)
		}
		const mark = "\uFEFF"
		r.write("marked", mark+"old")
		r.write("piped", "old")
		r.check(`Set-Content set '日'; 'a' | Add-Content added; Add-Content -LiteralPath added '日'; '日' > redirected; 'b' >> redirected
			[pscustomobject]@{ A = '日' } | Export-Csv table -NoTypeInformation; Set-Content marked new; Set-Content script.ps1 '日' -NoNewline
			Get-Item piped | Set-Content -Value '日'; Set-Content big ('x' * 3MB); Set-Content env:KEPT value; $env:KEPT; Get-Content set`, "value\n日\n", 0)
		for name, want := range map[string]string{
			"set": "日\n", "added": "a\n日\n", "redirected": "日\nb\n", "table": "\"A\"\n\"日\"\n", "piped": "日\n", "big": strings.Repeat("x", 3<<20) + "\n",
			"marked": mark + "new\n", "script.ps1": mark + "日",
		} {
			if got, err := os.ReadFile(filepath.Join(r.home, name)); err != nil || strings.ReplaceAll(string(got), "\r", "") != want {
				t.Errorf("%s holds %.30q, %v", name, got, err)
			}
		}
		r.has(r.run("Set-Content missing/file x"), "missing", 1)
	})
}
