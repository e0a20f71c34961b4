package proctree

import (
	"bytes"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/holdfast/holdfast/sessions/internal/guard"
	"github.com/holdfast/holdfast/sessions/internal/proc"
)

// execTimeout bounds the wait for a process that is stuck loading a program.
const execTimeout = 2 * time.Second

// stamp puts the mark in the program's limit on file locks. The program is running
// by then, so what it forks at once has only the variable.
func stamp(pid int, mark guard.Mark) {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil {
		limit.Cur = uint64(mark)
		_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &limit, nil) // The variable remains.
	}
}

func marked(pid int, mark guard.Mark) bool {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == uint64(mark) {
		return true
	}
	return bytes.Contains(environment(pid), []byte(mark.Variable()))
}

// environment returns a process's variables, each ended by a NUL. It waits out an
// exec, which cuts a read of them short and leaves none until the new program is loaded.
func environment(pid int) []byte {
	for deadline := time.Now().Add(execTimeout); ; time.Sleep(200 * time.Microsecond) {
		before := imageOf(pid)
		variables, err := os.ReadFile(proc.Path(pid, "environ"))
		if err != nil || !showsImages() || !before.loading && imageOf(pid) == before || time.Now().After(deadline) {
			return variables
		}
	}
}

// image tells one program that a process has run from the next.
type image struct {
	loading                        bool
	code, environStart, environEnd string // addresses
}

// showsImages is false where an imitation of Linux gives no addresses, so that
// every process would seem to be loading.
var showsImages = sync.OnceValue(func() bool { return !imageOf(os.Getpid()).loading })

func imageOf(pid int) image {
	const size, code, environStart, environEnd = 20, 23, 47, 48
	fields := proc.StatFields(proc.ReadStat(pid))
	if len(fields) <= environEnd {
		return image{}
	}
	// The kernel notes where the code is after it has laid out the environment.
	// A process that is exiting has no code either, but nor has it a size.
	return image{fields[code] == "0" && fields[size] != "0", fields[code], fields[environStart], fields[environEnd]}
}
