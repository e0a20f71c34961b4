package main

import (
	"fmt"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
)

// remembered measures what the ids of earlier starts add to a device's start and memory.
func (b *bench) remembered() {
	relay := rig.StartRelay(b)
	start := func(ids int) string {
		machine := b.machine(nil)
		machine.Pair(relay, fmt.Sprint("with-", ids))
		b.remember(filepath.Join(machine.Home, "ids", "device"), ids)
		var device *rig.Process
		took := timed(func() { device = machine.StartDevice() })
		defer device.Stop()
		return fmt.Sprintf("%s, %s", span(took), b.resident(device.PID()))
	}
	b.report(row{what: fmt.Sprintf("A device's start and memory with %d ids remembered", b.stored), floor: start(0) + " (none)", ours: start(b.stored)})
}

// remember leaves the log of a device that has finished some operations.
func (b *bench) remember(folder string, ids int) {
	memory := journal.NewMemory()
	memory.KeepIn(folder, func(err error) { b.Fatal(err) })
	defer memory.Close()
	for range ids {
		report := journal.Report{ID: uuid.New(), Digest: protocol.Digest{1}, Outcome: protocol.Outcome{Status: protocol.StatusDone}}
		_, _, err := memory.Begin(memory.Epoch(), report.ID, report.Digest)
		rig.Must(b, err)
		memory.Advance(memory.Epoch(), report)
		memory.Acknowledge(report.ID, report.Digest)
	}
}
