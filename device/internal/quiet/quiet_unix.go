//go:build !windows

package quiet

import "syscall"

func hidden() *syscall.SysProcAttr { return nil }
