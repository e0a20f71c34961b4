package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// flat is the most by which a transfer may raise a process's memory.
const flat mebibytes = 16

// workspaceBenchmark runs one of the workspace package's own benchmarks, and
// returns its figures in a unit, sorted.
func (b *bench) workspaceBenchmark(name string, runs int, unit string) []float64 {
	cmd := exec.Command("go", "test", "./device/internal/tools/workspace", "-run", "^$", "-bench", "^Benchmark"+name+"$", "-benchtime", fmt.Sprint(runs, "x"))
	cmd.Dir = rig.Root(b)
	output, err := cmd.CombinedOutput()
	var figures []float64
	for _, found := range regexp.MustCompile(`([\d.]+) `+unit).FindAllSubmatch(output, -1) {
		figure, err := strconv.ParseFloat(string(found[1]), 64)
		rig.Must(b, err)
		figures = append(figures, figure)
	}
	if err != nil || figures == nil {
		b.Fatalf("Benchmark%s gave no %s: %v\n%s", name, unit, err, output)
	}
	slices.Sort(figures)
	return figures
}

func (b *bench) search() {
	need.Program(b, "rg")
	ratios := b.workspaceBenchmark("Search", b.rounds, "x-ripgrep")
	worst := ratios[len(ratios)-1]
	b.report(row{
		what: fmt.Sprintf("`file_search` of Go's source tree, %d patterns", len(ratios)), floor: "ripgrep",
		ours: fmt.Sprintf("%.2f× to %.2f×", ratios[0], worst), target: "3×", met: worst <= 3,
	})
}

func (b *bench) transfer() {
	grown := mebibytes(b.workspaceBenchmark("Download", 1, "MiB-grown")[0])
	b.report(row{what: "Memory added by saving 1 GiB into a root", ours: grown.String(), target: "flat: " + flat.String(), met: grown <= flat})
	b.fileLink()
}

// fileLink fetches a file through the relay twice: alone, then beside a terminal in use.
func (b *bench) fileLink() {
	root := b.TempDir()
	rig.Must(b, os.WriteFile(filepath.Join(root, "big"), nil, 0o600))
	rig.Must(b, os.Truncate(filepath.Join(root, "big"), b.bytes))
	through := b.startRemote(rig.StartRelay(b), rig.Args{"roots": []rig.Args{{"name": "files", "path": root}}, "fileLinks": true})
	link := func() string {
		return rig.Decode[struct{ URL string }](b, through.Effect("file_transfer", rig.Args{"path": "/files/big"})).URL
	}

	relay, device := b.resident(through.relay.PID()), b.resident(through.device.PID())
	took := timed(func() { rig.Must(b, fetch(http.DefaultClient, link(), b.bytes)) })
	relay, device = b.peak(through.relay.PID())-relay, b.peak(through.device.PID())-device
	b.report(row{
		what: fmt.Sprintf("Memory added by fetching %d MiB by link", b.bytes>>20), ours: fmt.Sprintf("relay %s, device %s, in %s", relay, device, span(took)),
		target: "flat: " + flat.String(), met: max(relay, device) <= flat,
	})

	echo := b.echoHi(through.Client)
	alone := b.byTurns(max(b.calls/10, 1), echo)[0]
	url, fetched := link(), make(chan error, 1)
	go func() { fetched <- fetch(http.DefaultClient, url, b.bytes) }()
	beside := timings{echo()}
	for len(fetched) == 0 {
		time.Sleep(10 * time.Millisecond) // a terminal's calls come now and then
		beside = append(beside, echo())
	}
	rig.Must(b, <-fetched)
	slices.Sort(beside)
	b.report(row{what: "`echo hi` through the relay meanwhile, p50", floor: span(alone.p50()) + " (no transfer)", ours: span(beside.p50())})
}

func fetch(client *http.Client, url string, size int64) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	n, err := io.Copy(io.Discard, response.Body)
	if err == nil && n != size {
		err = fmt.Errorf("the link gave %s and %d of %d bytes", response.Status, n, size)
	}
	return err
}
