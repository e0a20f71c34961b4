package control

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/localrpc"
)

// asNobody runs a function on a throwaway thread that has another effective
// user, but still root's access to files.
func asNobody(t *testing.T, function func()) {
	t.Helper()
	const nobody, unchanged = 65534, ^uintptr(0)
	failure := make(chan syscall.Errno)
	go func() {
		runtime.LockOSThread()
		_, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, nobody, unchanged)
		if errno == 0 {
			_, _, _ = syscall.RawSyscall(syscall.SYS_SETFSUID, 0, 0, 0)
			function()
			_, _, errno = syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, 0, unchanged)
		}
		failure <- errno
	}()
	if errno := <-failure; errno != 0 {
		t.Skipf("cannot act as another user: %v", errno)
	}
}

func TestBothEndsCheckTheUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("acting as another user needs root")
	}
	home := t.TempDir()
	_, client := listening(t, home, testConfig())
	if mode := must(os.Stat(runFolder(home))).Mode().Perm(); mode != 0o700 {
		t.Errorf("the folder's mode is %o", mode)
	}

	var stranger net.Conn
	asNobody(t, func() { stranger = must(net.Dial("unix", client.Address)) })
	defer stranger.Close()
	asStranger := localrpc.NewClient(func(context.Context) (net.Conn, error) { return stranger, nil }, 0)
	_, err := localrpc.Call[Reloaded](t.Context(), asStranger, Reload, None{})
	wantCode(t, err, protocol.Forbidden)

	var impostor net.Listener
	asNobody(t, func() { impostor = must(net.Listen("unix", filepath.Join(home, "s"))) })
	defer impostor.Close()
	if _, err := (Process{Address: impostor.Addr().String()}).connect(t.Context()); err == nil || !strings.Contains(err.Error(), "65534") {
		t.Errorf("connecting to another user's socket: %v", err)
	}
}
