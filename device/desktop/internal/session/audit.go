package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
)

// auditFileBytes is the size at which the audit file replaces its predecessor.
const auditFileBytes = 4 << 20

// record is one line of the audit file. It has no field for text, key names or
// the window's title, which often repeats what was typed.
type record struct {
	Time    time.Time      `json:"time"`
	Action  string         `json:"action"`
	Program string         `json:"program"`
	Window  display.Handle `json:"window"`
	At      []int          `json:"at,omitempty"`
	Outcome string         `json:"outcome"`
}

func (s *session) audit(entry record) error {
	entry.Time, entry.Program, entry.Window = time.Now().UTC(), s.target.Program, s.target.Handle
	if err := appendRecord(s.AuditFile, entry); err != nil {
		return fmt.Errorf("the audit file cannot be written: %w", err)
	}
	return nil
}

func appendRecord(path string, entry record) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > auditFileBytes {
		_ = os.Rename(path, path+".1") // fails while a viewer has it open; the next record tries again
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(entry), file.Close())
}
