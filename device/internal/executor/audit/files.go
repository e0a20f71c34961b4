package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const fileSuffix = ".jsonl"

// files rotates by starting the next number, never by renaming. Processes that
// find a file full at the same moment all arrive at the same next one, and
// Windows need not move a file that another has open.
type files struct {
	folder string
	limit  int64
	kept   int
	open   *os.File
	opened fs.FileInfo // open's
}

// current returns the file to append to.
func (f *files) current() (*os.File, error) {
	if f.open != nil && f.usable() {
		return f.open, nil
	}
	f.release()
	if err := os.MkdirAll(f.folder, 0o700); err != nil {
		return nil, err
	}
	numbers, err := list(f.folder)
	if err != nil {
		return nil, err
	}
	number := 1
	if len(numbers) > 0 {
		number = numbers[len(numbers)-1]
		if info, err := os.Stat(path(f.folder, number)); err == nil && info.Size() >= f.limit {
			number++
		}
	}
	// Windows locks only a file that is also open for reading.
	if f.open, err = os.OpenFile(path(f.folder, number), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	f.opened, _ = f.open.Stat() // without it, the next line opens the file again
	for _, old := range numbers {
		if old <= number-f.kept {
			os.Remove(path(f.folder, old)) // one that is still open elsewhere goes next time
		}
	}
	return f.open, nil
}

// usable reports whether the open file has room and has not been deleted or
// moved, which Windows does not allow.
func (f *files) usable() bool {
	if runtime.GOOS == "windows" {
		held, err := f.open.Stat()
		return err == nil && held.Size() < f.limit
	}
	named, err := os.Stat(f.open.Name())
	return err == nil && named.Size() < f.limit && os.SameFile(f.opened, named)
}

func (f *files) release() {
	if f.open != nil {
		f.open.Close()
		f.open = nil
	}
}

func path(folder string, number int) string {
	return filepath.Join(folder, fmt.Sprintf("%06d%s", number, fileSuffix))
}

// list returns the numbers of the log's files, oldest first.
func list(folder string) ([]int, error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), fileSuffix))
		if err == nil && entry.Name() == filepath.Base(path(folder, number)) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}
