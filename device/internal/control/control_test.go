package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/localrpc"
)

// TestMain doubles as a second process, which serves or calls.
func TestMain(m *testing.M) {
	switch home := os.Getenv("CONTROL_TEST_HOME"); os.Getenv("CONTROL_TEST_ROLE") {
	case "serve":
		fmt.Println(NewServer(testConfig()).Listen(home))
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "call":
		_, _ = io.Copy(io.Discard, os.Stdin)
		results, err := ReloadAll(context.Background(), home)
		for _, result := range results {
			fmt.Print(result.Summary, result.Err, err)
		}
	default:
		os.Exit(m.Run())
	}
}

func child(t *testing.T, role, home string) (*exec.Cmd, io.WriteCloser, *bufio.Reader) {
	t.Helper()
	command := exec.CommandContext(t.Context(), must(os.Executable()))
	command.Env = append(os.Environ(), "CONTROL_TEST_ROLE="+role, "CONTROL_TEST_HOME="+home)
	in, out := must(command.StdinPipe()), must(command.StdoutPipe())
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return command, in, bufio.NewReader(out)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testConfig() Config {
	return Config{
		Role: "device", Events: new(Feed),
		Controls: map[string]action.Control{
			Reload:   Typed(func(context.Context, None) (Reloaded, error) { return Reloaded{Summary: "reloaded"}, nil }),
			"repeat": Typed(func(_ context.Context, n int) (string, error) { return strings.Repeat("é", n), nil }),
		},
		Streams: map[string]action.Stream{"break": func(_ context.Context, _ json.RawMessage, out io.Writer) error {
			fmt.Fprint(out, "so far")
			return protocol.Errorf(protocol.SessionExited, "it ended.")
		}},
		Duplexes: map[string]Duplex{"echo": func(_ context.Context, _ json.RawMessage, in io.Reader, out io.Writer) error {
			_, err := io.Copy(out, in)
			return err
		}},
	}
}

func listening(t *testing.T, home string, config Config) (*Server, *Client) {
	t.Helper()
	server := NewServer(config)
	t.Cleanup(server.Close)
	if err := server.Listen(home); err != nil {
		t.Fatal(err)
	}
	clients := must(List(t.Context(), home))
	if len(clients) == 0 {
		t.Fatal("the server is not listed")
	}
	return server, clients[len(clients)-1]
}

// bothWays runs a test over the socket and in memory.
func bothWays(t *testing.T, config func() Config, test func(*testing.T, *Server, *Client)) {
	t.Run("socket", func(t *testing.T) {
		server, client := listening(t, t.TempDir(), config())
		test(t, server, client)
	})
	t.Run("memory", func(t *testing.T) {
		server := NewServer(config())
		defer server.Close()
		test(t, server, server.Client())
	})
}

func wantCode(t *testing.T, err error, code protocol.Code) {
	t.Helper()
	if err == nil || protocol.AsError(err).Code != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestControlsAndStreams(t *testing.T) {
	bothWays(t, testConfig, func(t *testing.T, _ *Server, client *Client) {
		ctx := t.Context()
		if text, err := Call[string](ctx, client, "repeat", 1<<20); err != nil || text != strings.Repeat("é", 1<<20) {
			t.Errorf("a large answer: %d bytes, %v", len(text), err)
		}
		for name, args := range map[string]string{"absent": "", "repeat": "hunter2", Reload: strings.Repeat("x", localrpc.MaxArgumentBytes)} {
			_, err := Call[string](ctx, client, name, args)
			if wantCode(t, err, protocol.InvalidArgument); strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("the error quotes the arguments: %v", err)
			}
		}

		stream := must(Open(ctx, client, "break", None{}))
		defer stream.Close()
		data, err := io.ReadAll(stream)
		if wantCode(t, err, protocol.SessionExited); string(data) != "so far" {
			t.Errorf("before the error: %q", data)
		}

		duplex := must(Open(ctx, client, "echo", None{}))
		defer duplex.Close()
		fmt.Fprintln(duplex, "ping")
		if line, err := bufio.NewReader(duplex).ReadString('\n'); line != "ping\n" {
			t.Errorf("echo: %q, %v", line, err)
		}
	})
}

func TestStreamEndsWithItsCaller(t *testing.T) {
	ended := make(chan struct{})
	config := func() Config {
		return Config{Streams: map[string]action.Stream{"quiet": func(ctx context.Context, _ json.RawMessage, out io.Writer) error {
			fmt.Fprint(out, ".")
			<-ctx.Done()
			ended <- struct{}{}
			return nil
		}}}
	}
	bothWays(t, config, func(t *testing.T, _ *Server, client *Client) {
		ctx, cancel := context.WithCancel(t.Context())
		stream := must(Open(ctx, client, "quiet", None{}))
		must(stream.Read(make([]byte, 1)))
		cancel()
		<-ended
		if _, err := stream.Read(make([]byte, 1)); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCloseAnswersQuitAndOutlastsNoReader(t *testing.T) {
	quitting := make(chan struct{})
	config := func() Config {
		return Config{
			Controls: map[string]action.Control{Quit: Typed(func(ctx context.Context, _ None) (string, error) {
				quitting <- struct{}{}
				<-ctx.Done()
				return "bye", nil
			})},
			Streams: map[string]action.Stream{"flood": func(_ context.Context, _ json.RawMessage, out io.Writer) (err error) {
				for err == nil {
					_, err = out.Write(make([]byte, 4096))
				}
				return err
			}},
		}
	}
	bothWays(t, config, func(t *testing.T, server *Server, client *Client) {
		stalled := must(Open(t.Context(), client, "flood", None{}))
		defer stalled.Close()
		must(stalled.Read(make([]byte, 1)))
		closed := make(chan struct{})
		go func() {
			<-quitting
			server.Close()
			close(closed)
		}()
		if answer, err := Call[string](t.Context(), client, Quit, None{}); answer != "bye" {
			t.Errorf("quit: %q, %v", answer, err)
		}
		<-closed
		if _, err := Call[string](t.Context(), client, Quit, None{}); !errors.Is(err, ErrGone) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestOwnShellsAreRefused(t *testing.T) {
	home := t.TempDir()
	shell, startShell, shellSays := child(t, "call", home)
	_, startOther, otherSays := child(t, "call", home)
	config := testConfig()
	config.Refuse = func(pid int) bool { return pid == shell.Process.Pid }
	listening(t, home, config)
	startShell.Close()
	startOther.Close()
	if got := string(must(io.ReadAll(shellSays))); !strings.HasPrefix(got, "FORBIDDEN") {
		t.Errorf("the shell got %q", got)
	}
	if got := string(must(io.ReadAll(otherSays))); !strings.HasPrefix(got, "reloaded") {
		t.Errorf("another process got %q", got)
	}
}

func TestProcessesComeAndGo(t *testing.T) {
	home := filepath.Join(t.TempDir(), strings.Repeat("long é ", 15)+"home")
	if clients, err := List(t.Context(), home); len(clients) != 0 || err != nil {
		t.Fatalf("a new home: %v, %v", clients, err)
	}
	started := make(chan struct{}, 16)
	if err := Watch(t.Context(), home, func() { started <- struct{}{} }); err != nil {
		t.Fatal(err)
	}
	other, _, says := child(t, "serve", home)
	if line := must(says.ReadString('\n')); line != "<nil>\n" {
		t.Fatal(line)
	}
	<-started
	server, _ := listening(t, home, testConfig())
	results := must(ReloadAll(t.Context(), home))
	if len(results) != 2 || results[0].Process.PID != other.Process.Pid || results[0].Summary != "reloaded" || results[1].Err != nil {
		t.Fatalf("reload: %+v", results)
	}

	_ = other.Process.Kill()
	_ = other.Wait()
	if err := os.WriteFile(filepath.Join(runFolder(home), "cut.json"), []byte(`{"pid":`), 0o600); err != nil {
		t.Fatal(err)
	}
	if clients := must(List(t.Context(), home)); len(clients) != 1 || clients[0].PID != os.Getpid() {
		t.Errorf("after a kill: %v", clients)
	}
	server.Close()
	if left := must(os.ReadDir(runFolder(home))); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	for _, result := range results {
		if path := result.Process.Address; strings.HasPrefix(path, "/") {
			if _, err := os.Stat(filepath.Dir(path)); err == nil {
				t.Errorf("left behind: the folder of %s", path)
			}
		}
	}
}

func TestOwnClientNeedsNoSocket(t *testing.T) {
	server := NewServer(testConfig())
	defer server.Close()
	if err := server.Listen(must(os.Executable())); err == nil {
		t.Error("a file passed for a home")
	}
	if answer, err := Call[Reloaded](t.Context(), server.Client(), Reload, None{}); answer.Summary != "reloaded" {
		t.Errorf("got %v, %v", answer, err)
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	home, config := b.TempDir(), testConfig()
	for b.Loop() {
		server := NewServer(config)
		if err := server.Listen(home); err != nil {
			b.Fatal(err)
		}
		server.Close()
	}
}
