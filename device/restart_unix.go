//go:build unix

package device

import (
	"fmt"
	"os"
	"syscall"
)

// Restart runs the program afresh, with the same arguments, terminal and process
// id, so that whatever started it sees no change. It returns only if that fails.
func Restart() error {
	return fmt.Errorf("restart %s: %w", executable, syscall.Exec(executable, os.Args, presence.Environ()))
}

// exitWithParent has nothing to do, since a restart leaves no parent.
func exitWithParent() {}
