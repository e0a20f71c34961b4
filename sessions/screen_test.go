package sessions

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestLess(t *testing.T) {
	need.UnixProgram(t, "less")
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		v := r.run("seq -f 'line %g' 500 >file; echo before; less file; echo after")
		if r.shows(v, StateInput, "before\n"); v.Output != "before\n" {
			t.Errorf("the screen got into the output: %q", v.Output)
		}
		r.sendFor(`\(END\)`, "G")
		r.shows(r.until(StateInput), StateInput, "line 499\nline 500\n")
		typed := r.InputCount()
		_, err := r.Run(t.Context(), "echo ok", longWait)
		if refused(t, err, ErrSessionBusy, "less file"); r.InputCount() != typed {
			t.Error("something was typed")
		}
		v = r.sendFor("never", "q")
		if r.is(v, "after\n", 0); v.Screen != "" || r.display.emulator != nil {
			t.Errorf("the screen outlived its program: %q", v.Screen)
		}
	})
}

func TestVim(t *testing.T) {
	need.UnixProgram(t, "vim")
	eachShell(t, "bash pwsh", func(t *testing.T, r rig) {
		r.shows(r.run("vim -u NONE -N -i NONE -n note"), StateInput, "")
		r.sendFor("INSERT", "i")
		r.send("one\n日本 two")
		r.goesOn(r.sendFor("one!\n日本 two", "", "up", "end", "!"), "one!\n日本 two")
		r.view(r.Resize(t.Context(), 50, 10))
		r.sendFor("50x10", "\x1b:echo &columns . 'x' . &lines\n")
		r.has(r.sendFor("never", "", "escape", ":", "w", "q", "enter"), "", 0)
		if got, err := os.ReadFile(filepath.Join(r.home, "note")); err != nil || string(got) != "one!\n日本 two\n" {
			t.Errorf("the file holds %q, %v", got, err)
		}
	})
}

func TestTop(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the options are those of Linux's top")
	}
	need.UnixProgram(t, "top")
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.start("top -d 0.1 -p $$") // it never rests, and uses no alternate screen
		r.until(StateInput)
		v := r.view(r.Read(t.Context(), ReadOptions{}, Wait{Timeout: patience, For: "PID"}))
		if r.shows(v, StateInput, "PID"); strings.Count(v.Screen+v.Output, "load average") != 1 {
			t.Errorf("the screen is %q, and the output %q", v.Screen, v.Output)
		}
		r.has(r.sendFor("never", "q"), "", 0)
	})
}

func TestAnArrowKeyMenu(t *testing.T) {
	// Without stty, a key that came between two reads would be echoed into the menu.
	const menu = `stty -echo -icanon; printf '\033[?25l'; at=0
while :; do
	for i in 0 1 2; do [ $i = $at ] && echo "> item $i" || echo "  item $i"; done
	read -rsn1 key; [ -z "$key" ] && break
	read -rsn2 key; [ "$key" = '[B' ] && at=$((at + 1))
	printf '\033[3A'
done
stty sane; printf '\033[?25h'; echo chose $at`
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.start(menu)
		r.goesOn(r.view(r.Read(t.Context(), ReadOptions{}, Wait{Timeout: patience, For: "item 2"})), "> item 0")
		if v := r.until(StateInput); strings.Count(v.Screen+v.Output, "  item 1\n") != 1 {
			t.Errorf("the screen is %q, and the output %q", v.Screen, v.Output)
		}
		r.sendFor("> item 2\n", "", "down", "down")
		r.has(r.sendFor("never", "", "enter"), "chose 2", 0)
		r.is(r.until(StateIdle), "  item 0\n  item 1\n> item 2\nchose 2\n", 0)
	})
}

func TestQueriesAreAnsweredOnceAndNotStored(t *testing.T) {
	if *suiteConsole == paintedConsole {
		t.Skip("the built-in console answers queries itself")
	}
	eachShell(t, "bash", func(t *testing.T, r rig) {
		const ask = `ask() { printf "$1"; IFS= read -rd "$2" reply; all+=" ${reply#?}"; }; stty -echo -icanon; `
		r.view(r.Resize(t.Context(), 100, 30))
		r.start(ask + `ask '\033[5;7H日\033[6n' R; ask '\033[c' c; ask '\033[18t' t; ask '\033]11;?\007' $'\007'; stty sane; echo "$all"; stty size`)
		r.has(r.until(StateIdle), " [5;9 [?62;22 [8;30;100 ]11;rgb:0000/0000/0000\n30 100\n", 0)
		if raw := r.view(r.Read(t.Context(), ReadOptions{Format: FormatRaw}, Wait{})).Output; strings.Contains(raw, "\x1b[6n") || !strings.Contains(raw, "\x1b[5;7H") {
			t.Errorf("the raw stream is %q", raw)
		}
	})
}

func TestTheScreenOfAPlainCommand(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		r.check("echo hello", "hello\n", 0)
		v := r.view(r.Read(t.Context(), ReadOptions{Format: FormatScreen}, Wait{}))
		if !strings.Contains(v.Screen, "echo hello\nhello\n") || r.display.emulator != nil {
			t.Errorf("the screen is %q\n%s", v.Screen, r.dump())
		}
	})
}
