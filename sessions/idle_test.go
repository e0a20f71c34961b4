//go:build unix

package sessions

import "testing"

func TestCloseIfIdleCutsNothingShort(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		for _, busy := range []struct{ start, end string }{
			{"sleep 1000 & job=$!", "kill $job; wait"},
			{"job=$(sleep 1000 >/dev/null 2>&1 & echo $!)", "kill $job; while kill -0 $job 2>/dev/null && ps -o stat= -p $job | grep -qv Z; do :; done"},
		} {
			if r.run(busy.start); r.CloseIfIdle() {
				t.Fatalf("it was closed after %s", busy.start)
			}
			r.run(busy.end)
		}
		if r.send("half a line"); r.CloseIfIdle() {
			t.Fatal("it was closed with a line half typed")
		}
		if r.run("true"); !r.CloseIfIdle() {
			t.Fatal("it was not closed")
		}
		<-r.Done()
	})
}
