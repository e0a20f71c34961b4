package audit

import (
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// appendLine takes turns with other processes, because appending is not atomic
// everywhere: under Wine, writers overwrite each other's lines. The locked byte
// is far past the file's end, so readers never meet it.
func appendLine(file *os.File, line []byte) (int, error) {
	handle, turn := windows.Handle(file.Fd()), &windows.Overlapped{OffsetHigh: math.MaxInt32}
	if err := windows.LockFileEx(handle, windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, turn); err != nil {
		return 0, &os.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	defer func() { _ = windows.UnlockFileEx(handle, 0, 1, 0, turn) }()
	return file.Write(line)
}
