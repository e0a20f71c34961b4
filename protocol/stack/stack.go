// Package stack saves a short-lived goroutine the cost of growing its stack in steps.
package stack

// room fits a tool call. With the frames already there, the stack becomes 32 KiB.
const room = 20 << 10

// This package imports nothing, so it is among the first to be initialised. Each
// later doubling of the main goroutine's stack would also read the runtime's
// tables for every frame, which then stay in memory.
func init() { Grow() }

// Grow enlarges the calling goroutine's stack. Go starts a stack small, and each
// doubling walks and copies every frame. One step while there are few frames
// costs much less than three in the middle of a call.
//
//go:noinline
func Grow() {
	var frame [room]byte
	keep(&frame)
}

//go:noinline
func keep(*[room]byte) {}
