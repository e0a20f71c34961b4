package proctree

import (
	"bytes"

	"golang.org/x/sys/unix"

	"github.com/holdfast/holdfast/sessions/internal/guard"
)

// stamp has nothing to add to the variable: macOS cannot set another
// process's limits.
func stamp(int, guard.Mark) {}

func marked(pid int, mark guard.Mark) bool {
	return bytes.Contains(environment(pid), []byte(mark.Variable()))
}

// environment returns a process's arguments and variables, each ended by a NUL.
func environment(pid int) []byte {
	argsAndEnviron, _ := unix.SysctlRaw("kern.procargs2", pid)
	return argsAndEnviron
}
