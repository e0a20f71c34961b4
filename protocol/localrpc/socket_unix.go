//go:build unix

package localrpc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// maxSocketPath is macOS's limit; Linux allows four bytes more.
	maxSocketPath = 103
	// sparePrefix begins the name of a folder made for one socket.
	sparePrefix = "holdfast-control-"
)

// Listen makes a socket in folder that only this user and root can open. Where the path is too long or the
// file system has no sockets, it goes in a private folder of its own.
func Listen(folder, name string) (net.Listener, error) {
	listener, err := listenIn(folder, name)
	for _, parent := range []string{os.Getenv("XDG_RUNTIME_DIR"), os.TempDir(), "/tmp"} {
		if err == nil || !filepath.IsAbs(parent) {
			continue
		}
		if folder, err = os.MkdirTemp(parent, sparePrefix); err != nil {
			continue
		}
		if listener, err = listenIn(folder, name); err != nil {
			os.Remove(folder)
		}
	}
	return listener, err
}

func listenIn(folder, name string) (net.Listener, error) {
	path := filepath.Join(folder, name+".sock")
	if len(path) > maxSocketPath {
		return nil, fmt.Errorf("%s is too long for a socket's path", path)
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// Remove deletes what is left at the address of a listener that has closed or died.
func Remove(path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		os.Remove(path)
	}
	if folder := filepath.Dir(path); strings.HasPrefix(filepath.Base(folder), sparePrefix) {
		os.Remove(folder)
	}
}

// Dial connects to the address of a listener. It gives ErrGone if nothing listens there.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", address)
	if errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrGone
	}
	return conn, err
}

// CheckClient returns the pid at the other end, if that is this user's process.
func CheckClient(conn net.Conn) (pid int, err error) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid int
	var lookup error
	err = raw.Control(func(fd uintptr) { uid, pid, lookup = peer(int(fd)) })
	if err := errors.Join(err, lookup); err != nil {
		return 0, fmt.Errorf("identify the other process: %w", err)
	}
	if uid != os.Geteuid() {
		return 0, fmt.Errorf("local control joins one user's processes, and these belong to users %d and %d", os.Geteuid(), uid)
	}
	return pid, nil
}

// CheckServer fails unless the other end is this user's process.
func CheckServer(conn net.Conn) error {
	_, err := CheckClient(conn)
	return err
}
