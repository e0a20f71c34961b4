package admin

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/localrpc"
)

const (
	socketName = "admin"
	// addressFile, in the data folder, holds the address of the socket. That is
	// beside it, unless the folder's path is too long for one or this is Windows.
	addressFile = "admin.address"
	// silenceTimeout is how long a command waits for a relay that has stopped answering.
	silenceTimeout = 30 * time.Second
)

// Listen serves requests until stop is called. The caller holds the database's
// lock, so a socket that is already there is a dead relay's. Only the relay's
// user, and root, may open the socket.
func Listen(dir string, service Service) (stop func(), err error) {
	file := filepath.Join(dir, addressFile)
	localrpc.Remove(filepath.Join(dir, socketName+".sock"))
	listener, err := localrpc.Listen(dir, socketName)
	if err != nil {
		return nil, err
	}
	server := localrpc.NewServer(service.handle, nil)
	server.Serve(listener)
	address := listener.Addr().String()
	stop = func() {
		os.Remove(file)
		server.Close()
		localrpc.Remove(address)
	}
	// Beside the file it is named without its folder, which may be mounted elsewhere too.
	recorded := address
	if filepath.Dir(address) == filepath.Clean(dir) {
		recorded = filepath.Base(address)
	}
	if err := os.WriteFile(file, []byte(recorded), 0o600); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func (s Service) handle(_ context.Context, call localrpc.Request) ([]byte, error) {
	var request Request
	if err := json.Unmarshal(call.Args, &request); err != nil {
		return nil, err
	}
	if request.Verb == backup {
		return nil, s.Store.Snapshot(call.Out)
	}
	return protocol.Marshal(s.serve(request))
}

// connect returns a client for one request to the relay that runs in dir.
func connect(dir string) (*localrpc.Client, error) {
	recorded, err := os.ReadFile(filepath.Join(dir, addressFile))
	if err != nil {
		return nil, err
	}
	address := string(recorded)
	if !filepath.IsAbs(address) {
		address = filepath.Join(dir, address)
	}
	ctx, cancel := context.WithTimeout(context.Background(), silenceTimeout)
	defer cancel()
	conn, err := localrpc.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return localrpc.NewClient(func(context.Context) (net.Conn, error) { return deadlineConn{conn}, nil }, 0), nil
}

// deadlineConn allows each read silenceTimeout, however many there are.
type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(data []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(silenceTimeout)) // fails only if the read will
	return c.Conn.Read(data)
}
