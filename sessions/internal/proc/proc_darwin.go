package proc

import (
	"golang.org/x/sys/unix"
)

const (
	stateZombie = 5 // SZOMB in sys/proc.h
	noDevice    = -1
)

// All returns the live processes.
func All() []Process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []Process
	for i := range infos {
		if p, ok := describe(&infos[i]); ok {
			all = append(all, p)
		}
	}
	return all
}

// Inspect describes a process, if it is alive.
func Inspect(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return describe(info)
}

func describe(info *unix.KinfoProc) (Process, bool) {
	pid := int(info.Proc.P_pid)
	// This fails for a process that is exiting, which may go on doing so until
	// its terminal is read or closed.
	session, err := unix.Getsid(pid)
	return Process{
		Identity:    Identity{PID: pid, Started: info.Proc.P_starttime.Nano()},
		Parent:      int(info.Eproc.Ppid),
		Session:     session,
		Name:        unix.ByteSliceToString(info.Proc.P_comm[:]),
		HasTerminal: info.Eproc.Tdev != noDevice,
	}, err == nil && pid > 0 && info.Proc.P_stat != stateZombie
}
