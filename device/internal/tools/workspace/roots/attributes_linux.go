package roots

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// copyAttributes gives a new file exactly the extended attributes of another, its
// access list among them, and reports whether it could.
func copyAttributes(file *os.File, like Path) bool {
	original, err := like.Dir.OpenFile(like.Rel, ReadFlags, 0)
	if err != nil {
		return false
	}
	defer original.Close()
	wanted, errWanted := attributes(int(original.Fd()))
	fd := int(file.Fd())
	present, errPresent := attributes(fd) // such as the folder's default access list
	if errWanted != nil || errPresent != nil {
		return false
	}
	for name := range present {
		if _, keep := wanted[name]; !keep && unix.Fremovexattr(fd, name) != nil {
			return false
		}
	}
	for name, value := range wanted {
		if own, has := present[name]; (!has || !bytes.Equal(own, value)) && unix.Fsetxattr(fd, name, value, 0) != nil {
			return false
		}
	}
	return true
}

func attributes(fd int) (map[string][]byte, error) {
	names, err := sized(func(buffer []byte) (int, error) { return unix.Flistxattr(fd, buffer) })
	if errors.Is(err, errors.ErrUnsupported) {
		return map[string][]byte{}, nil
	}
	values := map[string][]byte{}
	for name := range strings.SplitSeq(string(names), "\x00") {
		// The kernel computes these two from the contents.
		if err == nil && name != "" && name != "security.ima" && name != "security.evm" {
			values[name], err = sized(func(buffer []byte) (int, error) { return unix.Fgetxattr(fd, name, buffer) })
		}
	}
	return values, err
}

// sized makes a system call that gives the size it needs when it has no buffer.
func sized(call func(buffer []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	if size, err = call(buffer); err != nil {
		return nil, err
	}
	return buffer[:size], nil
}
