package metrics

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime"
	"runtime/metrics"
	"strconv"
	"time"

	"github.com/holdfast/holdfast/protocol/build"
)

// Gauges is the relay's state at the moment of a scrape.
type Gauges struct {
	Paired, Online, Clients int
	Stopped                 bool
}

// Handler serves the Prometheus text format. The caller guards it.
func Handler(calls *Calls, gauges func() Gauges) http.Handler {
	started := time.Now()
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var out exposition
		out.state(gauges())
		out.calls(calls.snapshot())
		out.process(started)
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.Write(out.Bytes())
	})
}

type exposition struct{ bytes.Buffer }

func (e *exposition) family(name, kind, help string) {
	fmt.Fprintf(e, "# HELP %[1]s %[3]s\n# TYPE %[1]s %[2]s\n", name, kind, help)
}

func (e *exposition) gauge(name, help string, value int64) {
	e.family(name, "gauge", help)
	fmt.Fprintf(e, "%s %d\n", name, value)
}

func (e *exposition) state(g Gauges) {
	var stopped int64
	if g.Stopped {
		stopped = 1
	}
	e.gauge("holdfast_devices_paired", "Devices that are paired.", int64(g.Paired))
	e.gauge("holdfast_devices_online", "Devices that are connected.", int64(g.Online))
	e.gauge("holdfast_clients", "Clients that have access.", int64(g.Clients))
	e.gauge("holdfast_stopped", "1 while the owner's Stop is on.", stopped)
}

func (e *exposition) calls(tallies []tally) {
	e.family("holdfast_calls_total", "counter", "Tool calls answered.")
	for _, t := range tallies {
		for i, status := range statuses {
			fmt.Fprintf(e, "holdfast_calls_total{action=%q,status=%q} %d\n", t.action, status, t.byStatus[i])
		}
	}
	e.family("holdfast_call_failures_total", "counter", "Tool calls answered with an error. A command's exit code is none.")
	for _, t := range tallies {
		fmt.Fprintf(e, "holdfast_call_failures_total{action=%q} %d\n", t.action, t.failures)
	}
	const duration = "holdfast_call_duration_seconds"
	e.family(duration, "histogram", "Time to answer a tool call, with its wait for the command.")
	for _, t := range tallies {
		var below uint64
		for i, count := range t.buckets {
			bound := "+Inf"
			if i < len(bounds) {
				bound = strconv.FormatFloat(bounds[i], 'g', -1, 64)
			}
			below += count
			fmt.Fprintf(e, "%s_bucket{action=%q,le=%q} %d\n", duration, t.action, bound, below)
		}
		fmt.Fprintf(e, "%[1]s_sum{action=%[2]q} %[3]g\n%[1]s_count{action=%[2]q} %[4]d\n", duration, t.action, t.total.Seconds(), t.calls)
	}
}

func (e *exposition) process(started time.Time) {
	e.family("holdfast_build_info", "gauge", "The relay's release.")
	fmt.Fprintf(e, "holdfast_build_info{version=%q} 1\n", build.Version())
	e.gauge("process_start_time_seconds", "When the relay started, in Unix time.", started.Unix())
	e.gauge("go_goroutines", "Goroutines that exist.", int64(runtime.NumGoroutine()))
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	e.gauge("holdfast_memory_bytes", "Memory that the Go runtime holds.", int64(memory[0].Value.Uint64()-memory[1].Value.Uint64()))
}
