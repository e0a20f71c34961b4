package admin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	socketName = "admin.sock"
	// longestSocketPath fits a socket address on every system.
	longestSocketPath = 100
	requestTimeout    = 30 * time.Second
	exitGrace         = time.Second
	acceptRetry       = 100 * time.Millisecond
	maxRequestBytes   = 64 << 10
)

// Listen serves requests until stop is called. The caller holds the database's
// lock, so a socket that is already there is a dead relay's. Only the relay's
// user, and root, may open the socket.
func Listen(dir string, service Service) (stop func(), err error) {
	listener, cleanUp, err := listen(filepath.Join(dir, socketName))
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		accept(listener, func(conn net.Conn) { serving.Go(func() { service.answer(life, patient{conn}) }) })
	})
	return func() {
		_ = listener.Close()
		end()
		serving.Wait()
		cleanUp()
	}, nil
}

// accept outlasts any failure but the listener's closing: a relay that ran out
// of descriptors for a moment must still be able to revoke.
func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptRetry)
		}
	}
}

// listen puts a socket at path or, if path is too long for one, a link to it.
func listen(path string) (listener net.Listener, cleanUp func(), err error) {
	_ = os.Remove(path)
	address, cleanUp := path, func() {}
	if len(path) > longestSocketPath {
		private, err := os.MkdirTemp("", "holdfast-")
		if err != nil {
			return nil, nil, err
		}
		address = filepath.Join(private, socketName)
		cleanUp = func() { _, _ = os.Remove(path), os.RemoveAll(private) }
		if err := os.Symlink(address, path); err != nil {
			cleanUp()
			return nil, nil, err
		}
	}
	if listener, err = net.Listen("unix", address); err == nil {
		if err = os.Chmod(address, 0o600); err != nil {
			_ = listener.Close()
		}
	}
	if err != nil {
		cleanUp()
		return nil, nil, err
	}
	return listener, cleanUp, nil
}

// answer serves one request. A caller that has gone needs no answer, and one
// whose snapshot is cut short finds that it does not verify.
func (s Service) answer(life context.Context, conn net.Conn) {
	defer conn.Close()
	// A caller that is silent or slow must not hold up the relay's exit.
	defer context.AfterFunc(life, func() { time.AfterFunc(exitGrace, func() { _ = conn.Close() }) })()
	var request Request
	if json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&request) != nil {
		return
	}
	if request.Verb != backup {
		_ = json.NewEncoder(conn).Encode(s.serve(request))
	} else if json.NewEncoder(conn).Encode(Response{}) == nil {
		_ = s.Store.Snapshot(conn)
	}
}

func dial(dir string) (net.Conn, error) {
	address := filepath.Join(dir, socketName)
	if target, err := os.Readlink(address); err == nil {
		address = target
	}
	return net.DialTimeout("unix", address, requestTimeout)
}
