// Package metrics counts the relay's tool calls, for the dashboard and for
// Prometheus. Its memory is fixed for each action, and no label comes from a
// caller or a device.
package metrics

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// window is how many of an action's latest calls its percentiles cover.
const window = 200

// bounds are the histogram's buckets, in seconds.
var bounds = [...]float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 25, 45}

// statuses are the values of the status label. The last stands for any other.
var statuses = [...]protocol.Status{
	protocol.StatusDone, protocol.StatusPending, protocol.StatusAwaitingApproval, protocol.StatusFailed,
	protocol.StatusNotExecuted, protocol.StatusUnknownOutcome, "refused", "other",
}

// Calls is safe for concurrent use, and its zero value is ready.
type Calls struct {
	mu      sync.Mutex
	actions map[string]*tally
}

type tally struct {
	action          string
	calls, failures uint64
	byStatus        [len(statuses)]uint64
	buckets         [len(bounds) + 1]uint64
	total           time.Duration
	latest          [window]time.Duration
}

// Observe counts an answered call. action must be one of the catalogue's names.
func (c *Calls) Observe(action string, status protocol.Status, failed bool, took time.Duration) {
	label := slices.Index(statuses[:], status)
	if label < 0 {
		label = len(statuses) - 1
	}
	bucket, _ := slices.BinarySearch(bounds[:], took.Seconds())

	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.actions[action]
	if t == nil {
		if c.actions == nil {
			c.actions = map[string]*tally{}
		}
		t = &tally{action: action}
		c.actions[action] = t
	}
	t.latest[t.calls%window] = took
	t.calls++
	t.byStatus[label]++
	t.buckets[bucket]++
	t.total += took
	if failed {
		t.failures++
	}
}

// Summary is one action's calls since the relay started. The percentiles, in
// milliseconds, are of its latest 200.
type Summary struct {
	Action   string  `json:"action"`
	Calls    uint64  `json:"calls"`
	Failures uint64  `json:"failures"`
	Median   float64 `json:"median"`
	P95      float64 `json:"p95"`
}

// Summaries describes each action that has been called, by name.
func (c *Calls) Summaries() []Summary {
	var summaries []Summary
	for _, t := range c.snapshot() {
		latest := t.latest[:min(t.calls, window)]
		slices.Sort(latest)
		percentile := func(p int) float64 { return Milliseconds(latest[(len(latest)*p-1)/100]) }
		summaries = append(summaries, Summary{t.action, t.calls, t.failures, percentile(50), percentile(95)})
	}
	return summaries
}

// Milliseconds gives a duration to the microsecond.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (c *Calls) snapshot() []tally {
	c.mu.Lock()
	tallies := make([]tally, 0, len(c.actions))
	for _, t := range c.actions {
		tallies = append(tallies, *t)
	}
	c.mu.Unlock()
	slices.SortFunc(tallies, func(x, y tally) int { return cmp.Compare(x.action, y.action) })
	return tallies
}
