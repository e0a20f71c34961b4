package atomicfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// busyTimeout is how long another reader, such as a virus scanner, may hold
// the file open. Windows refuses to replace it meanwhile.
const busyTimeout = 2 * time.Second

func rename(from, to string) error {
	deadline := time.Now().Add(busyTimeout)
	for {
		err := os.Rename(from, to)
		busy := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !busy || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
