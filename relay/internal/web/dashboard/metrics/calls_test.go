package metrics

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

func TestPercentilesCoverTheLatestCalls(t *testing.T) {
	var calls Calls
	calls.Observe("once", protocol.StatusDone, false, time.Second)
	for range 50 {
		calls.Observe("run", protocol.StatusFailed, true, time.Hour)
	}
	for i := range window {
		calls.Observe("run", protocol.StatusDone, false, time.Duration(window-i)*time.Millisecond)
	}
	want := []Summary{{"once", 1, 0, 1000, 1000}, {"run", 250, 50, 100, 190}}
	if got := calls.Summaries(); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestHistogramIsCumulativeAndLabelsAreOurs(t *testing.T) {
	var calls Calls
	for _, took := range []time.Duration{5 * time.Millisecond, 6 * time.Millisecond, time.Minute} {
		calls.Observe("run", "a device's\n\"own\" status", false, took)
	}
	response := httptest.NewRecorder()
	Handler(&calls, func() Gauges { return Gauges{Stopped: true} }).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	for line := range strings.Lines(`holdfast_stopped 1
holdfast_calls_total{action="run",status="other"} 3
holdfast_call_duration_seconds_bucket{action="run",le="0.005"} 1
holdfast_call_duration_seconds_bucket{action="run",le="45"} 2
holdfast_call_duration_seconds_bucket{action="run",le="+Inf"} 3
holdfast_call_duration_seconds_sum{action="run"} 60.011
holdfast_call_duration_seconds_count{action="run"} 3
`) {
		if !strings.Contains(response.Body.String(), "\n"+line) {
			t.Errorf("no %s in:\n%s", line, response.Body)
		}
	}
}
