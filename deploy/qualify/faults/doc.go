// Package faults tests the at-most-once promises under failure. Real relay and
// device processes serve clients that retry, while a seeded schedule kills,
// suspends, restarts, upgrades, cuts, restores and starves them. Effects are
// counted in a file that the shells append to, which also shows any shell that
// was lost, and every history is checked against a model.
//
// It holds only tests, which need Linux. docs/testing.md has the commands.
package faults
