package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Path names one of a process's files under /proc.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Numbered lists the entries of a folder under /proc that are numbers.
func Numbered(folder string) []int {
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

// All returns the live processes.
func All() []Process {
	var all []Process
	for _, pid := range Numbered("/proc") {
		// Kernel threads, which are many, have no session.
		if session, err := unix.Getsid(pid); err == nil && session == 0 {
			continue
		}
		if p, ok := Inspect(pid); ok {
			all = append(all, p)
		}
	}
	return all
}

// Inspect describes a process, if it is alive.
func Inspect(pid int) (Process, bool) { return parseStat(pid, ReadStat(pid)) }

// ReadStat returns /proc/PID/stat, or nothing if the process is gone.
func ReadStat(pid int) []byte {
	fd, err := unix.Open(Path(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	line := make([]byte, 1024)
	n, _ := unix.Read(fd, line)
	return line[:max(n, 0)]
}

// StatFields returns what follows the program's name. That comes in parentheses
// and may contain anything, so fields count from the last of them.
func StatFields(line []byte) []string {
	return strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
}

func parseStat(pid int, line []byte) (Process, bool) {
	const state, parent, session, terminal, threads, started = 0, 1, 3, 4, 17, 19
	fields := StatFields(line)
	// A process whose first thread has ended shows as a zombie while the rest run.
	if len(fields) <= started || fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1" {
		return Process{}, false
	}
	p := Process{Identity: Identity{PID: pid}, HasTerminal: fields[terminal] != "0"}
	if from, to := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')'); from >= 0 && from < to {
		p.Name = string(line[from+1 : to])
	}
	p.Parent, _ = strconv.Atoi(fields[parent])
	p.Session, _ = strconv.Atoi(fields[session])
	p.Started, _ = strconv.ParseInt(fields[started], 10, 64)
	return p, true
}
