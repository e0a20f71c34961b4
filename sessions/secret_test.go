package sessions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/internal/pty/ptytest"
)

func TestASecretAnswersAPasswordPrompt(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		v := r.run("read -rsp 'Key: ' p </dev/tty; echo ${#p} $p")
		if r.shows(v, StateSecret, "Key: "); !strings.Contains(v.Hint, "WriteSecret") || !strings.Contains(v.Hint, "testbox") {
			t.Errorf("the hint is %q", v.Hint)
		}
		q, err := r.Question()
		if must(t, err); q.Prompt != "Key:" || q.State != StateSecret || !strings.HasPrefix(q.Command, "read -rsp") {
			t.Errorf("the question is %+v", q)
		}
		must(t, r.WriteSecret(q, []byte("abcd")))
		r.is(r.until(StateIdle), "Key: 4 [redacted]\n", 0)
		r.check("echo /home/abcd", "/home/abcd\n", 0) // a short one would be given away
	})
}

func TestAPasswordTypedAsKeysIsRedacted(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.shows(r.run("read -rsp 'Key: ' p; echo $p"), StateSecret, "Key: ")
		r.send("", "q", "z", "7", "x", "enter")
		r.is(r.until(StateIdle), "Key: [redacted]\n", 0)
	})
}

func TestASecretsEchoesAreRedacted(t *testing.T) {
	const secret = "Qz7#correct-horse"
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.shows(r.run(`printf 'Password: '; read -r p`), StateSecret, "Password: ")
		r.secret(secret)
		r.is(r.until(StateIdle), "Password: [redacted]\n", 0)
		r.check(`printf %s "${p:0:6}"; sleep 1.3; printf '\033[1m%s\033[0m\n' "${p:6}"`, "[redacted]\n", 0)
		r.check(`printf '%s\r\n%s\n' "${p:0:9}" "${p:9}"`, "[redacted]\n[redacted]\n", 0)
		r.check(`printf '\033]0;%s\007' "$p"; mkdir "$p"; cd "$p"`, "", 0)
		r.check("printf Q", "Q", 0)
		r.shows(r.view(r.Run(t.Context(), "printf 'FAQ'; sleep 100", Wait{Timeout: patience, For: "FAQ"})), StateRunning, "FAQ")

		all := fmt.Sprint(r.Info(), string(r.Repaint().Data))
		for _, format := range []Format{FormatText, FormatRaw, FormatScreen} {
			all += fmt.Sprint(r.view(r.Read(t.Context(), ReadOptions{Cursor: new(int64), Format: format}, Wait{})))
		}
		for i := range len(secret) - 3 {
			if strings.Contains(all, secret[i:i+4]) {
				t.Fatalf("%q shows in %q", secret[i:i+4], all)
			}
		}
	})
}

func TestASecretIsRefusedOnceTheQuestionHasChanged(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		_, err := r.Question()
		refused(t, err, ErrNotAsking, "at its prompt")
		refused(t, r.WriteSecret(Question{}, []byte("x")), ErrNotAsking, "at its prompt")

		const ask = "read -rsp 'Key: ' p; read -rsp 'Key: ' p"
		r.run(ask)
		q, err := r.Question()
		must(t, err)
		refused(t, r.WriteSecret(q, []byte("a\rb")), ErrInvalidArgument, "one line")
		r.sendFor("Key: ", "\n")
		refused(t, r.WriteSecret(q, []byte("x")), ErrNotAsking, "changed")
		r.send("\n")
		r.until(StateIdle)
		refused(t, r.WriteSecret(q, []byte("x")), ErrNotAsking, "at its prompt")
		r.run(ask)
		refused(t, r.WriteSecret(q, []byte("x")), ErrNotAsking, "changed")
	})
}

func TestAnUnreadSecretIsNotRun(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		r.view(r.Run(t.Context(), "sh -c 'echo started; until [ -e go ]; do sleep 0.05; done'", Wait{Timeout: patience, For: "started\n"}))
		r.secret("touch ran")
		r.touch("go")
		r.until(StateIdle)
		r.check("sh -c 'ls'", "go\n", 0)
	})
}

// lateTerminal stands for a busy machine, where a write can take its time.
type lateTerminal struct {
	pty.Terminal
	writing func(data string)
}

func (t lateTerminal) Write(p []byte) (int, error) {
	t.writing(string(p))
	return t.Terminal.Write(p)
}

func TestUnreadTypingThatArrivesLateIsNotRun(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "pwsh"} {
		for kind, typeIt := range map[string]func(rig){
			"secret": func(r rig) { r.secret("touch ran") },
			// Its first write is on time, and gives the shell much to discard.
			"bulk": func(r rig) { r.send(strings.Repeat("#######\n", writeSize/8) + "touch ran\n") },
		} {
			t.Run(shell+" "+kind, func(t *testing.T) {
				t.Parallel()
				m, home := newManager(t, shell, nil)
				written := make(chan struct{}, 2)
				m.wrap = func(term pty.Terminal, _, _ int) pty.Terminal {
					return lateTerminal{term, func(data string) {
						if strings.HasPrefix(data, "touch ran") {
							_ = os.WriteFile(filepath.Join(home, "go"), nil, 0o600)
							time.Sleep(500 * time.Millisecond) // the command ends meanwhile
							written <- struct{}{}
						}
					}}
				}
				r := openIn(t, m, home)
				r.view(r.Run(t.Context(), "sh -c 'echo started; until [ -e go ]; do sleep 0.05; done'", Wait{Timeout: patience, For: "started\n"}))
				typeIt(r)
				<-written
				r.until(StateIdle)
				r.check("sh -c 'ls'", "go\n", 0)
			})
		}
	}
}

func TestCtrlCWhileTypingIsDiscardedSparesTheNextCommand(t *testing.T) {
	eachShell(t, "zsh pwsh", func(t *testing.T, r rig) {
		locked := func(look func() bool) func() bool {
			return func() bool {
				r.mu.Lock()
				defer r.mu.Unlock()
				return look()
			}
		}
		r.view(r.Run(t.Context(), "sh -c 'echo started; until [ -e go ]; do sleep 0.05; done; exit 3'", Wait{Timeout: patience, For: "started\n"}))
		r.mu.Lock()
		r.queue.secrets++ // keeps the shell discarding
		r.mu.Unlock()
		r.secret("touch ran")
		r.touch("go")
		ptytest.Eventually(t, "the shell discards", locked(func() bool { return r.prompt.hiding }))
		must(t, r.Type([]byte("\x03")))
		ptytest.Eventually(t, "Ctrl-C is typed", locked(func() bool { return len(r.queue.items) == 0 && !r.queue.writing }))
		if r.profile == "pwsh" {
			ptytest.Eventually(t, "PowerShell falls back on its own prompt", func() bool { return strings.Contains(r.dump(), "PS>") })
		}
		r.mu.Lock()
		r.queue.secrets--
		r.noteTypedLocked()
		r.mu.Unlock()
		r.has(r.until(StateIdle), "", 3)
		r.check("function f { ls }", "", 0)
		r.check("sh -c 'ls'", "go\n", 0)
		r.view(r.Run(t.Context(), sleeper, Wait{Timeout: patience, For: "started\n"}))
		must(t, r.Type([]byte("\x03")))
		r.until(StateIdle)
	})
}

func TestBulkTypingDoesNotHoldUpTheFirstPrompt(t *testing.T) {
	t.Parallel()
	// Typing before a run is for the prompt. After it, it is for the command.
	for steps, files := range map[string]string{"bulk run": "go  ran\n", "run bulk": "go\n", "run bulk ctrl-c": "go\n"} {
		t.Run(steps, func(t *testing.T) {
			t.Parallel()
			m, home := newManager(t, "bash", map[string]string{".bashrc": "until [ -e go ]; do sleep 0.05; done"})
			op, err := m.StartOpen(t.Context(), "", OpenOptions{})
			must(t, err)
			r := rig{op.Session(), t, home}
			for step := range strings.FieldsSeq(steps) {
				switch step {
				case "run":
					r.start(":")
				case "bulk":
					must(t, r.Type([]byte("touch ran #"+strings.Repeat("x", bulk)+"\r")))
				default:
					must(t, r.Type([]byte("\x03")))
				}
			}
			r.touch("go")
			r.until(StateIdle)
			if _, err := os.Stat(filepath.Join(r.channel.Dir, "typing")); err == nil {
				t.Error("the shell was left to wait for typing")
			}
			r.check("sh -c 'ls'", files, 0)
		})
	}
}

func TestASecretIsRefusedWhileTheShellIsSlowToPrompt(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		// The hook sets its alias after it has looked whether to discard typing.
		const stall = `builtin() { [[ $1 != alias ]] || { : >late; until [[ -e resume ]]; do :; done; }; command builtin "$@"; }; `
		r.view(r.Run(t.Context(), stall+"sh -c 'echo started; until [ -e go ]; do sleep 0.05; done'", Wait{Timeout: patience, For: "started\n"}))
		q, err := r.Question()
		must(t, err)
		r.touch("go")
		ptytest.Eventually(t, "the shell stalls", func() bool {
			_, err := os.Stat(filepath.Join(r.home, "late"))
			return err == nil
		})
		time.AfterFunc(200*time.Millisecond, func() { _ = os.WriteFile(filepath.Join(r.home, "resume"), nil, 0o600) })
		refused(t, r.WriteSecret(q, []byte("touch ran")), ErrNotAsking, "")
	})
}
