package pty

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	getTermios = unix.TCGETS
	setTermios = unix.TCSETS
)

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// numbered lists the entries of a folder under /proc that are numbers.
func numbered(folder string) []int {
	dir, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	ids := make([]int, 0, len(names))
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func processes() []process {
	var all []process
	for _, pid := range numbered("/proc") {
		// Kernel threads, which are many, have no session.
		if session, err := unix.Getsid(pid); err == nil && session == 0 {
			continue
		}
		if p, ok := inspect(pid); ok {
			all = append(all, p)
		}
	}
	return all
}

func inspect(pid int) (process, bool) { return parseStat(pid, readStat(pid)) }

// readStat returns /proc/PID/stat, or nothing if the process is gone.
func readStat(pid int) []byte {
	fd, err := unix.Open(procPath(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	line := make([]byte, 1024)
	n, _ := unix.Read(fd, line)
	return line[:max(n, 0)]
}

// statFields returns what follows the program's name. That comes in parentheses
// and may contain anything, so fields count from the last of them.
func statFields(line []byte) []string {
	return strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
}

func parseStat(pid int, line []byte) (process, bool) {
	const state, parent, session, threads, started = 0, 1, 3, 17, 19
	fields := statFields(line)
	// A process whose first thread has ended shows as a zombie while the rest run.
	if len(fields) <= started || fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1" {
		return process{}, false
	}
	p := process{identity: identity{pid: pid}}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	return p, true
}

// discardInput drops what was typed but not read. Flushing the master too
// wakes a blocked Write.
func (t *terminal) discardInput() {
	_ = control(t.slave, func(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) })
	_ = control(t.master, func(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCOFLUSH) })
}
