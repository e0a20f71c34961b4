package pty

import (
	"bytes"

	"golang.org/x/sys/unix"

	"github.com/holdfast/holdfast/sessions/internal/guard"
)

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA

	stateZombie = 5 // SZOMB in sys/proc.h
)

func processes() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for i := range infos {
		if p, ok := describe(&infos[i]); ok {
			all = append(all, p)
		}
	}
	return all
}

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return describe(info)
}

func describe(info *unix.KinfoProc) (process, bool) {
	pid := int(info.Proc.P_pid)
	// This fails for a process that is exiting, which may go on doing so until
	// its terminal is read or closed.
	session, err := unix.Getsid(pid)
	return process{
		identity: identity{pid: pid, started: info.Proc.P_starttime.Nano()},
		parent:   int(info.Eproc.Ppid),
		session:  session,
	}, err == nil && pid > 0 && info.Proc.P_stat != stateZombie
}

// stamp has nothing to add to the variable: macOS cannot set another
// process's limits.
func stamp(int, guard.Mark) {}

func marked(pid int, mark guard.Mark) bool {
	argsAndEnviron, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(argsAndEnviron, []byte(mark.Variable()))
}

// awaitsInput cannot tell: macOS shows a process's system call only to a debugger.
func awaitsInput(int, uint64) (reading, polling Answer) { return Unknown, Unknown }

// discardInput drops what was typed but not read.
func (t *terminal) discardInput() {
	_ = control(t.slave, func(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) })
}
