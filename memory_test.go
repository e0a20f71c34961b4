package main

import (
	"runtime"
	"testing"
)

func TestMemoryGoesBackOnceTheProcessIsQuiet(t *testing.T) {
	const size = 64 << 20
	var trim trimmer
	output := make([]byte, size)
	trim.look()
	trim.look()
	runtime.KeepAlive(output)
	if _, held := heapBytes(); held < size {
		t.Fatalf("the heap holds only %d bytes while they are in use", held)
	}
	trim.look()
	if _, held := heapBytes(); held > size/4 {
		t.Errorf("the heap still holds %d bytes", held)
	}
}
