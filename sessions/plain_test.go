package sessions

import (
	"bytes"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// plainShell is a shell with no hook, into which lines are typed. Only its prompt
// is changed, to show the status and folder, and to make set -u and pipefail last
// for one command as Holdfast does.
type plainShell struct {
	t    *testing.T
	term pty.Terminal
	home string
	pwsh bool
}

// result is how a command went. In a plain PowerShell, code is 1 if $? is false,
// and native is $LASTEXITCODE.
type result struct {
	output, cwd  string
	code, native int
	exited       bool
}

var (
	plainPrompt = regexp.MustCompile(`<<(\d+)\|(\d*)\|([^|<>]*)>>`)
	sequences   = regexp.MustCompile(`\x1b(\[[0-9;?]*[a-zA-Z]|[=>]|\][^\a]*\a)|\r`)
)

func openPlain(t *testing.T, shell string) *plainShell {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	args := map[string][]string{
		"bash": {"--norc", "--noediting", "+H"},
		"zsh":  {"-f", "+Z", "+o", "prompt_sp", "+o", "prompt_cr", "+o", "bang_hist", "-o", "interactive_comments", "+o", "check_jobs"},
		"pwsh": {"-NoLogo", "-NoProfile", "-NoExit", "-Command", `Remove-Module PSReadLine; function PSConsoleHostReadLine { [Console]::ReadLine() }
			function prompt { "<<$([int]!$?)|$LASTEXITCODE|$pwd>>" }`},
	}[shell]
	term, err := pty.Start(pty.Spec{
		Path: need.UnixProgram(t, shell), Args: args, Dir: home, Cols: DefaultCols, Rows: DefaultRows,
		Env: append(withUTF8(t.Context(), Environ()), "HOME="+home, "XDG_CACHE_HOME="+home+"/.cache", "XDG_DATA_HOME="+home+"/.data", "TERM=xterm-256color", "HISTFILE=",
			"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
			"PS1="+map[string]string{"bash": `<<$?||$PWD>>`, "zsh": "<<%?||%/>>"}[shell]),
	})
	must(t, err)
	t.Cleanup(func() { must(t, term.Close()) })
	p := &plainShell{t, term, home, shell == "pwsh"}
	p.read()
	if !p.pwsh {
		p.run("precmd() { set +u +o pipefail; }; PROMPT_COMMAND=precmd")
	}
	return p
}

func (p *plainShell) run(line string) result {
	p.t.Helper()
	_, err := io.WriteString(p.term, line+"\r")
	must(p.t, err)
	got := p.read()
	_, got.output, _ = strings.Cut(got.output, "\n") // the echo
	return got
}

// read returns at the next prompt, or at the shell's end.
func (p *plainShell) read() result {
	p.t.Helper()
	timer := time.AfterFunc(patience, func() { _ = p.term.Close() })
	defer timer.Stop()
	var all []byte
	for buf := make([]byte, 16<<10); ; {
		n, err := p.term.Read(buf)
		for range bytes.Count(buf[:n], []byte("\x1b[6n")) {
			_, _ = io.WriteString(p.term, "\x1b[1;1R") // a failure shows in the next read
		}
		all = append(all, buf[:n]...)
		text := sequences.ReplaceAllString(string(all), "")
		if m := plainPrompt.FindStringSubmatch(text); m != nil {
			code, _ := strconv.Atoi(m[1])
			native, _ := strconv.Atoi(m[2])
			return result{output: strings.Split(text, m[0])[0], cwd: m[3], code: code, native: native}
		}
		if err != nil {
			return result{output: text, code: p.term.Wait(), exited: true}
		}
	}
}
