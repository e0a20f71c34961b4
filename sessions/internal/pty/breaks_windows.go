package pty

// BreaksLines reports whether the console ends a long line at the margin, where
// it should wrap. Wine's does.
func BreaksLines() bool { return underWine() }
