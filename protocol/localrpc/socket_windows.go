package localrpc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

const (
	pipePrefix      = `\\.\pipe\holdfast-`
	pipeBufferBytes = 64 << 10
)

// Listen makes a pipe that only this user can open, and only on this machine.
// Pipes are in no folder, so its address is made unique by a random part.
func Listen(_, name string) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	address := pipePrefix + name + "-" + rand.Text()
	listener, err := winio.ListenPipe(address, &winio.PipeConfig{
		SecurityDescriptor: "D:P(A;;GA;;;" + user.User.Sid.String() + ")",
		InputBufferSize:    pipeBufferBytes,
		OutputBufferSize:   pipeBufferBytes,
	})
	if err != nil {
		return nil, err
	}
	// The listener keeps one instance of the pipe that it never serves. Windows lets
	// nobody connect to that, but Wine gives it to an early caller, so take it here.
	if idle, err := windows.CreateFile(windows.StringToUTF16Ptr(address), windows.GENERIC_READ, 0, nil, windows.OPEN_EXISTING, 0, 0); err == nil {
		windows.CloseHandle(idle)
	}
	return listener, nil
}

// Remove has nothing to do: a pipe goes with its last handle.
func Remove(string) {}

// Dial connects to the address of a listener. It gives ErrGone if nothing listens there.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, pipePrefix) {
		return nil, ErrGone // the address is from another system that shares the folder
	}
	conn, err := winio.DialPipeContext(ctx, address)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrGone
	}
	return conn, err
}

// CheckClient returns the pid at the other end, if that is this user's process.
// An elevated server also needs an elevated client, or attach would bypass UAC.
func CheckClient(conn net.Conn) (pid int, err error) {
	pid, elevated, err := checkPeer(conn, windows.GetNamedPipeClientProcessId)
	if err == nil && !elevated && windows.GetCurrentProcessToken().IsElevated() {
		err = errors.New("this Holdfast process is elevated, so its console must be too")
	}
	return pid, err
}

// CheckServer fails unless the other end is this user's process.
func CheckServer(conn net.Conn) error {
	_, _, err := checkPeer(conn, windows.GetNamedPipeServerProcessId)
	return err
}

func checkPeer(conn net.Conn, peerID func(windows.Handle, *uint32) error) (pid int, elevated bool, err error) {
	var id uint32
	if err := peerID(windows.Handle(conn.(interface{ Fd() uintptr }).Fd()), &id); err != nil {
		return 0, false, fmt.Errorf("identify the other process: %w", err)
	}
	token, err := processToken(id)
	if err != nil {
		return 0, false, fmt.Errorf("identify process %d, which may be elevated or another user's: %w", id, err)
	}
	defer token.Close()
	theirs, theirErr := token.GetTokenUser()
	ours, ourErr := windows.GetCurrentProcessToken().GetTokenUser()
	if err := errors.Join(theirErr, ourErr); err != nil {
		return 0, false, fmt.Errorf("identify process %d: %w", id, err)
	}
	if !theirs.User.Sid.Equals(ours.User.Sid) {
		return 0, false, fmt.Errorf("local control joins one user's processes, and process %d is another user's", id)
	}
	return int(id), token.IsElevated(), nil
}

func processToken(pid uint32) (token windows.Token, err error) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return 0, err
	}
	defer windows.CloseHandle(process)
	err = windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token)
	return token, err
}
