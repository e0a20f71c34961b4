package pty

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/holdfast/holdfast/sessions/internal/proc"
)

// maxWatched bounds how many of a select's or poll's descriptors are examined.
const maxWatched = 1024

// awaitsInput looks at the system call in which each thread of the foreground
// group is blocked. That takes a debugger's rights, which a setuid program
// such as sudo denies: the answer is then Unknown.
func awaitsInput(group int, device uint64) (reading, polling Answer) {
	otherwise := No
	for _, pid := range proc.Numbered("/proc") {
		if its, err := unix.Getpgid(pid); err != nil || its != group {
			continue
		}
		for _, id := range proc.Numbered(proc.Path(pid, "task")) {
			reads, polls, err := thread{id: id, terminal: device}.blocked()
			switch {
			case reads:
				reading = Yes
			case polls:
				polling = Yes
			case errors.Is(err, fs.ErrPermission):
				otherwise = Unknown
			}
		}
	}
	return max(reading, otherwise), max(polling, otherwise)
}

type thread struct {
	id       int
	terminal uint64
}

func (t thread) blocked() (reads, polls bool, err error) {
	line, err := os.ReadFile(proc.Path(t.id, "syscall"))
	if err != nil {
		return false, false, err
	}
	var call int
	var first, second uint64
	if n, _ := fmt.Sscanf(string(line), "%d %v %v", &call, &first, &second); n < 3 {
		return false, false, nil // It is running.
	}
	switch modernCall(call) {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_SPLICE:
		reads = t.isTerminal(first)
	case unix.SYS_PSELECT6:
		polls = t.selects(min(first, maxWatched), second)
	case unix.SYS_PPOLL:
		polls = t.polls(first, min(second, maxWatched))
	case unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2:
		polls = t.epolls(first)
	}
	return reads, polls, nil
}

// modernCall maps poll, select and epoll_wait, which newer architectures
// lack, to successors that take the same leading arguments.
func modernCall(call int) int {
	if runtime.GOARCH == "amd64" {
		switch call {
		case 7:
			return unix.SYS_PPOLL
		case 23:
			return unix.SYS_PSELECT6
		case 232:
			return unix.SYS_EPOLL_PWAIT
		}
	}
	return call
}

func (t thread) isTerminal(fd uint64) bool {
	var stat unix.Stat_t
	if unix.Stat(proc.Path(t.id, "fd/"+strconv.FormatUint(fd, 10)), &stat) != nil {
		return false
	}
	device := uint64(stat.Rdev) //nolint:unconvert // Its type differs between architectures.
	devTTY := unix.Mkdev(5, 0)
	return stat.Mode&unix.S_IFMT == unix.S_IFCHR && (device == t.terminal || device == devTTY)
}

func (t thread) selects(count, readSet uint64) bool {
	set := t.memory(readSet, (count+7)/8)
	for fd := range uint64(len(set)) * 8 {
		if set[fd/8]&(1<<(fd%8)) != 0 && t.isTerminal(fd) {
			return true
		}
	}
	return false
}

func (t thread) polls(array, count uint64) bool {
	const size = 8 // of a struct pollfd
	for entry := t.memory(array, count*size); len(entry) >= size; entry = entry[size:] {
		fd, events := binary.NativeEndian.Uint32(entry), binary.NativeEndian.Uint16(entry[4:])
		if events&unix.POLLIN != 0 && t.isTerminal(uint64(fd)) {
			return true
		}
	}
	return false
}

func (t thread) epolls(epoll uint64) bool {
	info, _ := os.ReadFile(proc.Path(t.id, "fdinfo/"+strconv.FormatUint(epoll, 10)))
	for line := range strings.Lines(string(info)) {
		var fd, events uint64
		n, _ := fmt.Sscanf(line, "tfd: %d events: %x", &fd, &events)
		// Runtimes such as Go's register every file edge-triggered for both
		// directions, whether or not anything wants to read it.
		if n == 2 && events&(unix.EPOLLIN|unix.EPOLLOUT) == unix.EPOLLIN && t.isTerminal(fd) {
			return true
		}
	}
	return false
}

// memory returns as much of a range as can be read.
func (t thread) memory(address, size uint64) []byte {
	file, err := os.Open(proc.Path(t.id, "mem"))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, size)
	n, _ := file.ReadAt(data, int64(address))
	return data[:n]
}
