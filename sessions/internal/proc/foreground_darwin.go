package proc

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// Foreground returns the programs that hold the controlling terminal of a
// process. It returns none if it cannot see the arguments of all, as with sudo.
func Foreground(pid int) (programs []Program) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return nil
	}
	group := int(info.Eproc.Tpgid)
	members, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", group)
	for i := range members {
		member := int(members[i].Proc.P_pid)
		// The count of arguments, the program's path, padding, and then the arguments.
		raw, _ := unix.SysctlRaw("kern.procargs2", member)
		if len(raw) < 4 {
			return nil
		}
		_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
		words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
		count := min(len(words), int(binary.NativeEndian.Uint32(raw)))
		programs = append(programs, Program{PID: member, Leader: member == group, Args: words[:count]})
	}
	return programs
}
