//go:build unix

package detached

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
)

func TestASuspendedHolderIsNamedAndRunsNothingLate(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	client, _ := newClient(t, home, self(t))
	_, err := do(t.Context(), client, protocol.TerminalRun, holder.Args{Name: "work", Command: "true"})
	must(t, err)
	pid := control.Holders(home)[0].PID
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	resume := func() { must(t, syscall.Kill(pid, syscall.SIGCONT)) }
	defer resume()
	_, err = syscall.Wait4(pid, nil, syscall.WUNTRACED, nil) // until then, one of its threads could still answer
	must(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	other := NewClient(ClientOptions{Home: home})
	failures := make(chan error, 2)
	go func() {
		_, err := other.Modes(ctx)
		failures <- err
	}()
	go func() {
		_, err := other.OwnsProcess(os.Getpid())
		failures <- err
	}()
	late := request(protocol.TerminalInput, holder.Args{SessionID: "work", Data: "echo late >>~/ran\n"})
	late.Deadline = time.Now()
	_, wait, err := client.Start(ctx, late)
	must(t, err)
	if _, err := wait(ctx); !errors.Is(err, errMayHaveRun) {
		t.Errorf("the call gives %v", err)
	}
	for range cap(failures) {
		if err := <-failures; !strings.Contains(fmt.Sprint(err), fmt.Sprintf("(process %d) does not answer", pid)) {
			t.Errorf("another client gets %v", err)
		}
	}

	resume()
	for range 2 { // the second is behind whatever the holder had been sent
		_, err = do(ctx, client, protocol.TerminalRun, holder.Args{Name: "work", Command: "sleep 0.2"})
		must(t, err)
	}
	if _, err := os.Stat(home + "/ran"); err == nil {
		t.Error("the input was typed after its caller had been answered")
	}
}
