package sessions

import (
	"runtime"
	"testing"
	"time"
	"weak"
)

func TestNothingHoldsAForgottenSession(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "bash", nil)
	r := openIn(t, m, home)
	r.has(r.run(`seq 20000; printf '\033[6n'; read -rsd R`), "20000\n", 0)
	r.view(r.Read(t.Context(), ReadOptions{Format: FormatScreen}, Wait{}))
	r.start("sleep 1000")
	r.Close(t.Context())
	must(t, m.Forget(r.ID()))
	log := weak.Make(r.log)
	for deadline := time.Now().Add(patience); log.Value() != nil; time.Sleep(10 * time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatal("the session's output is still in memory")
		}
	}
}
