package sessions

import (
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/internal/pty/ptytest"
)

func TestALineEnteredAtThePromptIsACommand(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		for want, in := range map[string]Input{
			"echo hi":    {Data: "echo hi\r", Keys: []string{"y"}},
			"<up> x":     {Keys: []string{"up", "space", "x", "enter", "y"}},
			"ssh\tthere": {Data: "ssh\tthere\nyes\n\x04"}, // a control key keeps it from being pasted
		} {
			if got := r.CommandText(in); got != want {
				t.Errorf("the command in %q is %q", in, got)
			}
		}
		for _, end := range []string{"\r", "\n", "\r\n"} {
			before := r.InputCount()
			if r.is(r.sendFor("never", "echo hi"+end), "hi\n", 0); r.InputCount() == before {
				t.Error("the input count did not change")
			}
		}
		r.has(r.sendFor("never", "no-such-command", "enter"), "no-such-command", map[bool]int{true: 1, false: 127}[r.profile == "pwsh"])
		if v := r.send("echo par"); v.State != StateIdle {
			t.Errorf("half a line gave %+v", v)
		}
		r.is(r.sendFor("never", "ts\n"), "parts\n", 0)
		if got := r.Info().Command; got != "echo parts" {
			t.Errorf("the latest command is %q", got)
		}
		r.is(r.sendFor("never", "\n"), "", 0)
		if v := r.sendFor("never", ")\n"); v.State != StateIdle || *v.ExitCode == 0 || v.Output == "" {
			t.Errorf("a syntax error gave %+v", v)
		}
		if v := r.sendFor("(?s)one\n.*two\n", "echo one\necho two\n"); !strings.Contains(v.Output, "two\n") {
			t.Errorf("two lines gave %+v", v)
		}
	})
}

func TestRunClearsWhatWasTyped(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		for _, in := range []Input{
			{Data: "echo wrong; "}, {Data: "echo wrong", Keys: []string{"left", "left"}}, {Data: "echo $(echo wrong)", Keys: []string{"escape"}},
			{Keys: []string{"ctrl-r"}}, {Keys: []string{"ctrl-c"}},
		} {
			_, err := r.StartInput(in, longWait)
			must(t, err)
			r.check("echo right", "right\n", 0)
		}
	})
}

func TestRunSaysThatItErasedALine(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		need.UnixProgram(t, "sh")
		check := func(after string, want bool) {
			t.Helper()
			v := r.run("echo right")
			if r.is(v, "right\n", 0); strings.Contains(v.Hint, "erased") != want {
				t.Errorf("after %s, the hint is %q", after, v.Hint)
			}
		}
		r.view(r.Input(t.Context(), Input{Data: "echo half"}, Wait{Timeout: NoWait}))
		check("typing at the prompt", true)

		r.view(r.Run(t.Context(), "sh -c 'echo started; until [ -e go ]; do sleep 0.05; done'", Wait{Timeout: patience, For: "started"}))
		r.view(r.Input(t.Context(), Input{Data: "echo ahead"}, Wait{Timeout: NoWait}))
		r.touch("go")
		r.until(StateIdle)
		ptytest.Eventually(t, "the prompt shows the line", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			return strings.Contains(r.log.Tail(r.prompt.end, bulk), "echo ahead")
		})
		check("typing ahead", true)
		check("a run", false)

		r.shows(r.run("sh -c 'stty -icanon; printf Key?; head -c 1; stty icanon'"), StateInput, "Key?")
		r.send("q")
		r.until(StateIdle)
		check("a key that was read", false)
	})
}

func TestWhatACommandLeftUnreadDoesNotSpoilTheNext(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.start("sleep 0.3")
		_, err := r.StartInput(Input{Data: "stray"}, longWait)
		must(t, err)
		r.until(StateIdle)
		r.check("echo right", "right\n", 0)
		r.has(r.run(`stty -echo; printf '\033[6n\033[c'; sleep 0.1; stty echo`), "", 0) // late replies are echoed
		r.check("echo right", "right\n", 0)
	})
}

func TestQuestionsAreNoticed(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.shows(r.run("read -rp 'Continue? [y/N] ' a; echo $a"), StateInput, "Continue? [y/N] ")
		_, err := r.Run(t.Context(), "echo no", longWait)
		refused(t, err, ErrSessionBusy, "another name")
		r.is(r.sendFor("never", "y\r"), "y\ny\n", 0)

		r.shows(r.run("echo 'Pick a number?'; sleep 0.5; read a; echo got $a"), StateInput, "Pick")
		r.has(r.sendFor("never", "7\n"), "got 7\n", 0)

		r.shows(r.sendFor("never", "echo 'unclosed\n"), StateInput, "> ")
		r.has(r.sendFor("never", "'\n"), "unclosed\n\n", 0)
	})
}

func TestAQuietProgramIsNotAsking(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		r.check("printf 'Unpacking... '; sleep 1; echo ok", "Unpacking... ok\n", 0)
		r.check("printf '[####  ] 50%% '; sleep 0.7 | cat; echo", "[####  ] 50% \n", 0)
	})
}

func TestInputRightAfterRunReachesTheCommand(t *testing.T) {
	m, home := newManager(t, "bash", nil)
	for range 20 { // the first time, the shell is still starting
		op, err := m.StartRun(t.Context(), "read -r a; echo got $a", RunOptions{}, longWait)
		must(t, err)
		r := rig{op.Session(), t, home}
		r.has(r.sendFor("never", "x\n"), "got x\n", 0)
	}
}

func TestCtrlCKeepsTheShell(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		// When Ctrl-C ends a program, PowerShell may start the next statement before it stops.
		command := map[bool]string{true: "$v = 'kept'; echo started; Start-Sleep 100", false: "v=kept; " + sleeper}[r.profile == "pwsh"]
		r.view(r.Run(t.Context(), command+"; echo no", Wait{Timeout: patience, For: "started"}))
		r.has(r.sendFor("never", "", "ctrl-c"), "", 130)
		r.check("echo $v", "kept\n", 0)
	})
}

func TestCtrlCRightAfterRunFindsTheCommand(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		for range 5 {
			began := time.Now()
			r.start("read line || sleep 100")
			// If the shell is too slow to take the command, Ctrl-C withdraws it.
			if v := r.sendFor("never", "", "ctrl-c"); v.ExitCode != nil || time.Since(began) < takeTime {
				r.has(v, "", 130)
			}
			r.until(StateIdle)
		}
	})
}

func TestCtrlCDoesNotOvertakeATriggerThatIsWrittenLate(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "bash", nil)
	m.wrap = func(term pty.Terminal, _, _ int) pty.Terminal {
		return lateTerminal{term, func(string) { time.Sleep(3 * overtakeTime) }}
	}
	r, began := openIn(t, m, home), time.Now()
	r.start("read line")
	if v := r.sendFor("never", "", "ctrl-c"); v.ExitCode != nil || time.Since(began) < takeTime {
		r.has(v, "", 130)
	}
}

func TestCtrlCBeforeTheFirstPromptWithdrawsTheCommand(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "bash", map[string]string{".bashrc": "until [ -e ~/go ]; do sleep 0.05; done"})
	op, err := m.StartRun(t.Context(), "touch ran", RunOptions{}, longWait)
	must(t, err)
	r := rig{op.Session(), t, home}
	_, err = r.StartInput(Input{Keys: []string{"ctrl-c"}}, longWait)
	must(t, err)
	r.touch("go")
	r.until(StateIdle)
	r.check("ls", "go\n", 0)
}

func TestAnRCFileMayAsk(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "bash", map[string]string{".bashrc": "read -rp 'Update? [Y/n] ' answer"})
	op, err := m.StartRun(t.Context(), "echo got $answer", RunOptions{}, longWait)
	must(t, err)
	r := rig{op.Session(), t, home}
	r.shows(op.Wait(t.Context()), StateInput, "Update?")
	r.has(r.sendFor("never", "n\n"), "got n\n", 0)
}

func TestAREPL(t *testing.T) {
	need.UnixProgram(t, "python3")
	eachShell(t, "bash pwsh", func(t *testing.T, r rig) {
		r.shows(r.run("python3 -q"), StateInput, ">>> ")
		r.goesOn(r.sendFor(">>> $", "6 * 7\n"), "42\n")
		r.until(StateInput)
		// The pattern is in the echo too, where it must not match.
		r.goesOn(r.sendFor("done", "import time; time.sleep(0.7); print('done', 1 + 1)\n"), "done 2")
		if v := r.until(StateInput); !strings.Contains(v.Output, "done 2\n") {
			t.Errorf("got %+v", v)
		}
		long := "len('" + strings.Repeat("x", 400) + "')"
		r.goesOn(r.sendFor("^400$", long+"\n"), long+"\n400")
		r.until(StateInput)
		r.has(r.sendFor("never", "", "ctrl-d"), "", 0)
	})
}

func TestWaitForIgnoresTheEcho(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		r.has(r.sendFor("word", "sleep 0.3; : word\n"), "", 0)
		r.run("read a; sleep 0.3; echo after")
		r.has(r.sendFor("word", "word\n"), "after", 0)
		r.run("cat")
		r.goesOn(r.sendFor("word", "word\n"), "word\nword")
	})
}

func TestANestedShellHasNoExitCode(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.shows(r.run("bash --norc"), StateInput, "bash-")
		r.sendFor("42", "echo $((6 * 7)); false\n")
		r.shows(r.until(StateInput), StateInput, "42\n")
		r.has(r.sendFor("never", "exit 4\n"), "", 4)
	})
}

func TestAShellWithoutIntegration(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "sqlite3", nil)
	s, err := m.Open(t.Context(), "sqlite3", OpenOptions{})
	must(t, err)
	r := rig{s, t, home}
	r.until(StateInput)
	_, err = s.Run(t.Context(), "echo hi", longWait)
	refused(t, err, ErrSessionBusy, "Type with Input")
	r.sendFor("42", "select 6 * 7;\n")
	r.shows(r.until(StateInput), StateInput, "42\n")
}

func TestALongLineReachesAProgramWhole(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.run("printf 'Line? '; head -n 1 | wc -c")
		r.has(r.sendFor("never", strings.Repeat("x", 10000)+"\n"), "10001\n", 0)
	})
}

func TestSeveralLinesArePastedWhereAskedFor(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.run(`stty raw -echo; printf '\033[?2004h\033[?1hKeys? '; head -c 19 | od -An -c | tr -d ' \n'; stty sane; printf '\033[?1l'`)
		r.has(r.sendFor("never", "a\nb\n", "up"), `033[200~a\rb033[201~\r033OA`, 0)
	})
}

func TestBadArgumentsAreRefused(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		failure := func(_ *Operation, err error) error { return err }
		before := r.InputCount()
		for says, err := range map[string]error{
			"over the limit": failure(r.StartRun(strings.Repeat("x", MaxCommand+1), Wait{})),
			"NUL":            failure(r.StartRun("a\x00", Wait{})),
			"empty":          failure(r.StartRun(" ", Wait{})),
			"RE2":            failure(r.StartRun("true", Wait{For: "("})),
			"MaxBytes":       failure(r.StartRun("true", Wait{MaxBytes: MaxMaxBytes + 1})),
			"nowhere":        failure(r.StartRunIn("nowhere", "true", Wait{})),
			"unknown key":    failure(r.StartInput(Input{Data: "x", Keys: []string{"hyper-x"}}, Wait{})),
			"nothing to":     failure(r.StartInput(Input{}, Wait{})),
			"format":         failure(r.StartRead(ReadOptions{Format: "html"}, Wait{})),
			"outside":        failure(r.StartRead(ReadOptions{Cursor: new(int64(1 << 40))}, Wait{})),
			"cannot be":      failure(r.StartResize(0, 10)),
		} {
			refused(t, err, ErrInvalidArgument, says)
		}
		if r.InputCount() != before || r.Info().State != StateIdle {
			t.Error("something was typed")
		}
	})
}
