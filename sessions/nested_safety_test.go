//go:build unix

package sessions

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/sshtest"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// typingCounter counts what is written to a terminal, other than replies to
// queries, which a program may ask for at any time.
type typingCounter struct {
	pty.Terminal
	mu    sync.Mutex
	typed []byte
}

func (c *typingCounter) Write(p []byte) (int, error) {
	c.mu.Lock()
	if !bytes.HasPrefix(p, []byte("\x1b")) {
		c.typed = append(c.typed, p...)
	}
	c.mu.Unlock()
	return c.Terminal.Write(p)
}

func (c *typingCounter) count(text string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Count(string(c.typed), text)
}

// A program that is not a shell, the text that shows it is ready, and the typing that ends it.
type notAShell struct{ program, command, ready, quit string }

// notShells are given the prompts of shells, where they can be.
func notShells(t *testing.T) []notAShell {
	t.Helper()
	return []notAShell{
		{"python3", need.Python(t) + ` -q -S -i -c 'import sys; sys.ps1 = "app$ "'`, `app\$ ?$`, "raise SystemExit\n"},
		{"sqlite3", `sqlite3 -cmd '.prompt "shop# "'`, `shop# ?$`, ".quit\n"},
		{"gdb", `gdb -q -nx`, `\(gdb\) ?$`, "quit\n"},
		{"less", `printf 'paged\n$ ' | less -P'$ '`, `paged$`, "q"},
		{"vim", `vim -u NONE -i NONE -n`, `~`, ":q!\n"},
		{"sh", `sh -c 'printf "Delete it all? [y/N] "; read answer'`, `N\] ?$`, "n\n"},
		{"sh", `sh -c 'printf "Price in $ "; read answer'`, `in \$ ?$`, "1\n"},
		{"bash", `read -p 'Price in $ ' answer`, `in \$ ?$`, "1\n"},
	}
}

func TestNothingIsTypedIntoWhatIsNotAShell(t *testing.T) {
	t.Parallel()
	programs := notShells(t)
	for _, where := range []string{"locally", "inside ssh", "inside ssh with no hook"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			m, home := newManager(t, "bash", nil)
			counter, wrap := new(typingCounter), m.wrap
			m.wrap = func(term pty.Terminal, cols, rows int) pty.Terminal {
				counter.Terminal = wrap(term, cols, rows)
				return counter
			}
			r, hooked := openIn(t, m, home), where != "inside ssh with no hook"
			if where != "locally" {
				r.enter(startSSH(t, sshtest.Options{Shell: "bash"}).Command())
			}
			for _, p := range append(slices.Clone(programs), startPostgres(t)) {
				need.Program(t, p.program)
				if hooked {
					r.view(r.Run(t.Context(), p.command, Wait{Timeout: patience, For: p.ready}))
				} else {
					r.sendFor(p.ready, p.command+"\n")
				}
				r.until(StateInput)
				before := counter.count("")
				_, err := r.Run(t.Context(), "echo typed", longWait)
				if refused(t, err, ErrSessionBusy, "nothing was typed"); counter.count("") != before || counter.count("echo typed") > 0 {
					t.Fatalf("something was typed into %s", p.command)
				}
				if r.send(p.quit); hooked {
					r.until(StateIdle)
				} else {
					r.untilShell()
				}
			}
			r.check("echo back", "back\n", 0)
		})
	}
}

func TestAnSSHCommandThatIsNoShellIsLeftAlone(t *testing.T) {
	t.Parallel()
	far, r := startSSH(t, sshtest.Options{Shell: "dash"}), open(t, "bash", nil)
	r.shows(r.run(far.Command()+` -t "sh -c 'printf \"me@web1:~$ \"; read line'"`), StateInput, "me@web1:~$")
	_, err := r.Run(t.Context(), "echo typed", longWait)
	refused(t, err, ErrSessionBusy, "nothing was typed")
}

func TestADroppedConnection(t *testing.T) {
	t.Parallel()
	far, r := startSSH(t, sshtest.Options{Shell: "bash"}), open(t, "bash", nil)
	dropUnseen := func() {
		t.Helper()
		far.Cut()
		r.eventually("the outer prompt", func() bool { return r.state == StateIdle && len(r.nest.levels) == 0 })
		_, err := r.Run(t.Context(), "touch wrong", longWait)
		refused(t, err, ErrSessionExited, `gave code 255. The next run happens on testbox, in "`+r.home)
		r.check("test -e wrong", "", 1)
	}
	r.enter(far.Command())
	dropUnseen() // before it has a hook
	r.enter(far.Command())
	r.check("cd /", "", 0)
	dropUnseen()

	r.enter("true; " + far.Command())
	r.view(r.Run(t.Context(), "echo started; sleep 600", Wait{Timeout: patience, For: "^started\n"}))
	wait, err := r.StartRead(ReadOptions{}, longWait)
	must(t, err)
	far.Cut()
	if v := wait.Wait(t.Context()); v.State != StateIdle || v.ExitCode != nil || v.Inside != "" || !strings.Contains(v.Hint, "outcome is unknown") || !strings.HasPrefix(v.Output, "started\n") {
		t.Fatalf("the command that was cut gave %+v", v)
	}

	// What is left of a long command must not run here.
	r.enter(far.Command())
	r.check("true", "", 0)
	long := r.start(strings.Repeat("touch wrong\n", MaxCommand/12))
	r.eventually("the command to be on its way", func() bool { return r.nest.top().rest == "" })
	far.Cut()
	if v := long.Wait(t.Context()); v.State != StateIdle || v.Inside != "" {
		t.Fatalf("the long command gave %.300v", v)
	}
	r.has(r.run("test -e wrong"), "", 1)
}

func TestAFarMachineCannotSpeakForThisOne(t *testing.T) {
	t.Parallel()
	far, r := startSSH(t, sshtest.Options{Shell: "bash"}), open(t, "bash", nil)
	commands := make(chan CommandEvent, 100)
	defer r.manager.WatchCommands(func(e CommandEvent) { commands <- e })()
	r.enter(far.Command())
	inside := r.run("true").Inside
	if host, _ := os.Hostname(); inside != whoami(t)+host+" (by ssh far)" {
		t.Errorf("a machine with this one's name is called %q", inside)
	}
	if v := r.run("set; env; alias"); strings.Contains(v.Output, r.channel.Nonce) || v.State != StateIdle {
		t.Fatalf("the far shell knows the nonce of this one, or a listing of its variables holds a mark: %.2000v", v)
	}
	// It tries all that it knows: its own marks, those without its token, and another name.
	r.isInside(r.run(`for open in "$__hfn_open" "$__hfn_first" '\033]7717;'; do `+
		`for mark in 'I;0;u' 'I;0;hlaptop' 'X;99' 'Q;99;exited' 'C;99;1;0' 'D;99;0;1;-' 'A;99' 'B;99'; do printf "$open$mark\a"; done; done`), inside)
	r.settle()
	r.isInside(r.run("true"), inside)
	for len(commands) > 0 {
		if e := <-commands; e.Inside != inside && !e.EndedAt.IsZero() {
			t.Errorf("the far machine ended %+v", e)
		}
	}
}

func TestAPasswordAndASlowLink(t *testing.T) {
	t.Parallel()
	const passphrase, password = "correct horse", "battery staple"
	far, r := startSSH(t, sshtest.Options{Shell: "bash", Passphrase: passphrase, Delay: 150 * time.Millisecond}), open(t, "bash", nil)
	r.shows(r.run(far.Command()), StateSecret, "passphrase")
	_, err := r.Run(t.Context(), "echo typed", longWait)
	refused(t, err, ErrSessionBusy, "nothing was typed")
	r.secret(passphrase)
	r.untilShell()

	// The prompt is still on the screen when a program has been asked for.
	_, err = r.StartInput(Input{Data: "echo rea''dy; cat\n"}, longWait)
	must(t, err)
	_, err = r.Run(t.Context(), "echo typed", longWait)
	refused(t, err, ErrSessionBusy, "nothing was typed")
	r.untilPrinted("ready") // before that, the line editor would take Ctrl-D
	r.send("", "ctrl-d")
	r.untilShell()

	// Typing that follows a run at once is for its command.
	early := r.start("read line; echo \"got $line\"")
	_, err = r.StartInput(Input{Data: "this\n"}, longWait)
	must(t, err)
	early.Wait(t.Context())
	r.has(r.until(StateIdle), "got this\n", 0)

	r.shows(r.run(`read -rsp 'Password: ' word; echo; echo "$word ${#word}"`), StateSecret, "Password:")
	if q, err := r.Question(); err != nil || !strings.HasPrefix(q.Inside, whoami(t)) {
		t.Fatalf("the question is %+v, %v", q, err)
	}
	r.secret(password)
	if v := r.until(StateIdle); !strings.HasSuffix(v.Output, " 14\n") || strings.Contains(r.dump(), password) {
		t.Fatalf("got %+v", v)
	}

	// A password that nothing reads must not run.
	r.shows(r.run(`stty -echo; printf 'Password: '; until read -t 0; do sleep 0.1; done; stty echo`), StateSecret, "Password:")
	r.secret("touch leaked")
	if v := r.until(StateIdle); !strings.Contains(v.Hint, "never read the secret") {
		t.Errorf("got %+v", v)
	}
	r.check("test -e leaked", "", 1)
	r.check("set -euo pipefail; echo a; false; echo b", "a\n", 1)
	r.check("false | true; echo alive", "alive\n", 0)
}

func TestTypedLinesInANestedShellAreReported(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish", "dash"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			r := open(t, "bash", map[string]string{".zshrc": "", ".data/fish/generated_completions/none.fish": ""})
			r.enter(need.Program(t, shell))
			var mu sync.Mutex
			var lines []string
			defer r.manager.WatchCommands(func(e CommandEvent) {
				mu.Lock()
				defer mu.Unlock()
				if e.ExitCode != nil && strings.HasPrefix(e.Inside, whoami(t)) {
					lines = append(lines, fmt.Sprint(e.Typed, " ", *e.ExitCode, " ", e.Text))
				}
			})()
			const wait, hidden = "sh -c 'echo waiting; until [ -e go ]; do sleep 0.05; done'", "sh -c 'stty -echo; echo Word:; read word; stty echo'"
			r.check("true", "", 0)
			r.sendFor("^waiting", wait+"\n")
			r.send("echo ahead\n")
			r.touch("go")
			reported := func(n int) func() bool {
				return func() bool {
					mu.Lock()
					defer mu.Unlock()
					return len(lines) >= n && r.state == StateIdle
				}
			}
			r.eventually("the line that was typed ahead", reported(3))
			r.sendFor("^Word:", hidden+"\n")
			r.send("unseen\n")
			r.until(StateIdle)
			r.send("false\n")
			r.eventually("the last line", reported(5))
			mu.Lock()
			defer mu.Unlock()
			if want := []string{"false 0 true", "true 0 " + wait, "true 0 echo ahead", "true 0 " + hidden, "true 1 false"}; !slices.Equal(lines, want) {
				t.Errorf("got %q, want %q", lines, want)
			}
		})
	}
}

func TestAShellThatDoesNotTakeTheHook(t *testing.T) {
	t.Parallel()
	r := open(t, "bash", map[string]string{"restricted": "PS1='me@box$ '; enable -n eval"})
	r.enter("bash --rcfile " + filepath.Join(r.home, "restricted"))
	if v := r.run("touch ran"); v.ExitCode != nil || !strings.Contains(v.Hint, "did not run") || !strings.Contains(v.Hint, "did not take the hook") {
		t.Fatalf("got %+v", v)
	}
	_, err := r.Run(t.Context(), "touch ran", longWait)
	refused(t, err, ErrSessionBusy, "nothing was typed")
	r.send("exit\n")
	r.until(StateIdle)
	r.check("test -e ran", "", 1)
}
