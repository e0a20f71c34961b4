//go:build !windows

package atomicfile

import (
	"errors"
	"syscall"
)

// DiskFull reports whether a write failed for lack of space, or of quota.
func DiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
