package atomicfile

import (
	"errors"
	"time"

	"golang.org/x/sys/windows"
)

// busyTimeout is how long another reader, such as a virus scanner, may hold
// the file open. Windows refuses to replace it meanwhile.
const busyTimeout = 2 * time.Second

// SyncFolder has nothing to do: NTFS journals changes of name.
func SyncFolder(string) error { return nil }

// RetryWhileBusy calls rename again while another program has the file open.
func RetryWhileBusy(rename func() error) error {
	deadline := time.Now().Add(busyTimeout)
	for {
		err := rename()
		busy := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !busy || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
