// Package wsl starts shells in the Windows Subsystem for Linux through
// wsl.exe. It installs nothing in the distribution and needs only its /bin/sh.
package wsl

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/guard"
	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/proctree"
)

// sweepTimeout bounds the clean-up, in case the virtual machine hangs.
const sweepTimeout = 10 * time.Second

// survey runs ahead of the guard and reports what starting a shell needs to
// know. Its arguments follow the guard's: the folder to start in and the shell.
// WSL sets SHELL from the user's entry in /etc/passwd, also under --exec.
const survey = `case $2 in
'~' | '~/'*) folder=$HOME${2#?} ;;
[A-Za-z]:* | '\\'*) folder=$(wslpath -u "$2") ;;
*) folder=$2 ;;
esac
printf '%s\n' '' holdfast-survey "$(id -u)" "$HOLDFAST_SHARED" "$(locale charmap 2>/dev/null)" \
	"$([ -n "$folder" ] && cd -- "$folder" 2>/dev/null && pwd)" "$(command -v -- "$3")" "$(command -v -- "$SHELL")"
`

// enter is the script that starts the shell. It stores the process tree's id, $1,
// as the limit on file locks, which every descendant inherits; ulimit's option for
// that differs between shells. It then writes its terminal's name to the file $2,
// and executes the remaining arguments.
const enter = `{ ulimit -S -x "$1" || ulimit -S -w "$1"; tty >"$2"; } 2>/dev/null; shift 2; exec "$@"`

// Target says where to run what.
type Target struct {
	Exe          string   // wsl.exe, absolute
	Env          []string // wsl.exe's own environment
	Distribution string   // empty for the default
	User         string   // empty for the distribution's default
	Shell        string   // a name on the distribution's PATH, or a Linux path
	Folder       string   // a Linux or Windows path; ~ and relative paths start at home
	Shared       string   // a Windows folder that the shell must be able to read
}

// Conn is a connection to a running distribution, in which one shell can be started.
type Conn struct {
	Root   bool   // the user has id 0
	UTF8   bool   // the default locale is a UTF-8 one
	Shared string // Target.Shared as a Linux path; empty if it has none
	Folder string // Target.Folder as a Linux path; empty if it cannot be entered
	Shell  string // Target.Shell as a Linux path; empty if it is not installed
	// UserShell is the user's login shell; empty if that is not installed.
	UserShell string

	target Target
	mark   guard.Mark
	close  func() error
	prober *prober
	spared []proctree.Spared // set by close
}

// Connect boots the distribution if need be, and leaves a guard in it. A job
// object does not reach Linux processes, so the guard ends those when the connection
// is closed or this process dies.
func Connect(ctx context.Context, target Target) (*Conn, error) {
	c := &Conn{target: target, mark: guard.NewMark()}
	cmd := command(context.WithoutCancel(ctx), target.Exe,
		c.arguments("~", survey+answerProbes+guard.SpareOwners+guard.Script, target.Folder, target.Shell)...)
	cmd.Env = withWSLENV(target.Env, "/up", []string{"HOLDFAST_SHARED=" + target.Shared})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	g, err := guard.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("start wsl.exe: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _, _ = cmd.Process.Kill(), output.Close() })
	answers := bufio.NewReader(output)
	messages, ok := c.readSurvey(answers)
	if !stop() {
		g.Dismiss()
		return nil, fmt.Errorf("wait for WSL to start: %w", context.Cause(ctx))
	}
	if !ok {
		g.Dismiss()
		return nil, fmt.Errorf("WSL did not start: %q; `wsl.exe --list` shows the distributions",
			strings.Join(strings.Fields(decode(messages)+" "+decode(stderr.Bytes())), " "))
	}
	c.prober = &prober{guard: g, answers: answers}
	c.close = sync.OnceValue(func() (err error) {
		c.spared, err = c.prober.finish()
		return err
	})
	return c, nil
}

// readSurvey fills in the connection, or else returns what wsl.exe printed instead.
func (c *Conn) readSurvey(output io.Reader) (messages []byte, ok bool) {
	var all bytes.Buffer
	lines := bufio.NewScanner(io.TeeReader(io.LimitReader(output, 64<<10), &all))
	for lines.Scan() && lines.Text() != "holdfast-survey" {
		continue
	}
	var uid, charmap string
	for _, field := range []*string{&uid, &c.Shared, &charmap, &c.Folder, &c.Shell, &c.UserShell} {
		if !lines.Scan() {
			return all.Bytes(), false
		}
		*field = lines.Text()
	}
	// An id that could not be told counts as root's.
	c.Root, c.UTF8 = uid == "0" || uid == "", charmap == "UTF-8"
	if !strings.HasPrefix(c.Shared, "/") {
		c.Shared = ""
	}
	return nil, true
}

// arguments has wsl.exe run a script whose first argument is the process tree's
// id. With --exec, no shell interprets the rest on the way.
func (c *Conn) arguments(folder, script string, rest ...string) []string {
	var args []string
	if c.target.Distribution != "" {
		args = append(args, "-d", c.target.Distribution)
	}
	if c.target.User != "" {
		args = append(args, "-u", c.target.User)
	}
	return slices.Concat(args, []string{"--cd", folder, "--exec", "/bin/sh", "-c", script, "holdfast", c.mark.String()}, rest)
}

// Start runs the shell with env added to the distribution's own environment.
// Closing the terminal closes the connection.
func (c *Conn) Start(args, env []string, cols, rows int) (pty.Terminal, error) {
	ttyFile := "/dev/null"
	if c.Shared != "" {
		ttyFile = c.Shared + "/tty"
	}
	t, err := pty.Start(pty.Spec{
		Path: c.target.Exe,
		Args: c.arguments(c.Folder, enter, slices.Concat([]string{ttyFile, "env", c.mark.Variable(), c.Shell}, args)...),
		Env:  withWSLENV(c.target.Env, "/u", env),
		Cols: cols, Rows: rows,
	})
	if err != nil {
		return nil, err
	}
	return terminal{Terminal: t, conn: c}, nil
}

// Close ends the Linux processes that were started through the connection.
func (c *Conn) Close() error {
	if err := c.close(); err != nil {
		return fmt.Errorf("clean up inside WSL: %w", err)
	}
	return nil
}

// withWSLENV adds entries to wsl.exe's environment and lists them in WSLENV, after
// what that lists already, so that they reach Linux. Values stay off the
// command line, where other users could read them.
func withWSLENV(env []string, flags string, entries []string) []string {
	var names []string
	for _, entry := range slices.Concat(env, entries) {
		if list, ok := strings.CutPrefix(entry, "WSLENV="); ok {
			names = strings.FieldsFunc(list, func(r rune) bool { return r == ':' })
		}
	}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		listed := slices.ContainsFunc(names, func(item string) bool { return item == name || strings.HasPrefix(item, name+"/") })
		if !listed && name != "WSLENV" {
			names = append(names, name+flags)
		}
	}
	return slices.Concat(env, entries, []string{"WSLENV=" + strings.Join(names, ":")})
}

func command(ctx context.Context, exe string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, exe, args...)
	cmd.SysProcAttr = detached()
	cmd.WaitDelay = time.Second // wsl.exe's helpers may keep its pipes open
	return cmd
}
