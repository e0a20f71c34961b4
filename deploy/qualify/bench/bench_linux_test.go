package main

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func TestMain(m *testing.M) {
	defer rig.RemoveBuilds()
	defer browser.Close()
	m.Run()
}

var tiny = size{rounds: 1, calls: 2, lines: 100, sessions: 1, callers: 2, links: 2, stored: 20, bytes: 1 << 20, burst: 20 * time.Millisecond, watch: time.Millisecond}

// The parts check every answer that they time, so a small run shows that they
// still drive the product. No figure is judged.
func TestEveryPartGivesItsRows(t *testing.T) {
	for _, part := range parts {
		switch part.name {
		case "search": // all of it is another package's benchmark, which has one size
			continue
		case "transfer":
			part.measure = (*bench).fileLink
		}
		t.Run(part.name, func(t *testing.T) {
			t.Parallel()
			var table strings.Builder
			part.measure(&bench{TB: t, size: tiny, table: &table})
			for line := range strings.SplitSeq(strings.TrimSuffix(table.String(), "\n"), "\n") {
				if cells := strings.Split(line, "|"); len(cells) != 8 || !strings.ContainsAny(cells[4], "0123456789") {
					t.Errorf("this row has no figure for Holdfast: %q", line)
				}
			}
		})
	}
}

func TestOnlyAFinishedSuccessIsTimed(t *testing.T) {
	t.Parallel()
	b := &bench{TB: t}
	client := b.startRemote(rig.StartRelay(b), nil).Client
	_, err := b.tryRun(client, rig.Args{"command": "echo hi"}, "hi")
	rig.Must(t, err)
	again := rig.Args{"sessionId": "bash", "cols": 80, "rows": 24, "operationId": uuid.NewString()}
	rig.Decode[rig.View](t, client.Act("resize", again))
	if text, _, err := b.trySubmit(client, "resize", again); err == nil {
		t.Errorf("a replay counted: %s", text)
	}
	for _, args := range []rig.Args{{"command": "echo ho"}, {"command": "echo hi; false"}, {"command": "echo hi; read", "waitFor": "hi"}} {
		if _, err := b.tryRun(client, args, "hi"); err == nil {
			t.Errorf("%v counted", args)
		}
	}
}

func TestTheFloorReadsAPromptInPieces(t *testing.T) {
	shown := strings.Repeat("1\r\n", 200) + "\x1b[6nhi\r\n" + prompt
	var typed strings.Builder
	end, err := untilPrompt(struct {
		io.Reader
		io.Writer
	}{iotest.OneByteReader(strings.NewReader(shown)), &typed}, make([]byte, 512))
	if err != nil || !strings.HasSuffix(string(end), "hi\r\n"+prompt) || typed.String() != "\x1b[1;1R" {
		t.Errorf("read %q, %v, and typed %q", end, err, &typed)
	}
}

func TestVerdicts(t *testing.T) {
	var table strings.Builder
	b := &bench{TB: t, table: &table}
	b.reportGrowth("at the limit", []timings{{2 * time.Millisecond}, {3 * time.Millisecond}})
	b.reportGrowth("over it", []timings{{time.Second}, {2 * time.Second}})
	b.report(row{what: "no target", ours: "1"})
	want := "| at the limit | 2.00 ms (empty store) |  | 3.00 ms, 1.50× | 1.5× | met |\n" +
		"| over it | 1.00 s (empty store) |  | 2.00 s, 2.00× | 1.5× | **missed** |\n" +
		"| no target |  |  | 1 |  |  |\n"
	if table.String() != want {
		t.Errorf("got\n%swant\n%s", &table, want)
	}
}
