// Package failpoint names the places at which the fault tests make a process
// crash or misbehave.
//
// The points work only in a binary built with -tags failpoints. In any other,
// [Crash] and [On] are empty, and the compiler removes the calls.
package failpoint

// Name identifies one point in the code.
type Name string

// The points at which the relay can crash.
const (
	// Admitted: an operation is on disk, and has not been dispatched.
	Admitted Name = "admitted"
	// Reported: a final result has arrived, and is not on disk.
	Reported Name = "reported"
	// Committed: a result is on disk, and neither caller nor device knows it.
	Committed Name = "committed"
)

// Upgraded is the point at which a device has started as a new version, and has not connected.
const Upgraded Name = "upgraded"

// ForgetIDs makes a process treat every operation id as new. The fault tests use
// it to prove that they would notice an effect that happens twice.
const ForgetIDs Name = "forget-ids"

// Variable arms a point. Its value is "NAME" for [On], or "NAME N" for [Crash].
const Variable = "HOLDFAST_FAILPOINT"
