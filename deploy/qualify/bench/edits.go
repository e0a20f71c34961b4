package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// A fileClient is a client and the process that serves its file tools.
type fileClient struct {
	local
	via string
}

// fileClients starts a stdio server and then a device with dir as the root /files,
// and measures each. They are new, so that their peak memory is this row's alone.
func (b *bench) fileClients(dir string, measure func(fileClient)) {
	config := rig.Args{"roots": []rig.Args{{"name": "files", "path": dir, "write": true}}}
	measure(fileClient{b.startStdio(config), "on stdio"})
	through := b.startRemote(rig.StartRelay(b), config)
	measure(fileClient{local{through.Client, through.device.PID()}, "through the relay"})
}

func (b *bench) edit(client fileClient, edits []rig.Args) time.Duration {
	args := rig.Args{"edits": edits}
	if client.Epoch != "" {
		args["operationId"], args["epoch"] = uuid.NewString(), client.Epoch
	}
	_, took := b.call(client.Client, "file_edit", args)
	return took
}

func csvRow(i int) string { return fmt.Sprintf("%d,%c%x", i, 'g'+i%20, i*7919%4096) }

// writeCSV writes a file of short lines, and returns how many it has.
func (b *bench) writeCSV(path string, size int64, lineEnd string) (rows int) {
	var text bytes.Buffer
	for ; int64(text.Len()) < size; rows++ {
		text.WriteString(csvRow(rows) + lineEnd)
	}
	rig.Must(b, os.WriteFile(path, text.Bytes(), 0o600))
	return rows
}

func (b *bench) wantCount(path, text string, want int) {
	content, err := os.ReadFile(path)
	rig.Must(b, err)
	if got := bytes.Count(content, []byte(text)); got != want {
		b.Fatalf("%s has %q %d times, want %d", path, text, got, want)
	}
}

func rowEdit(row int, old, replacement string) rig.Args {
	return rig.Args{"op": "replace", "path": "/files/data.csv", "old": "\n" + csvRow(row) + old + "\n", "new": "\n" + csvRow(row) + replacement + "\n"}
}

func (b *bench) largeFiles() {
	size := min(b.bytes, 30<<20)
	b.oneEdit(size, "LF", "\n")
	if size == 30<<20 {
		b.oneEdit(size, "CRLF", "\r\n")
	}
	b.manyEdits(size / 10)
	b.rangedReads(size)
}

func (b *bench) oneEdit(size int64, kind, lineEnd string) {
	sed, dir := need.Program(b, "sed"), b.TempDir()
	path := filepath.Join(dir, "data.csv")
	b.fileClients(dir, func(client fileClient) {
		middle := b.writeCSV(path, size, lineEnd) / 2
		// Each makes the same change, and the other one takes it back.
		times := b.byTurns(1, func() time.Duration {
			defer b.wantCount(path, ",changed", 1)
			return b.edit(client, []rig.Args{rowEdit(middle, "", ",changed")})
		}, func() time.Duration {
			defer b.wantCount(path, ",changed", 0)
			return timed(func() { rig.Must(b, exec.Command(sed, "-i", "s/,changed//", path).Run()) })
		})
		ours, floor, peak := times[0].p50(), times[1].p50(), b.peak(client.pid)
		b.report(row{
			what: fmt.Sprintf("One edit to %d MiB of short %s lines, %s", size>>20, kind, client.via), floor: span(floor) + " (`sed -i`)",
			ours: against(ours, floor) + ", " + peak.String(), target: "2×, 150 MiB", met: ratio(ours, floor) <= 2 && peak <= 150,
		})
	})
}

func (b *bench) manyEdits(size int64) {
	const count, target = 500, 400 * time.Millisecond
	dir := b.TempDir()
	path := filepath.Join(dir, "data.csv")
	b.fileClients(dir, func(client fileClient) {
		var used timings
		for range b.rounds {
			rows := b.writeCSV(path, size, "\n")
			var edits []rig.Args
			for i := range count {
				edits = append(edits, rowEdit(1+i*211%count*(rows/count), "", ",changed")) // in no order
			}
			before := b.cpu(client.pid)
			b.edit(client, edits)
			used = append(used, b.cpu(client.pid)-before)
			b.wantCount(path, ",changed", count)
		}
		slices.Sort(used)
		b.report(row{
			what: fmt.Sprintf("CPU for %d edits to one file of %d MiB, %s", count, size>>20, client.via),
			ours: span(used.p50()), target: span(target), met: used.p50() <= target,
		})
	})
}

func (b *bench) rangedReads(size int64) {
	const count = 20
	dir := b.TempDir()
	rows := b.writeCSV(filepath.Join(dir, "data.csv"), size, "\n")
	b.fileClients(dir, func(client fileClient) {
		var readers sync.WaitGroup
		took := timed(func() {
			for i := range count {
				readers.Go(func() {
					line := 1 + i*(rows/count)
					text, _, err := b.try(client.Client, "file_read", rig.Args{"files": []rig.Args{{"path": "/files/data.csv", "startLine": line, "endLine": line + 1}}})
					if want := "\n" + csvRow(line-1) + "\n" + csvRow(line) + "\n"; err != nil || !strings.Contains(text, want) {
						b.Errorf("line %d gave %q, %v", line, text, err)
					}
				})
			}
			readers.Wait()
		})
		peak := b.peak(client.pid)
		b.report(row{
			what: fmt.Sprintf("Peak memory for %d ranged reads of %d MiB at once, %s", count, size>>20, client.via),
			ours: peak.String() + ", in " + span(took), target: "100 MiB", met: peak <= 100,
		})
	})
}
