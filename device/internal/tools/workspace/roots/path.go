package roots

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/holdfast/holdfast/protocol"
)

// MaxFileBytes is the largest file that is read, searched or edited.
const MaxFileBytes = 32 << 20

// Path is a name that has been checked, and whose folders are not links.
type Path struct {
	Name
	// Info describes what was there when it was resolved, and is nil for nothing.
	Info fs.FileInfo
	// Dir is the root, to which Rel is relative.
	Dir *os.Root

	top string
	set *Set
}

// Host is the path as the machine spells it.
func (p Path) Host() string { return filepath.Join(p.top, p.Rel) }

// At returns another path in the same root, without looking at the disk.
func (p Path) At(rel string) Path {
	p.Rel, p.Info = rel, nil
	return p
}

// Child resolves a path in this folder.
func (p Path) Child(rel string) (Path, error) { return p.set.Resolve(p.Join(rel)) }

// Private reports whether something found under p is Holdfast's own state.
func (p Path) Private(info fs.FileInfo) bool { return p.set.Private(info) }

// PrivateFile is like Private, for a file that is open. On Windows only that shows
// whether it has other hard links.
func (p Path) PrivateFile(file *os.File, info fs.FileInfo) bool { return p.set.private.has(info, file) }

// Open opens a regular file for reading.
func (p Path) Open() (*os.File, fs.FileInfo, error) {
	if p.Info != nil && p.Info.Mode()&(fs.ModeType&^fs.ModeIrregular) != 0 {
		return nil, nil, protocol.Errorf(protocol.InvalidArgument, "%s is a folder or a special file. Name a regular file.", p)
	}
	file, err := p.Dir.OpenFile(p.Rel, ReadFlags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, p.NotFound(findByName)
	} else if err != nil {
		return nil, nil, Explain(p.Name, err)
	}
	info, err := file.Stat()
	if err == nil && p.PrivateFile(file, info) {
		err = isPrivate(p.Name)
	}
	if err != nil {
		file.Close()
		return nil, nil, Explain(p.Name, err)
	}
	return file, info, nil
}

// OpenLimited is like Open, but refuses a file of over MaxFileBytes.
func (p Path) OpenLimited() (*os.File, fs.FileInfo, error) {
	file, info, err := p.Open()
	if err == nil && info.Size() > MaxFileBytes {
		file.Close()
		return nil, nil, p.tooLarge(info.Size())
	}
	return file, info, err
}

// Read returns the contents of a file of at most MaxFileBytes.
func (p Path) Read() ([]byte, error) {
	file, info, err := p.OpenLimited()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	size, err := buffer.ReadFrom(io.LimitReader(file, MaxFileBytes+1))
	if size > MaxFileBytes {
		return nil, p.tooLarge(size)
	}
	return buffer.Bytes(), Explain(p.Name, err)
}

func (p Path) tooLarge(size int64) error {
	return protocol.Errorf(protocol.Capacity, "%s has %d bytes, over the limit of %d MiB. Use a terminal or file_transfer.", p, size, MaxFileBytes>>20)
}
