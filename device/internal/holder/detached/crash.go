package detached

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
)

// maxCrashFile keeps a request that panics every time from filling the disk.
const maxCrashFile = 1 << 20

// openCrashFile opens the file that gets a holder's traces, since its process has no stderr.
func openCrashFile(home string) (*os.File, error) {
	folder, err := control.MakeRunFolder(home)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(folder, "holder.crash"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// RecordCrashes sends the trace of a crash to a file in the home. Without the
// file, the holder still serves.
func RecordCrashes(home string) {
	if file, err := openCrashFile(home); err == nil {
		_, _ = debug.SetCrashOutput(file, debug.CrashOptions{}), file.Close()
	}
}

// recordPanic keeps the report of a request that panicked, and warns every client.
func (s *server) recordPanic(report string) {
	if file, err := openCrashFile(s.home); err == nil {
		if info, err := file.Stat(); err == nil && info.Size() < maxCrashFile {
			fmt.Fprintln(file, time.Now().Format(time.RFC3339), report)
		}
		file.Close()
	}
	warning := holder.Event{Kind: holder.EventWarning, Text: "the holder of the shells hit a fault in Holdfast. run/holder.crash in the home has its trace, for a bug report"}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, client := range s.clients {
		client.push(notice{Event: warning})
	}
}
