//go:build unix

package pty

// BreaksLines reports whether the console ends a long line at the margin, where
// it should wrap. A PTY never does.
func BreaksLines() bool { return false }
