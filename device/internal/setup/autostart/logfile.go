package autostart

import "os"

const (
	logName    = "device.log"
	maxLogSize = 1 << 20
)

// A logFile appends to a file, which it renames to ".1" when it passes limit.
// It is for one writer at a time.
type logFile struct {
	path  string
	limit int64
}

// Write never fails: a full disk must not break the pipe under the device.
func (l *logFile) Write(p []byte) (int, error) {
	if info, err := os.Stat(l.path); err == nil && info.Size() >= l.limit {
		_ = os.Rename(l.path, l.path+".1")
	}
	if f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = f.Write(p)
		_ = f.Close()
	}
	return len(p), nil
}
