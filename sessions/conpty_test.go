package sessions

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/sessions/internal/conptytest"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// The kinds of console that a shell can be tested behind.
const (
	plainConsole       = ""
	paintedConsole     = "painted"     // the one built into Windows
	passThroughConsole = "passthrough" // that of Windows Terminal 1.22 and later
)

var (
	suiteConsole = flag.String("console", plainConsole, "run every test behind a stand-in for Windows's console: painted or passthrough")
	scrolled     = flag.Bool("scrolled", false, "with -console, start each shell on the bottom row of the screen")
	fullSweep    = flag.Bool("sweep", false, "try every length of output, not only those near the margin")
)

// behindConsole puts a manager's shells behind a stand-in for Windows's console.
// Without probes, nothing but the output tells what a program is doing.
func behindConsole(t testing.TB, m *Manager, console string, probes bool) {
	t.Helper()
	switch console {
	case plainConsole:
		return
	case paintedConsole, passThroughConsole:
	default:
		t.Fatalf("there is no console %q; use %s or %s", console, paintedConsole, passThroughConsole)
	}
	m.painted = true
	m.wrap = func(term pty.Terminal, cols, rows int) pty.Terminal {
		return conptytest.Wrap(term, conptytest.Options{Cols: cols, Rows: rows, PassThrough: console == passThroughConsole, Scrolled: *scrolled, Probes: probes})
	}
}

// eachConsole runs a test in each of the shells behind each stand-in, as blind
// as on Windows. There the other tests meet the real console.
func eachConsole(t *testing.T, shells string, opts OpenOptions, test func(t *testing.T, r rig, console string)) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in needs a Unix PTY")
	}
	t.Parallel()
	consoles := []string{paintedConsole, passThroughConsole}
	if *suiteConsole != plainConsole {
		consoles = []string{*suiteConsole}
	}
	for _, console := range consoles {
		for shell := range strings.FieldsSeq(shells) {
			if console == passThroughConsole && shell != "bash" && *suiteConsole == plainConsole && !*fullSweep {
				continue // it changes little, and the other shells are slow to start
			}
			t.Run(console+"/"+shell, func(t *testing.T) {
				t.Parallel()
				m, home := newManager(t, shell, nil)
				behindConsole(t, m, console, false)
				s, err := m.Open(t.Context(), "", opts)
				must(t, err)
				r := rig{s, t, home}
				r.until(StateIdle)
				test(t, r, console)
			})
		}
	}
}

// scroll fills the screen, so that what follows is printed on the bottom row.
func (r rig) scroll() {
	r.t.Helper()
	r.has(r.run(fmt.Sprint("seq ", r.Info().Rows+10)), "1\n2\n", 0)
}

// trimmed takes the spaces off the ends of a view's lines. The built-in console
// sends some of them and not others.
func trimmed(v View) View {
	v.Output = regexp.MustCompile(` +\n`).ReplaceAllString(v.Output, "\n")
	return v
}

// asPainted takes out of text what the suite's console does not send: behind the
// built-in one, tabs are spaces and trailing spaces may be missing.
func asPainted(text string) string {
	if *suiteConsole != paintedConsole {
		return text
	}
	var spaced strings.Builder
	column := 0
	for _, r := range text {
		switch column++; r {
		case '\n':
			column = 0
		case '\t':
			for r = ' '; column%8 != 0; column++ {
				spaced.WriteByte(' ')
			}
		}
		spaced.WriteRune(r)
	}
	return trimmed(View{Output: spaced.String()}).Output
}

// sample returns n characters that differ from their neighbours, so that one
// which is repeated or lost shows.
func sample(alphabet string, n int) string {
	letters := []rune(alphabet)
	return string([]rune(strings.Repeat(alphabet, n/len(letters)+1))[:n])
}

const (
	narrowLetters = "0123456789abcdefghijk"
	wideLetters   = "日本語の文字x" // the narrow one moves the rest across the margin
)

func TestOutputOfEveryLengthBehindAConsole(t *testing.T) {
	lengths := []int{1, 86, 130, 141, 155, 160, 161, 320}
	shells := "bash"
	if *fullSweep {
		lengths, shells = nil, "bash pwsh"
		for n := range 500 {
			lengths = append(lengths, n+1)
		}
	}
	for name, alphabet := range map[string]string{"narrow": narrowLetters, "wide": wideLetters} {
		for _, end := range []string{"", "\n"} {
			t.Run(fmt.Sprintf("%s ended=%t", name, end != ""), func(t *testing.T) {
				eachConsole(t, shells, OpenOptions{}, func(t *testing.T, r rig, _ string) {
					for _, n := range lengths { // the screen fills on the way, and again after each clear
						if n%100 == 0 {
							r.run(`printf '\033[H\033[2J'`)
						} else if n == 130 && !*fullSweep {
							r.scroll()
						}
						want := sample(alphabet, n) + end
						v := r.run(fmt.Sprintf(`sh -c 'printf %q; exit 1'`, want))
						if end == "" && r.profile == "pwsh" { // it may end the line before it prompts
							v.Output = strings.TrimSuffix(v.Output, "\n")
						}
						r.is(v, want, 1)
					}
				})
			})
		}
	}
}

func TestMarksHoldWhereverTheMarginCutsThem(t *testing.T) {
	const cols = 37
	eachConsole(t, "bash zsh pwsh", OpenOptions{Cols: cols, Rows: 12}, func(t *testing.T, r rig, _ string) {
		step := 5
		if *fullSweep {
			step = 1
		}
		for n := 1; n < 2*cols; n += step {
			text := sample(narrowLetters, n)
			v := r.run("sh -c 'printf " + text + "; exit 3'")
			if r.has(v, "", 3); strings.TrimSuffix(v.Output, "\n") != text || v.Cwd != r.home {
				t.Fatalf("got %+v, want %q\n%s", v, text, r.dump())
			}
		}
		r.check("echo '¤hf00000000;D;999;9;9;¤ ¤'", "¤hf00000000;D;999;9;9;¤ ¤\n", 0)
		r.is(r.sendFor("never", "echo typed\n"), "typed\n", 0)
		r.shows(r.run(`sh -c 'printf "Continue? [y/N] "; read a; echo got $a'`), StateInput, "Continue? [y/N] ")
		r.has(r.sendFor("never", "y\n"), "got y\n", 0)
		r.has(r.run("sh -c 'printf Unpacking...; sleep 0.7; echo ok'"), "Unpacking...ok\n", 0)
	})
}

func TestLinesKeepTheirShapeBehindAConsole(t *testing.T) {
	eachConsole(t, "bash pwsh", OpenOptions{}, func(t *testing.T, r rig, _ string) {
		var table string
		for width := 150; width <= 161; width++ {
			table += sample(narrowLetters, width) + "\n"
		}
		long := sample(narrowLetters, 2000) + "\n"
		for _, prepare := range []func(){func() {}, r.scroll} {
			prepare()
			for _, text := range []string{long, table + table, "\n\na\n\n\n  b\n\n"} {
				r.check("printf '"+text+"'", text, 0)
			}
			// Windows's own clearing reaches the terminal as erased rows, as the second does.
			for _, clear := range []string{`\033[H\033[2J\033[3J`, `\033[H\033[J`, `\033[H\033[J`} {
				prepare()
				r.check("printf '"+clear+`two\nthree\n'`, "two\nthree\n", 0)
			}
			// Text that is erased before it is painted is never sent.
			op := r.start(`sh -c 'echo one; until [ -e go ]; do sleep 0.05; done; rm go; printf "\033[H\033[J"; echo two'`)
			r.view(r.Read(t.Context(), ReadOptions{}, Wait{Timeout: patience, For: "^one\n"}))
			r.touch("go")
			r.is(op.Wait(t.Context()), "one\ntwo\n", 0)
		}
	})
}

func TestACommandWhoseStartMarkWasClearedCanAsk(t *testing.T) {
	eachConsole(t, "bash", OpenOptions{}, func(t *testing.T, r rig, _ string) {
		r.shows(r.run(`printf '\033[H\033[J'; read -rsp 'Password: ' p; echo; echo ${#p}`), StateSecret, "Password: ")
		r.secret("correct-horse")
		r.is(trimmed(r.until(StateIdle)), "Password:\n13\n", 0)
	})
}

func TestARepaintIsNotOutput(t *testing.T) {
	eachConsole(t, "bash pwsh", OpenOptions{}, func(t *testing.T, r rig, _ string) {
		long := sample(narrowLetters, 230)
		for i, size := range [][2]int{{100, 30}, {37, 8}, {200, 50}} {
			op := r.start(fmt.Sprintf(`sh -c 'printf "before\n\n%s\nhalf "; until [ -e go%d ]; do sleep 0.05; done; echo after'`, long, i))
			r.view(r.Read(t.Context(), ReadOptions{}, Wait{Timeout: patience, For: "half"}))
			r.view(r.Resize(t.Context(), size[0], size[1]))
			r.touch(fmt.Sprint("go", i))
			r.is(op.Wait(t.Context()), "before\n\n"+long+"\nhalf after\n", 0)
			r.check(`printf 'before\n\033[?1049hvisit\033[?1049lafter\n'`, "before\nafter\n", 0)
			r.scroll()
		}
		v := r.run("echo before")
		r.view(r.Resize(t.Context(), 90, 30))
		r.settle()
		if v = r.view(r.Read(t.Context(), ReadOptions{Cursor: &v.Cursor}, Wait{})); v.Output != "" {
			t.Errorf("the repaint of an idle shell reads as %q", v.Output)
		}
	})
}

func TestASecretIsRedactedAtEveryOffsetAcrossTheMargin(t *testing.T) {
	for name, secret := range map[string]string{"narrow": "Qz7#corrrect-horse", "wide": "Qz7秘密の言葉 horse"} {
		t.Run(name, func(t *testing.T) {
			eachConsole(t, "bash", OpenOptions{}, func(t *testing.T, r rig, _ string) {
				// Two passes, so that each offset is met on the bottom row too.
				const show = `for n in {135..161} {135..161}; do printf '%s%s|\n' "${dots:0:n}" "$p"; done`
				var want string
				for n := range 2 * 27 {
					want += strings.Repeat(".", 135+n%27) + "[redacted]|\n"
				}
				r.shows(r.run(`read -rsp 'Password: ' p; echo; dots=`+strings.Repeat(".", 161)+"; "+show), StateSecret, "Password: ")
				r.secret(secret)
				r.is(trimmed(r.until(StateIdle)), "Password:\n"+want, 0)
				// Each repaint begins with another row, and some of those begin inside the secret.
				r.check(`for n in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do printf '\033[?1049h\033[?1049l\n'; done`, strings.Repeat("\n", 16), 0)
				raw := r.view(r.Read(t.Context(), ReadOptions{Cursor: new(int64), Format: FormatRaw}, Wait{MaxBytes: MaxMaxBytes})).Output
				if strings.Contains(raw, "Qz7") || strings.Contains(raw, "orse") {
					t.Errorf("the raw stream has part of the secret: %q", raw)
				}
			})
		})
	}
}
