//go:build linux

package faults

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the faults, their order and what the callers do")
	soak = flag.Bool("soak", false, "run TestSoak, which takes 10 to 25 minutes")
	only = flag.String("only", "", "run TestChosenFaults, with the faults whose names match this pattern")
)

func TestMain(m *testing.M) { rig.Main(m) }

// survive deals the faults out to worlds that run side by side, and fails if any breaks a promise.
func survive(t *testing.T, worlds int, faults []fault, gap int) tally {
	failpointBinary(t)
	total := newTally()
	var mu sync.Mutex
	var running sync.WaitGroup
	for shard := range worlds {
		// Not t.Parallel: they mostly wait, so there should be more than there are cores.
		running.Go(func() {
			t.Run(fmt.Sprint("world", shard), func(t *testing.T) {
				w := newWorld(t, *seed, uint64(shard))
				var schedule []fault
				for i := shard; i < len(faults); i += worlds {
					schedule = append(schedule, faults[i])
				}
				w.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
				violations := w.run(schedule, gap)
				for _, v := range violations[:min(len(violations), 10)] {
					t.Errorf("%s in epoch %s: %s\n%+v", v.op.id, v.op.epoch, v.promise, v.op.events)
				}
				if len(violations) > 0 {
					t.Logf("%d in all. Retired: %v. Copies: %+v", len(violations), w.facts.retired, w.facts.copies)
				}
				mu.Lock()
				defer mu.Unlock()
				total.add(w.tally)
			})
		})
	}
	running.Wait()
	t.Logf("seed %d:%s", *seed, total)
	return total
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	survive(t, 4, slices.Concat(brief, restores, takeovers), 25)
}

// This is for looking into a failure of the soak.
func TestChosenFaults(t *testing.T) {
	if *only == "" {
		t.Skip("needs -only")
	}
	pattern := regexp.MustCompile(*only)
	chosen := slices.DeleteFunc(slices.Concat(brief, restores, takeovers, slow), func(f fault) bool { return !pattern.MatchString(f.name) })
	if len(chosen) == 0 {
		t.Fatal("no fault has such a name")
	}
	survive(t, 3, slices.Repeat(chosen, 60/len(chosen)), 15)
}

func TestSoak(t *testing.T) {
	if !*soak {
		t.Skip("needs -soak")
	}
	// A prime number of worlds gives each of them every kind of fault.
	total := survive(t, 11, slices.Concat(slices.Repeat(slices.Concat(brief, restores), 60), slices.Repeat(slices.Concat(takeovers, slow), 11)), 85)
	if total.counts[operationsInAll] <= 100_000 || total.counts[faultsInAll] <= 1000 {
		t.Error("the run was too small")
	}
	for what, limit := range map[string]time.Duration{deviceBack: 5 * time.Second, deviceNoticed: 30 * time.Second, relayNoticed: 30 * time.Second} {
		if times := total.times[what]; len(times) == 0 || slices.Max(times) > limit {
			t.Errorf("%s: not always within %s", what, limit)
		}
	}
}

func TestTheHarnessFailsWithoutDeduplication(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		relay    []string
		schedule []fault
	}{
		"on both sides":                   {[]string{forgetful}, nil},
		"on the device, across a restore": {nil, []fault{{"restore", func(w *world) { w.restoreCopy(func() {}) }}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			binary := failpointBinary(t)
			w := newWorld(t, *seed, 0)
			w.relay.Binary, w.relay.Env = binary, c.relay
			w.machine.Program, w.machine.Env = []string{binary}, append(w.machine.Env, forgetful)
			violations := w.run(c.schedule, 150)
			if !slices.ContainsFunc(violations, func(v violation) bool { return v.promise == ranTwice }) {
				t.Errorf("no effect was found twice, among %d violations", len(violations))
			}
			t.Logf("%d of %d operations broke a promise", len(violations), w.tally.counts[operationsInAll])
		})
	}
}
