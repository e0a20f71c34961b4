//go:build unix

package control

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

// listen makes a socket beside the entry. Where the path is too long or the
// file system has no sockets, it goes in a private folder of its own.
func listen(folder, name string) (net.Listener, error) {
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
	return net.Listen("unix", path)
}

func removeSocket(path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		os.Remove(path)
	}
	if folder := filepath.Dir(path); strings.HasPrefix(filepath.Base(folder), sparePrefix) {
		os.Remove(folder)
	}
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

func nobodyListens(err error) bool {
	return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

func alive(pid int) bool { return pid > 0 && unix.Kill(pid, 0) == nil }

// checkClient returns the pid at the other end, if that is this user's process.
func checkClient(conn net.Conn) (pid int, err error) {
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

func checkServer(conn net.Conn) error {
	_, err := checkClient(conn)
	return err
}
