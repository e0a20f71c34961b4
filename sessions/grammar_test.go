package sessions

import (
	"maps"
	"slices"
)

// grammarOf returns the rules from which a shell's commands are generated. "quiet"
// changes the shell's state and prints nothing, "state" prints that state, and
// "ending" would end a script without changing it.
func grammarOf(shell string) map[string][]string {
	if shell == "pwsh" {
		return powerShellGrammar
	}
	rules := maps.Clone(unixGrammar)
	rules["statement"] = slices.Concat(rules["statement"], map[string][]string{
		"bash": {
			`shopt -«su» nullglob`, `declare -A m=([k]=«word»); echo "${m[k]}"`, `false | true; echo "${PIPESTATUS[*]}"`,
			`mapfile -t l < <(echo «word»); echo "${l[0]}"`, `r() { trap 'echo returned; trap - RETURN' RETURN; «simple»; }; r`, `echo *.none`,
		},
		"zsh": {
			`setopt «zshoption»`, `unsetopt «zshoption»`, `false | true; echo $pipestatus`, `{ «simple»; } always { echo always; }`,
			`e() { trap 'echo left' EXIT; «simple»; }; e; echo after`, `() { emulate -L sh; «simple»; }`, `echo *.none(N)`,
		},
	}[shell])
	if shell == "bash" {
		rules["command"] = append(slices.Clone(rules["command"]), "set «sign»E; «statement»")
	}
	return rules
}

var unixGrammar = map[string][]string{
	"setup": {`mkdir -p d/e 'g h'; f() { echo "f $*"; return $#; }; die() { echo "$1"; exit "$2"; }; alias al='echo al'; echo 'b=sourced; return 3' >~/s; : >~/o`},
	"state": {`echo "$a|$b|$(printenv E)|$#|$1|${list[@]}|$(umask)|${PWD#~}|${OLDPWD:+moved}"; f`},
	"command": {
		"«statement»", "«statement»", "«statement»; «statement»", "«statement»; «statement»; «statement»",
		`echo "was $?"; «statement»`, "«simple» # a comment", "«job»", "«job»; «simple»",
	},
	"statement": {
		"«simple»", "«simple»", "«quiet»", "«quiet»", "«simple» && «simple»", "«simple» || «simple»", "! «simple»", "«simple» | cat",
		"( «inner» )", "( «inner»; exit «code»; echo no )", "{ «simple»; «simple»; }", `a=$(«inner»); echo "$a"`, `eval '«plain»'`,
		"if «simple»; then «simple»; else «simple»; fi", "for i in 1 2; do «simple»; «loop»; echo $i; done",
		"case $a in x*) «simple» ;; *) «simple» ;; esac", `printf '1\n2\n' | while read -r n; do echo "n$n"; done`,
		"g() { local a=inner; «simple»; «simple»; }; g", "f() { «plain»; return «code»; }", ". ~/s", "source ~/s «word»",
		"echo '«plain»; return «code»' >~/s", "{ «simple»; } >>~/o 2>&1; tail -n 1 ~/o", "cat <<<«word»", "exec 7>>~/o; echo «word» >&7; exec 7>&-; :", // zsh gives a bare exec a stale code
		"trap 'echo error $?' ERR", "trap - ERR", "trap 'echo signal' USR1; kill -USR1 $$; :", "( trap 'echo subshell $?' EXIT; «simple» )",
		"set -o pipefail; «simple» | cat", "set -u; echo ${nothing-unset}", "( set -e; «simple»; «simple»; echo on )", "set -e; true; set +e; «simple»",
		"set -f; echo *; set +f", "pushd ~/d >/dev/null; «simple»; popd >/dev/null",
	},
	"inner":  {"«simple»", "«simple»; «simple»", "«quiet»; «simple»", "die «word» «code»"},
	"simple": {"«plain»", "«plain»", "f", "f «word» «word»", "al", "sh -c 'exit «code»'", "sh -c 'echo err >&2'", "printf '%s\\n' «word»", "(exit «code»)"},
	"plain":  {"true", "false", "echo «word»", `echo "$a $?"`, "[ -d e ]", "test -n \"$b\"", "ls ~/nope 2>/dev/null", "((1 > 2))"},
	"quiet": {
		"a=«word»", "b=«word»", "export E=«word»", "unset «name»", "declare a=«word»", "list=(«word» «word»)", "set -- «word» «word»",
		"cd ~/d", "cd ~/d/e", "cd ~/'g h'", "cd", "umask 0«mask»",
	},
	"job": {"sleep 30 & kill %1; wait", "sh -c 'exit «code»' & wait $!; echo $?", "sleep 30 & sleep 30 & kill %2 %1; wait"},
	"ending": {
		"«end»; echo no", "«end»; echo no", `trap 'echo "cleanup $?"' EXIT; «end»; echo no`, "echo «word»; «end»",
		"for i in 1 2; do «end»; done; echo no", "h() { «end»; echo no; }; h; echo no", "if true; then «end»; fi",
	},
	"end": {
		"exit «code»", "[ -f nope ] || { echo missing; exit «code»; }", "die «word» «code»", "sh -c 'exit 6' || exit", "eval 'exit «code»'",
		"echo 'echo sourced; exit «code»' >~/x; . ~/x", "set -e; sh -c 'exit 5'", "set -eo pipefail; sh -c 'exit 4' | cat",
	},
	"loop":      {"true", "continue", "break"},
	"word":      {"x", "xy", `"a b"`, "é", `""`, "7", `"$a"`},
	"code":      {"0", "1", "2", "42"},
	"name":      {"a", "b", "E"},
	"mask":      {"22", "77"},
	"sign":      {"-", "+"},
	"su":        {"s", "u"},
	"zshoption": {"extended_glob", "null_glob", "sh_word_split", "ksh_arrays", "auto_pushd", "rc_quotes", "warn_create_global"},
}

var powerShellGrammar = map[string][]string{
	"setup": {`$null = New-Item -Type Directory d/e, 'g h'; function f { "f $args" }; function die($text, $code) { $text; exit $code }; '$b = 1' >~/s.ps1`},
	"state": {`"$a|$b|$env:E|$list|$ErrorActionPreference|$pwd"; f`},
	"command": {
		"«statement»", "«statement»", "«statement»; «statement»", "«statement»; «statement»; «statement»", `"was $?"; «statement»`,
		`«simple»; "is $?"`, `«program»; $LASTEXITCODE`, "«simple»; «block» <#program#>", "«objects»", "«objects»; «plain»",
	},
	"statement": {
		"«simple»", "«simple»", "«quiet»", "«quiet»", "«program» && «simple»", "«program» || «simple»", "& { $a = 'inner'; «simple»; «plain» }",
		". { «quiet» }", "if ($a) { «simple» } else { «simple» }", "foreach ($i in 1, 2) { «simple»; «loop»; $i }", "1..2 | ForEach-Object { «plain»; $_ }",
		"try { «simple»; throw 'x' } catch { \"caught $_\" } finally { 'finally' }", "function f { «plain» }; 'defined'", ". ~/s.ps1", "& ~/s.ps1",
		"'$b = 2; exit «code»' >~/s.ps1", "«word» >>~/o; Get-Content ~/o -Tail 1", "Invoke-Expression '$a = 5; $a'", "throw «word»",
		"& { trap { 'trapped'; continue }; throw 'x'; 'on' }", "& { Set-StrictMode -Version Latest; «word» }", "Push-Location ~/d; «simple»; Pop-Location",
		"Start-ThreadJob { 'job' } | Receive-Job -Wait -AutoRemoveJob", "& { $ErrorActionPreference = 'Stop'; Get-Item nope; 'no' }",
	},
	"simple":  {"«plain»", "«plain»", "«program»", "Get-Item nope", "Write-Error «word»", "1 / 0", "Get-Item nope -ErrorAction Ignore", "Write-Warning w"},
	"plain":   {"«word»", "Write-Host «word»", "1, 2.5, $true", "Test-Path e", "Write-Output «word»", "$null"},
	"program": {"sh -c 'exit «code»'", "sh -c 'echo out; echo err >&2'", "printf '%s\\n' «word»"},
	"block": {
		"& { «program» }", "1 | ForEach-Object { «program» }", "try { «program» } finally { 'finally' }", "function p { «plain»; «program» }; p",
		"function p { foreach ($i in 1) { «program» } }; p", "Invoke-Command { «program» }", "$block = { «program» }; & $block",
	},
	"objects": {
		"1..3 | ForEach-Object { [pscustomobject]@{ N = $_; S = «word» } }", "[pscustomobject]@{ A = 1; B = 2; C = 3; D = 4; E = «word» }",
		"@{ key = «word» }", "[version]'1.2.3'", "Get-ChildItem ~/d | Select-Object Name", "Get-ChildItem ~/d | Format-List Name", "'a', 'a' | Group-Object",
	},
	"quiet": {"$a = «word»", "$b = «word»", "$env:E = «word»", "$list = «word», «word»", "cd ~/d", "cd ~/d/e", "cd '~/g h'", "$global:a = «word»"},
	"ending": {
		"«end»; 'no'", "«word»; «end»", "foreach ($i in 1, 2) { «end» }; 'no'", "try { «end» } finally { 'finally' }", "1 | ForEach-Object { «end» }; 'no'",
	},
	"end":  {"exit «code»", "if (-not (Test-Path nope)) { 'missing'; exit «code» }", "die «word» «code»", "Invoke-Expression 'exit «code»'"},
	"loop": {"$null", "continue", "break"},
	"word": {"'x'", "'a b'", "'é'", "7"},
	"code": {"0", "1", "2", "42"},
}
