//go:build !windows

package audit

import "os"

// appendLine relies on O_APPEND to keep the lines of several processes apart.
func appendLine(file *os.File, line []byte) (int, error) { return file.Write(line) }
