package totp

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	seed  = []byte("12345678901234567890")
	start = time.Unix(1_800_000_000, 0)
)

// shown is the code that an authenticator shows at a time.
func shown(at time.Time) string { return codeAt(seed, at.Unix()/stepSeconds) }

func enrolled(t *testing.T, fresh ledger) (home string) {
	home = t.TempDir()
	if err := store(home, seed, fresh); err != nil {
		t.Fatal(err)
	}
	return home
}

func wantAnswer(t *testing.T, home, code string, at time.Time, want string) {
	t.Helper()
	period, err := Spend(t.Context(), home, code, at)
	if got := fmt.Sprint(period, " ", err); !strings.Contains(got, want) || strings.Contains(got, code) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestCodesAreThoseOfRFC6238(t *testing.T) {
	for seconds, want := range map[int64]string{59: "287082", 1111111109: "081804", 1234567890: "005924", 20000000000: "353130"} {
		if got := shown(time.Unix(seconds, 0)); got != want {
			t.Errorf("at %d: got %s, want %s", seconds, got, want)
		}
	}
}

func TestACodeWorksOnceAndNearItsTime(t *testing.T) {
	home, code := enrolled(t, ledger{PeriodSeconds: 3600}), shown(start)
	wantAnswer(t, home, code, start.Add(time.Minute), "wrong or too old")
	wantAnswer(t, home, code[:3]+" "+code[3:], start.Add(30*time.Second), "1h0m0s <nil>")
	wantAnswer(t, home, code, start, "has been used")
	wantAnswer(t, home, shown(start.Add(-30*time.Second)), start, "has been used")
	if err := os.Remove(ledgerPath(home)); err != nil {
		t.Fatal(err)
	}
	wantAnswer(t, home, code, start, "missing or damaged")
	wantAnswer(t, t.TempDir(), code, start, "no authenticator")
}

// Calls share nothing but the files, as processes do.
func TestRacersSpendACodeOnceAndShareTheirGuesses(t *testing.T) {
	for code, c := range map[string]struct {
		answer string
		count  int32
	}{shown(start): {"<nil>", 1}, "000000": {"wrong or too old", freeGuesses}} {
		home := enrolled(t, ledger{})
		var count atomic.Int32
		var racers sync.WaitGroup
		for range 20 {
			racers.Go(func() {
				if _, err := Spend(t.Context(), home, code, start); strings.Contains(fmt.Sprint(err), c.answer) {
					count.Add(1)
				}
			})
		}
		if racers.Wait(); count.Load() != c.count {
			t.Errorf("%d got %q, want %d", count.Load(), c.answer, c.count)
		}
	}
}

func TestGuessingLocksCodesOutForLongerEachTime(t *testing.T) {
	home, now := enrolled(t, ledger{}), start
	for range freeGuesses - 1 {
		wantAnswer(t, home, "000000", now, "wrong")
	}
	for _, lockout := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
		wantAnswer(t, home, "000000", now, "wrong")
		wantAnswer(t, home, shown(now), now, "another "+lockout.String())
		now = now.Add(lockout)
	}
	wantAnswer(t, home, shown(now), now, "<nil>")
	wantAnswer(t, home, "000000", now, "wrong")
	wantAnswer(t, home, "000000", now, "wrong")
}
