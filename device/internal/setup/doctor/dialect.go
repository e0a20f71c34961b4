package doctor

import (
	"runtime"
	"strings"

	"github.com/holdfast/holdfast/sessions"
)

// sample has characters of two and three bytes, and of one and two columns.
const sample = "é Ж 日本"

// A dialect holds the trials' commands for one kind of shell.
type dialect struct {
	version string
	exit7   string // runs a program that exits with 7
	unicode string // prints the sample and its length in characters
	size    string // prints the rows and columns
	sleep   string // prints "started", and waits
	spawn   string // leaves a process that outlives a hang-up, and prints its id
	// print takes text without quotes in it, and prints it as it is. The shell adds addedLineEnd to an unfinished line.
	print, addedLineEnd string
	sshVersion          string // runs ssh -V, or says that there is no ssh
	// These take the id from spawn. alive prints "alive" or "gone".
	alive, kill string
}

// posix is for bash and zsh. Its sh commands are quoted to suit PowerShell too.
var posix = dialect{
	version:    `if [ -n "${ZSH_VERSION-}" ]; then echo "zsh $ZSH_VERSION"; else echo "bash $BASH_VERSION"; fi`,
	exit7:      `sh -c 'exit 7'`,
	unicode:    `sample='` + sample + `'; echo "$sample ${#sample}"`,
	size:       `stty size`,
	sleep:      `sh -c 'echo started; exec sleep 600'`,
	spawn:      `sh -c 'nohup sleep 600 </dev/null >/dev/null 2>&1 & echo $!'`,
	print:      `printf %%s '%s'`,
	sshVersion: `if command -v ssh >/dev/null; then ssh -V; else echo no ssh; fi`,
	// A zombie has ended, though in a container nothing may ever collect it.
	alive: `sh -c 'if kill -0 $0 2>/dev/null && ! grep -qs ^State:.Z /proc/$0/status; then echo alive; else echo gone; fi' %d`,
	kill:  `sh -c 'kill -9 %d'`,
}

func fish() dialect {
	d := posix
	d.version = `echo fish $version`
	d.unicode = `set sample '` + sample + `'; echo $sample (string length $sample)`
	d.sshVersion = `if command -q ssh; ssh -V; else; echo no ssh; end`
	return d
}

// whichShell prints a slash, with a version before it in fish and an edition after it in PowerShell.
const whichShell = `echo "$FISH_VERSION/$PSEdition"`

func powerShell(profile sessions.Profile) dialect {
	d := posix
	d.version = `"PowerShell $($PSVersionTable.PSVersion)"`
	d.unicode = `$sample = '` + sample + `'; "$sample $($sample.Length)"`
	d.size = `"$([Console]::WindowHeight) $([Console]::WindowWidth)"`
	d.print, d.addedLineEnd = `[Console]::Write('%s'.Replace("`+"`n"+`", [Environment]::NewLine))`, "\n"
	d.sshVersion = `if (Get-Command ssh -ErrorAction Ignore) { ssh -V } else { 'no ssh' }`
	if runtime.GOOS == "windows" && profile.WSL == nil {
		d.exit7 = `cmd /c exit 7`
		d.sleep = `'started'; Start-Sleep 600`
		d.spawn = `(Start-Process -PassThru -WindowStyle Hidden ping '-n 600 127.0.0.1').Id`
		d.alive = `if (Get-Process -Id %d -ErrorAction Ignore) { 'alive' } else { 'gone' }`
		d.kill = `Stop-Process -Force -Id %d`
	}
	return d
}

func programOf(profile sessions.Profile) string {
	command := profile.Command
	return strings.TrimSuffix(strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:]), ".exe")
}

func isPowerShell(program string) bool {
	return strings.HasPrefix(program, "pwsh") || strings.HasPrefix(program, "powershell")
}

// isTried reports whether the trials suit a profile. They do not suit a plain sh,
// nor a shell behind ssh or docker, where they would leave processes behind.
func isTried(profile sessions.Profile) bool {
	program := programOf(profile)
	return program == "" || isPowerShell(program) || strings.HasPrefix(program, "bash") || strings.HasPrefix(program, "zsh") || program == "fish"
}

func dialectOf(profile sessions.Profile) dialect {
	if isPowerShell(programOf(profile)) {
		return powerShell(profile)
	}
	if programOf(profile) == "fish" {
		return fish()
	}
	return posix
}

const greeted = "it-works"

// greeting is a line that makes a shell with no integration print greeted,
// which its echo does not contain. It is "" for an unknown program, in which
// no typing is sure to be harmless.
func greeting(profile sessions.Profile) string {
	switch programOf(profile) {
	case "cmd":
		return "echo it-^works\n"
	case "csh", "tcsh":
		return "echo it-''works\n"
	}
	return ""
}
