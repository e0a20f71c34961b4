package dashboard

import (
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay/internal/mcpserver"
	"github.com/holdfast/holdfast/relay/internal/web/dashboard/metrics"
)

func TestActivityKeepsABoundedTail(t *testing.T) {
	d := New(Config{Calls: new(metrics.Calls)})
	_, seen, more := d.activity.since(0)
	const total = 2*keptReports + 7
	for serial := range uint64(total) {
		d.Record(mcpserver.Report{Serial: serial, Answered: true, Code: protocol.Code(strings.Repeat("X", 1000))})
	}
	<-more
	calls, seen, _ := d.activity.since(seen)
	if len(calls) != keptReports || len(calls[0].Code) != longestWord {
		t.Fatalf("kept %d, starting with %+v", len(calls), calls[0])
	}
	for i, call := range calls {
		if want := uint64(total - keptReports + i); call.Serial != want {
			t.Fatalf("call %d has serial %d, want %d", i, call.Serial, want)
		}
	}
	d.Record(mcpserver.Report{Serial: total})
	if calls, _, _ = d.activity.since(seen); len(calls) != 1 || calls[0].Serial != total {
		t.Fatalf("then got %+v", calls)
	}
}

// BenchmarkRecord is what a call pays for the dashboard and the metrics.
func BenchmarkRecord(b *testing.B) {
	d := New(Config{Calls: new(metrics.Calls)})
	b.ReportAllocs()
	for b.Loop() {
		d.Record(mcpserver.Report{Action: protocol.TerminalRun})
		d.Record(mcpserver.Report{Action: protocol.TerminalRun, Answered: true, Status: protocol.StatusDone})
	}
}
