//go:build unix

package control

import "golang.org/x/sys/unix"

func alive(pid int) bool { return pid > 0 && unix.Kill(pid, 0) == nil }
