package sessions

import (
	"testing"
)

// press types each of the pieces by itself, as a keyboard does.
func (r rig) press(pieces ...string) {
	r.t.Helper()
	for _, piece := range pieces {
		must(r.t, r.Type([]byte(piece)))
	}
}

func TestAPasswordFromAKeyboardIsRedacted(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		for _, c := range []struct {
			ask  string
			keys []string
		}{
			{"read -rsp 'Key: ' p", []string{"Q", "z", "7", "#", "h", "ö", "r", "s", "e", "\r"}},
			{"read -rsp 'Key: ' p", []string{"wrong", "\x15", "Xv9 mistake", "\x17", "corx", "\x7f", "rect", "\r"}},
			{"read -rsp 'Key: ' p", []string{"Qz7#hörse", "\x7f", "\x7f", "\x7f", "Wj4k\r"}}, // it passes through the first
			{"read -rs -n 9 -p 'PIN: ' p", []string{"9", "8", "7", "6", "5", "4", "3", "2", "1"}},
		} {
			r.shows(r.run(c.ask+`; all="$all$p,"`), StateSecret, ": ")
			r.press(c.keys...)
			r.until(StateIdle)
		}
		r.check(`echo "$all"`, "[redacted],[redacted],[redacted],[redacted],\n", 0)
		r.check("echo wrong Xv9 mistake", "wrong Xv9 mistake\n", 0)

		// What is typed with echo on is not hidden, also after a password.
		r.shows(r.run(`read -rsp 'Key: ' p; read -rp 'Name: ' n; echo "$n"`), StateSecret, "Key: ")
		r.press("Zq", "\r")
		r.until(StateInput)
		r.press("a", "da lovelace", "\r")
		r.has(r.until(StateIdle), "Name: ada lovelace\nada lovelace\n", 0)
		r.shows(r.run(`read -rsp 'Key: ' p; read -rp 'Name: ' n`), StateSecret, "Key: ")
		r.press("Zq")
		r.send("\n")
		r.until(StateInput)
		r.press("ada lovelace", "\r")
		r.until(StateIdle)
		r.check("echo $p$n", "Zqada lovelace\n", 0)
	})
}

func TestAnUnreadPasswordFromAKeyboardIsNotRun(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.view(r.Run(t.Context(), "sh -c 'stty -echo; echo started; until [ -e go ]; do sleep 0.05; done; stty echo'", Wait{Timeout: patience, For: "started\n"}))
		if !r.TakesSecret() {
			t.Error("it takes no secret, though echo is off")
		}
		r.press("t", "ouch ran", "\r")
		r.touch("go")
		r.until(StateIdle)
		r.check("sh -c 'ls'", "go\n", 0)
	})
}
