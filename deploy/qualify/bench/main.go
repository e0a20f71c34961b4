// Bench measures the built binary through a real MCP client, beside the floors
// that no such program can beat, and prints a Markdown table. It runs on Linux.
//
//	go run ./deploy/qualify/bench [--peer FOLDER] [PART ...]
//
// docs/testing.md gives the method and the latest figures.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// A part measures one or more rows.
type part struct {
	name    string
	measure func(*bench)
}

var parts = []part{
	{"echo", (*bench).echo},
	{"relay", (*bench).relay},
	{"pwsh", (*bench).pwsh},
	{"ssh", (*bench).ssh},
	{"shells", (*bench).shells},
	{"flood", (*bench).flood},
	{"streams", (*bench).streams},
	{"start", (*bench).start},
	{"idle", (*bench).idle},
	{"forget", (*bench).forget},
	{"history", (*bench).history},
	{"tools", (*bench).tools},
	{"work", (*bench).work},
	{"grep", (*bench).grep},
	{"throughput", (*bench).throughput},
	{"devices", (*bench).devices},
	{"ids", (*bench).ids},
	{"remembered", (*bench).remembered},
	{"slow-sync", (*bench).slowSync},
	{"search", (*bench).search},
	{"large-files", (*bench).largeFiles},
	{"transfer", (*bench).transfer},
	{"sizes", (*bench).sizes},
	{"slow-link", (*bench).slowLink},
	{"upgrade", (*bench).upgrade},
	{"session-page", (*bench).sessionPage},
}

// size is how much work the parts do.
type size struct {
	rounds   int // how many turns each contender gets
	calls    int // in one turn of a latency row
	lines    int // in a flood
	sessions int
	callers  int
	links    int           // of idle devices
	stored   int           // ids
	bytes    int64         // in a transfer
	burst    time.Duration // one turn of a throughput row
	rest     time.Duration // before idle memory is read
	watch    time.Duration // how long idle devices are watched
}

var full = size{
	rounds: 5, calls: 400, lines: 2_000_000, sessions: 16, callers: 64, links: 1000, stored: 1_000_000, bytes: 1 << 30,
	burst: time.Second, rest: time.Second, watch: 30 * time.Second,
}

// bench is one part's run. Whatever it starts ends with it.
type bench struct {
	testing.TB
	size
	peerFolder string
	baseline   string // an earlier holdfast program
	table      io.Writer
}

func main() {
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	var options struct {
		Parts    []string `arg:"" optional:"" enum:"${parts}" help:"What to measure: ${parts}. The default is all."`
		Peer     string   `type:"existingdir" placeholder:"FOLDER" help:"Also measure the Desktop Commander that npm installed with this --prefix."`
		Baseline string   `type:"existingfile" placeholder:"PROGRAM" help:"Also measure an earlier build of holdfast."`
	}
	command := kong.Parse(&options, kong.Name("bench"), kong.Vars{"parts": strings.Join(names, ", ")},
		kong.Description("Measure Holdfast beside its floors, and print a Markdown table."))
	if runtime.GOOS != "linux" {
		command.Fatalf("memory and CPU time are read from /proc, so this runs only on Linux")
	}

	// The rig reports through package testing, whose own output is progress here.
	table := os.Stdout
	os.Stdout, os.Args = os.Stderr, []string{os.Args[0], "-test.v"}
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "bench", F: func(t *testing.T) {
		t.Cleanup(rig.RemoveBuilds)
		t.Cleanup(browser.Close)
		before := load(t)
		fmt.Fprint(table, header)
		for _, part := range parts {
			if len(options.Parts) == 0 || slices.Contains(options.Parts, part.name) {
				t.Run(part.name, func(t *testing.T) { part.measure(&bench{t, full, options.Peer, options.Baseline, table}) })
			}
		}
		fmt.Fprintf(table, "\n%s. Load average before the run: %s.\n", hardware(t), before)
	}}}, nil, nil)
}
