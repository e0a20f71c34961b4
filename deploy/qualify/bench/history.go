package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol/owner"
)

// history times what the dashboard asks of a long audit log, through the relay.
func (b *bench) history() {
	rows, relay, machine := b.stored/10, rig.StartRelay(b), b.machine(nil)
	machine.WriteAuditRows(rows)
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	ask := b.historyAsker(relay)

	// search reads pages as the dashboard does, until it has enough rows or there are no more.
	search := func(query owner.HistoryQuery, want int) step {
		return func() time.Duration {
			return timed(func() {
				found := map[string]bool{}
				for query, more := query, true; more; {
					page := ask(query)
					for _, row := range page.Rows {
						found[row.ID] = true
					}
					query.Before, more = page.Next, page.Next != 0 && len(found) < query.Limit
				}
				if len(found) < want || want == 0 && len(found) > 0 {
					b.Fatalf("%+v found %d rows, not %d", query, len(found), want)
				}
			})
		}
	}
	const limit = 50
	times := b.byTurns(1,
		search(owner.HistoryQuery{Limit: limit}, min(limit, rows)),
		search(owner.HistoryQuery{Limit: limit, Failed: true}, min(limit, (rows+9)/10)),
		search(owner.HistoryQuery{Limit: limit, Search: "absent"}, 0))
	first, failed := times[0].p50(), times[1].p50()
	b.report(row{
		what: fmt.Sprintf("History's first page, with %d audit rows", rows), ours: fmt.Sprintf("%s; failures only, %s", span(first), span(failed)),
		target: "300 ms", met: max(first, failed) <= 300*time.Millisecond,
	})
	b.report(row{what: "A search of all those rows that finds nothing", ours: span(times[2].p50())})
}

// historyAsker signs the owner in.
func (b *bench) historyAsker(relay *rig.Relay) func(owner.HistoryQuery) owner.HistoryPage {
	jar, err := cookiejar.New(nil)
	rig.Must(b, err)
	client, csrf := &http.Client{Jar: jar}, ""
	send := func(method, path, body string) []byte {
		request, err := http.NewRequestWithContext(b.Context(), method, relay.URL+path, strings.NewReader(body))
		rig.Must(b, err)
		request.Header.Set("X-CSRF-Token", csrf)
		response, err := client.Do(request)
		rig.Must(b, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s: %s, %v: %s", path, response.Status, err, answer)
		}
		return answer
	}
	csrf = string(regexp.MustCompile(`name="csrf-token" content="(.+?)"`).FindSubmatch(send(http.MethodGet, "/signin", ""))[1])
	return func(query owner.HistoryQuery) (page owner.HistoryPage) {
		body, err := json.Marshal(rig.Args{"device": "laptop", "args": query})
		rig.Must(b, err)
		rig.Must(b, json.Unmarshal(send(http.MethodPost, "/api/history", string(body)), &page))
		return page
	}
}
