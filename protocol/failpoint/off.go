//go:build !failpoints

package failpoint

// Crash does nothing in this build.
func Crash(Name) {}

// On is always false in this build.
func On(Name) bool { return false }
