//go:build unix

package sessions

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"
)

func (r rig) read(opts ReadOptions, wait Wait) View {
	r.t.Helper()
	return r.view(r.Read(r.t.Context(), opts, wait))
}

func TestGrep(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.run("echo an earlier error")
		r.run(`seq 25000; printf 'x.c: \e[31merr\e[1mor\e[0m: bad\n'; seq 25000; printf 'last error'`)
		v := r.read(ReadOptions{Grep: "(?i)ERROR", Context: 1}, Wait{})
		lines := strings.Split(v.Output, "\n")
		if *v.Matches != 2 || len(lines) != 7 || !strings.HasSuffix(lines[0], "-25000") || !strings.HasSuffix(lines[5], ":last error") || v.Hint != "" {
			t.Fatalf("got %+v", v)
		}
		number, _, _ := strings.Cut(lines[1], ":")
		cursor, err := strconv.ParseInt(number, 10, 64)
		must(t, err)
		if page := r.read(ReadOptions{Cursor: &cursor}, Wait{MaxBytes: 20}); page.Output != "x.c: error: bad\n1\n2\n" {
			t.Errorf("at the match's cursor: %+v", page)
		}
		if v := r.read(ReadOptions{Grep: "error|PROMPT|\\$ ", Cursor: new(int64(0))}, Wait{}); *v.Matches != 3 {
			t.Errorf("from the start: %+v", v)
		}
		first := r.read(ReadOptions{Grep: "^2[0-9]{3}$"}, Wait{})
		rest := r.read(ReadOptions{Grep: "^2[0-9]{3}$", Cursor: &first.Cursor}, Wait{MaxBytes: MaxMaxBytes})
		if !first.More || *first.Matches != 2000 || rest.More || strings.Count(first.Output+rest.Output, "\n") != 2000 {
			t.Errorf("%d matches, then %d", *first.Matches, *rest.Matches)
		}
		for says, opts := range map[string]ReadOptions{"RE2": {Grep: "("}, "context": {Grep: "a", Context: -1}, "only text": {Grep: "a", Format: FormatRaw}} {
			_, err := r.StartRead(opts, Wait{})
			refused(t, err, ErrInvalidArgument, says)
		}
	})
}

func TestAViewHoldsTheLineThatMatched(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		for _, end := range []string{"true", "sleep 1000"} {
			v := r.view(r.Run(t.Context(), "seq 20000; echo ready on port 80$((40+40)); seq 20000; "+end, Wait{Timeout: patience, For: `port \d+`}))
			if v.Match != "ready on port 8080" {
				t.Errorf("before %s, the match is %q", end, v.Match)
			}
			if end == "true" {
				r.until(StateIdle) // the match may come before the end
			}
		}
	})
}

func TestAWaitSkipsNoOutputHoweverFast(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		// The test plays a matcher that has fallen behind by not letting it run.
		r.mu.Lock()
		stalled := &matcher{at: r.log.End()}
		r.matchers = append(r.matchers, stalled)
		r.matching.Store(true)
		r.mu.Unlock()
		op, err := r.StartRun(`flood() { yes "$(printf %0150d 0)" | head -c $1; }; flood 1000000; echo; echo 7 needles; flood 9000000`, Wait{Timeout: patience, For: `^\d \w+$`})
		must(t, err)
		for r.Info().Cursor < maxMatchLag {
			time.Sleep(10 * time.Millisecond)
		}
		if v := r.read(ReadOptions{}, Wait{Timeout: 500 * time.Millisecond}); v.State != StateRunning || v.Cursor > KeptOutput {
			t.Fatalf("the output went on to %d", v.Cursor)
		}
		if v := op.Wait(t.Context()); v.Match != "7 needles" {
			t.Errorf("the match is %q", v.Match)
		}
		if v := r.Close(t.Context()); v.State != StateExited {
			t.Errorf("a stalled matcher kept the session %s", v.State)
		}
	})
}

func TestAReadWaitsForWhatFollowedTheLatestInput(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.view(r.Run(t.Context(), `while read -p '> ' line; do sleep ${line##* }; echo "done in ${line##* }"; done`, Wait{Timeout: patience, For: "> "}))
		mine, err := r.StartInput(Input{Data: "0\n"}, Wait{Timeout: patience, For: "done in 0"})
		must(t, err)
		mine.Wait(t.Context())
		r.view(r.Input(t.Context(), Input{Data: "done in 0.3\n"}, Wait{Timeout: NoWait}))
		if v := r.read(ReadOptions{}, Wait{Timeout: patience, For: "done in .*\n"}); v.Match != "done in 0.3" || strings.Count(v.Output, "done in 0.3\n") != 2 {
			t.Errorf("got %+v", v)
		}
		if v := r.read(ReadOptions{After: mine}, Wait{For: "done in .*\n", Timeout: NoWait}); v.Match != "done in 0" {
			t.Errorf("after an earlier input: %+v", v)
		}
	})
}

func TestInputCanWaitForTheNextQuestion(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		until := Wait{Timeout: patience, UntilAsked: true}
		r.is(r.view(r.Input(t.Context(), Input{Data: "true\ntrue\n"}, until)), "", 0)
		r.shows(r.run(`read -p 'One? '; sleep 1; read -p 'Two? '; sleep 1; echo end`), StateInput, "One?")
		r.shows(r.view(r.Input(t.Context(), Input{Data: "a\n"}, until)), StateInput, "Two?")
		r.has(r.view(r.Input(t.Context(), Input{Data: "b\n"}, until)), "end\n", 0)
		if v := r.view(r.Input(t.Context(), Input{Data: "half a line"}, until)); v.State != StateIdle {
			t.Errorf("got %+v", v)
		}
	})
}

func TestARunningCommandOverBudgetGivesOnlyItsTail(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		v := r.view(r.Run(t.Context(), "seq 5000; sleep 1000", Wait{Timeout: patience, For: "^5000\n"}))
		if len(v.Output) > RunningTail || len(v.Output) < RunningTail-8 || !strings.HasSuffix(v.Output, "\n5000\n") || v.Omitted == nil {
			t.Fatalf("got %d bytes, and omitted %v", len(v.Output), v.Omitted)
		}
		all := r.read(ReadOptions{}, Wait{MaxBytes: MaxMaxBytes}).Output
		if rest := r.read(ReadOptions{Cursor: &v.Omitted.To}, Wait{}).Output; rest != v.Output || r.read(ReadOptions{Cursor: &v.Omitted.From}, Wait{MaxBytes: MaxMaxBytes}).Output != all {
			t.Error("omitted does not name the rest")
		}
		if given := r.read(ReadOptions{}, Wait{MaxBytes: DefaultMaxBytes}).Output; !strings.HasPrefix(given, "1\n2\n") || len(given) < DefaultMaxBytes-100 {
			t.Errorf("with MaxBytes: %d bytes", len(given))
		}
		if line := r.LastLine(); line != "5000" {
			t.Errorf("the last line is %q", line)
		}
	})
}

func TestFirst(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		other := openIn(t, r.manager, t.TempDir())
		r.start("sleep 1000")
		other.start("sleep 0.3; read -p 'Name? '")
		if First(t.Context(), r.Session, other.Session) != other.Session || other.Info().State != StateInput {
			t.Error("the session that asks was not first")
		}
		brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if First(brief, r.Session) != nil {
			t.Error("a running session was first")
		}
		if r.Close(t.Context()); First(brief, r.Session, other.Session) != other.Session {
			t.Error("of two that have stopped running, the later was first")
		}
	})
}

func BenchmarkGrep(b *testing.B) {
	r := open(b, "bash", nil)
	r.run(`seq -f '[%g] Building C object src/mod/CMakeFiles/widgets.dir/part.c.o' 120000; echo error`)
	for _, pattern := range []string{"error", `(?i)\b(error|warning|failed)\b`, `^\w+$`} {
		b.Run(pattern, func(b *testing.B) {
			b.SetBytes(r.Info().Cursor)
			for b.Loop() {
				if v := r.read(ReadOptions{Grep: pattern}, Wait{}); *v.Matches != 1 {
					b.Fatalf("got %+v", v)
				}
			}
		})
	}
}
