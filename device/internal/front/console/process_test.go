package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"testing"
	"time"

	"golang.org/x/term"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/device/internal/tools/terminal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// patience is how long a test waits for what should happen at once.
const patience = 60 * time.Second

// TestMain doubles as the processes that the tests drive.
func TestMain(m *testing.M) {
	var err error
	switch role := os.Getenv("CONSOLE_TEST_ROLE"); role {
	case "":
		os.Exit(m.Run())
	case "console":
		err = Command{}.Run()
	case "asker":
		fmt.Print("Password: ")
		fmt.Printf("\nread %d bytes\n", len(must(term.ReadPassword(int(os.Stdin.Fd())))))
	default:
		err = serve(role)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve is a device without a link. Tests submit operations through a control.
func serve(role string) error {
	ctx, quit := context.WithCancel(context.Background())
	defer quit()
	home, feed := os.Getenv("CONSOLE_TEST_HOME"), new(control.Feed)
	shells := must(holder.New(holder.Options{Home: home, Scope: rand.Text()}))
	defer func() { _ = shells.Close(context.Background()) }()
	service := terminal.New(terminal.Config{Shells: shells, Events: feed})
	err := service.Configure(ctx, holder.Config{Sessions: sessions.Config{DefaultProfile: "bash", Profiles: map[string]sessions.Profile{
		"bash":  {Command: "bash", Cwd: home, Env: map[string]string{"HOME": home}},
		"asker": {Command: must(os.Executable()), Env: map[string]string{"CONSOLE_TEST_ROLE": "asker"}},
	}}})
	if err != nil {
		return err
	}
	operations := executor.New(executor.Config{
		Catalogue: protocol.Standard(), Handlers: service.Handlers(), Events: feed, Log: slog.Default(),
		Capabilities: func() []protocol.Capability { return []protocol.Capability{protocol.Terminals} },
	})

	controls := service.Controls()
	maps.Copy(controls, service.LocalControls())
	controls[control.Reload] = control.Typed(func(context.Context, control.None) (control.Reloaded, error) {
		return control.Reloaded{Summary: "profiles: bash"}, nil
	})
	controls[control.Quit] = control.Typed(func(context.Context, control.None) (control.None, error) {
		quit()
		return control.None{}, nil
	})
	controls["submit"] = control.Typed(func(_ context.Context, operation protocol.Operation) (protocol.Outcome, error) {
		done := make(chan protocol.Outcome, 1)
		operations.Submit(ctx, operation, func(outcome protocol.Outcome) { done <- outcome })
		return <-done, nil
	})
	server := control.NewServer(control.Config{Role: role, Controls: controls, Duplexes: service.Duplexes(), Events: feed, Refuse: shells.OwnsProcess})
	defer server.Close()
	feed.Publish(control.Event{Kind: control.KindLink, Text: "Connected to the relay."})
	if err := server.Listen(home); err != nil {
		return err
	}
	if Available() {
		return Run(ctx, server.Client(), new(Keys))
	}
	fmt.Println("listening")
	<-ctx.Done()
	return nil
}

// submit performs a terminal action in the newest process of a home.
func submit(t *testing.T, home, name, args string) sessions.View {
	t.Helper()
	clients := must(control.List(t.Context(), home))
	operation := protocol.Operation{Action: "terminal_" + name, Args: json.RawMessage(args), Caller: protocol.Caller{Client: "ChatGPT"}}
	outcome := must(control.Call[protocol.Outcome](t.Context(), clients[len(clients)-1], "submit", operation))
	if outcome.Error != nil {
		t.Fatal(outcome.Error)
	}
	return must(control.Decode[sessions.View](outcome.Result.Data))
}
