package dashboard

import (
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/recent"
	"github.com/holdfast/holdfast/relay/internal/mcpserver"
	"github.com/holdfast/holdfast/relay/internal/web/dashboard/metrics"
)

const (
	// keptReports is two for each of the latest 500 calls.
	keptReports = 1000
	// longestWord bounds a status or code, which a device chooses.
	longestWord = 40
)

// activity is the latest reports of tool calls, in memory only.
type activity struct{ reports recent.Log[mcpserver.Report] }

// call is a report as a page gets it.
type call struct {
	Serial   uint64          `json:"serial"`
	At       time.Time       `json:"at"`
	Client   string          `json:"client"`
	Device   string          `json:"device"`
	Action   string          `json:"action"`
	Answered bool            `json:"answered"`
	Status   protocol.Status `json:"status,omitempty"`
	Code     protocol.Code   `json:"code,omitempty"`
	Replayed bool            `json:"replayed,omitempty"`
	Took     float64         `json:"took"`
}

// Record takes a report from the endpoint. It never waits for a page.
func (d *Dashboard) Record(report mcpserver.Report) {
	if report.Answered {
		d.config.Calls.Observe(report.Action, report.Status, report.Code != "", report.Took)
	}
	report.Status, report.Code = shortWord(report.Status), shortWord(report.Code)
	d.activity.add(report)
}

func shortWord[T ~string](word T) T {
	if len(word) <= longestWord {
		return word
	}
	return T(strings.Clone(string(clip.Head(word, longestWord))))
}

func (a *activity) add(report mcpserver.Report) { a.reports.Add(report, keptReports) }

// since returns what is kept of the reports after the first seen, the count to
// ask with next, and a channel that is closed when there are more.
func (a *activity) since(seen uint64) (calls []call, count uint64, more <-chan struct{}) {
	reports, next, more := a.reports.Since(int(seen))
	for _, r := range reports {
		calls = append(calls, call{r.Serial, r.Began, r.Client, r.Device, r.Action, r.Answered, r.Status, r.Code, r.Replayed, metrics.Milliseconds(r.Took)})
	}
	return revealEach(calls, revealCall), uint64(next), more
}
