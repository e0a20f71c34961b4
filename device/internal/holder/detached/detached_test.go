package detached

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/device/internal/holder/jobs"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// TestMain doubles as the holder's process, with timeouts that a test can wait for.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "holder" {
		os.Exit(m.Run())
	}
	timeouts := &Timeouts{Unattended: time.Second, Empty: 100 * time.Millisecond, Outdated: time.Minute}
	if err := Serve(context.Background(), Options{Home: os.Args[2], Open: opener(os.Args[2]), Timeouts: timeouts, Ready: func() { Announce(nil) }}); err != nil {
		Announce(err)
	}
}

func opener(home string) Open {
	return func() (*holder.Holder, func(context.Context) error, error) {
		shells, err := holder.New(holder.Options{Home: home})
		return shells, shells.Close, err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newClient returns a client whose warnings go to the channel.
func newClient(t *testing.T, home, program string) (*Client, <-chan string) {
	need.Program(t, "bash")
	client := NewClient(ClientOptions{Home: home, Open: opener(home), Command: []string{program, "holder", home}})
	warnings := make(chan string, 100)
	client.Subscribe(func(event holder.Event) {
		if event.Kind == holder.EventWarning {
			warnings <- event.Text
		}
	})
	t.Cleanup(func() { must(t, client.Close(context.Background(), End)) })
	profile := sessions.Profile{Command: "bash", Cwd: t.TempDir(), Env: map[string]string{"HOME": home}}
	must(t, client.Configure(t.Context(), holder.Config{Sessions: sessions.Config{Profiles: map[string]sessions.Profile{"bash": profile}}}))
	return client, warnings
}

func self(t *testing.T) string {
	program, err := os.Executable()
	must(t, err)
	return program
}

func request(action string, args holder.Args) holder.Request {
	return holder.Request{Action: action, Args: args, Caller: "test", Expect: holder.Expect{Profile: "bash"}, Deadline: time.Now().Add(time.Minute)}
}

func do(ctx context.Context, client *Client, action string, args holder.Args) (sessions.View, error) {
	started, wait, err := client.Start(ctx, request(action, args))
	if err != nil {
		return sessions.View{}, err
	}
	if started.Refusal != nil {
		return sessions.View{}, started.Refusal
	}
	reply, err := wait(ctx)
	if reply.Refusal != nil {
		return sessions.View{}, reply.Refusal
	}
	return reply.View, err
}

func TestShellsEndWhenNoClientComesBack(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	client, _ := newClient(t, home, self(t))
	_, err := do(t.Context(), client, protocol.TerminalRun, holder.Args{Name: "work", Command: "true"})
	must(t, err)
	process := control.Holders(home)[0]
	must(t, client.Close(t.Context(), Keep))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if !process.AwaitExit(ctx) {
		t.Fatal("the holder is still running")
	}
	next, _ := newClient(t, home, self(t))
	if _, err := do(t.Context(), next, protocol.TerminalRun, holder.Args{Name: "work", Command: "true"}); !strings.Contains(fmt.Sprint(err), "nothing ran") {
		t.Errorf("the next run gives %v", err)
	}
}

// Each round ends with no session, so starts keep meeting holders that are retiring.
func TestEveryStartRunsOnceWhileHoldersComeAndGo(t *testing.T) {
	t.Parallel()
	const clients, rounds = 2, 6
	home := t.TempDir()
	var running sync.WaitGroup
	for number := range clients {
		client, warnings := newClient(t, home, self(t))
		running.Go(func() {
			for round := range rounds {
				name := fmt.Sprint("s", number, round)
				_, runErr := do(t.Context(), client, protocol.TerminalRun, holder.Args{Name: name, Command: "echo x >>~/ran"})
				_, closeErr := do(t.Context(), client, protocol.TerminalClose, holder.Args{SessionID: name})
				_, forgetErr := do(t.Context(), client, protocol.TerminalForget, holder.Args{SessionID: name})
				if err := errors.Join(runErr, closeErr, forgetErr); err != nil {
					t.Errorf("%s: %v", name, err)
				}
				for len(warnings) > 0 {
					t.Error(<-warnings)
				}
				time.Sleep(time.Duration(70+20*round) * time.Millisecond) // slides the next start across the holder's exit
			}
		})
	}
	running.Wait()
	ran, err := os.ReadFile(home + "/ran")
	if must(t, err); len(ran) != 2*clients*rounds {
		t.Errorf("%d commands ran, want %d", len(ran)/2, clients*rounds)
	}
}

func TestAWaitThatIsCutShortStillHasItsReply(t *testing.T) {
	t.Parallel()
	client, _ := newClient(t, t.TempDir(), self(t))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, wait, err := client.Start(ctx, request(protocol.TerminalRun, holder.Args{Name: "work", Command: "sleep 300"}))
	must(t, err)
	cancel()
	if reply, err := wait(ctx); err != nil || reply.View.State != sessions.StateRunning {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAHolderRefusesAStartThatItOnlyPartlyUnderstands(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	client, _ := newClient(t, home, self(t))
	_, err := do(t.Context(), client, protocol.TerminalOpen, holder.Args{})
	must(t, err)
	later := map[string]map[string]bool{"request": {"dryRun": true}}
	if _, err := control.Call[progress](t.Context(), control.Holders(home)[0].Client(0), callStart, later); !strings.Contains(fmt.Sprint(err), "earlier release") {
		t.Errorf("got %v", err)
	}
}

func TestShellsWorkWhereNoHolderCanStart(t *testing.T) {
	t.Parallel()
	client, warnings := newClient(t, t.TempDir(), need.Program(t, "false"))
	view, err := do(t.Context(), client, protocol.TerminalRun, holder.Args{Name: "work", Command: "echo hi"})
	if must(t, err); view.Output != "hi\n" || !strings.Contains(<-warnings, "will end with this process") {
		t.Errorf("got %+v", view)
	}
	if !client.HasOwnShells() {
		t.Error("a restart would be allowed to end the shell")
	}
}

func TestEverySubscriberHearsOfEverySession(t *testing.T) {
	t.Parallel()
	client, _ := newClient(t, t.TempDir(), self(t))
	subscribe := func() <-chan string {
		names := make(chan string, 1000)
		client.Subscribe(func(event holder.Event) {
			for _, entry := range event.Sessions {
				names <- entry.Name
			}
		})
		return names
	}
	await := func(who string, names <-chan string) {
		for timeout := time.After(30 * time.Second); ; {
			select {
			case name := <-names:
				if name == "work" {
					return
				}
			case <-timeout:
				t.Fatalf("the %s subscriber has not heard of the session", who)
			}
		}
	}
	first, second := subscribe(), subscribe()
	_, err := do(t.Context(), client, protocol.TerminalOpen, holder.Args{Name: "work"})
	must(t, err)
	await("first", first)
	await("second", second)
	await("late", subscribe())
}

func TestWatchingAJobDoesNotKeepAHolderFromStarting(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	client, _ := newClient(t, home, self(t))
	log, err := jobs.Open(home).Begin("build") // as a plain `holdfast mcp` would
	must(t, err)
	page, out := io.Pipe()
	go func() {
		out.CloseWithError(client.Stream(t.Context(), owner.StreamOutput, []byte(`{"sessionId":"job:build"}`), nil, out))
	}()
	_, err = page.Read(make([]byte, 1))
	must(t, err)

	_, err = do(t.Context(), client, protocol.TerminalRun, holder.Args{Name: "work", Command: "true"})
	must(t, err)
	_, err = log.Write([]byte("built\n"))
	must(t, errors.Join(err, log.Finish(new(0))))
	if rest, err := io.ReadAll(page); err != nil || !strings.Contains(string(rest), "built") {
		t.Errorf("the page gets %s, %v", rest, err)
	}
}

func TestAClientThatIsNotAttachedStillKnowsAndEndsTheShells(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	client, _ := newClient(t, home, self(t))
	view, err := do(t.Context(), client, protocol.TerminalRun, holder.Args{Name: "work", Command: "echo $$"})
	must(t, err)
	shell, err := strconv.Atoi(strings.TrimSpace(view.Output))
	must(t, err)

	other := NewClient(ClientOptions{Home: home})
	if owns, err := other.OwnsProcess(shell); !owns || err != nil {
		t.Errorf("the shell could use its local control: %v", err)
	}
	must(t, other.Close(t.Context(), End))
	if owns, _ := client.OwnsProcess(shell); owns {
		t.Error("the shell goes on")
	}
}

// The holder learns that a device has left only when it next reads from the connection.
func TestADeviceDoesNotShareTheShellsWithItsOwnOldAttachment(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	client, _ := newClient(t, home, self(t))
	client.options.Device = true
	_, err := do(t.Context(), client, protocol.TerminalRun, holder.Args{Name: "work", Command: "true"})
	must(t, err)
	process := control.Holders(home)[0]
	client.mu.Lock()
	old := client.current
	client.current = nil
	client.mu.Unlock()
	defer old.close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go func() { _ = client.Close(ctx, EndUnlessShared) }() // it returns once old has ended
	if !process.AwaitExit(ctx) {
		t.Fatal("the holder is still running")
	}
}
