package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	trimEvery = 15 * time.Second
	// smallHeap is a heap that is not worth a collection.
	smallHeap = 8 << 20
	// quietBytes is the most that a process may allocate between two looks, and
	// still count as quiet.
	quietBytes = 4 << 20
)

// trimmer gives unused memory back to the system. Go does that only after a
// collection, and a quiet process starts none for minutes, so the output of
// forgotten sessions would stay resident.
type trimmer struct {
	allocated uint64 // in all, at the last look
}

func (t *trimmer) run() {
	for range time.Tick(trimEvery) {
		t.look()
	}
}

// look leaves a busy process alone: it collects by itself, and would soon ask
// for the memory again.
func (t *trimmer) look() {
	allocated, held := heapBytes()
	if allocated-t.allocated <= quietBytes && held > smallHeap {
		debug.FreeOSMemory()
	}
	t.allocated = allocated
}

// heapBytes returns all that was ever allocated, and what the heap now holds of
// the system's memory.
func heapBytes() (allocated, held uint64) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/unused:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples[1:] {
		held += sample.Value.Uint64()
	}
	return samples[0].Value.Uint64(), held
}
