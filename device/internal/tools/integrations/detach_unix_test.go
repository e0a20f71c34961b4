//go:build unix

package integrations

import (
	"runtime"
	"syscall"
)

// detached leaves the process group where the tree can still be followed.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: runtime.GOOS == "linux"} }
