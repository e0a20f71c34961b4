package sessions

import (
	"syscall"
	"testing"
)

// A stopped program stands in for one that a busy machine has not yet run.
func TestAProgramThatHasNotReadItsTypingDoesNotAskAgain(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "sqlite3", nil)
	s, err := m.Open(t.Context(), "sqlite3", OpenOptions{})
	must(t, err)
	r := rig{s, t, home}
	r.until(StateInput)
	must(t, syscall.Kill(s.term.Pid(), syscall.SIGSTOP))
	v := r.view(s.Input(t.Context(), Input{Data: "select 6 * 7;\n"}, Wait{Timeout: 4 * quietTime, For: "42"}))
	must(t, syscall.Kill(s.term.Pid(), syscall.SIGCONT))
	if v.State != StateRunning {
		t.Errorf("got %+v, want it running", v)
	}
	r.shows(r.until(StateInput), StateInput, "42\n")
}
