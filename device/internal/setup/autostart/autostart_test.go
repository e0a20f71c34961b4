package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
)

func TestMain(m *testing.M) {
	// testscript copies the binary there, where it would pass for a build of "go run".
	_ = os.Unsetenv("GOTMPDIR")
	testscript.Main(m, map[string]func(){"holdfast": func() {
		var cli struct {
			Autostart Command    `cmd:""`
			Device    fakeDevice `cmd:""`
			Pair      fakePair   `cmd:""`
		}
		ctx := kong.Parse(&cli)
		ctx.FatalIfErrorf(ctx.Run())
	}})
}

type fakePair struct{}

func (fakePair) Run() error {
	return vault.Open(os.Getenv(config.HomeVariable)).SavePairing(vault.Pairing{URL: "https://r.example", Token: "t"})
}

// A fakeDevice fails once if its home holds "crash", gives up if it holds
// "revoked", and otherwise runs until it is stopped.
type fakeDevice struct{}

func (fakeDevice) Run() error {
	home := os.Getenv(config.HomeVariable)
	if os.Remove(filepath.Join(home, "crash")) == nil {
		return errors.New("crashed")
	}
	if _, err := os.Stat(filepath.Join(home, "revoked")); err == nil {
		os.Exit(ExitDoNotRestart)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	events := new(control.Feed)
	events.Publish(control.Event{Kind: control.KindLink, Text: "connected"})
	server := control.NewServer(control.Config{Role: "device", Events: events})
	defer server.Close()
	fmt.Println("device is up")
	if err := server.Listen(home); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		fmt.Println("device is down")
	case <-time.After(2 * time.Minute): // never outlive a failed test for long
	}
	return nil
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv(config.HomeVariable, filepath.Join(env.WorkDir, "home"))
			isolate(t, env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await},
	})
}

// await waits until the file args[1] contains args[0].
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		text, _ := os.ReadFile(ts.MkAbs(args[1]))
		if strings.Contains(string(text), args[0]) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no %q in %q", args[0], text)
		}
	}
}

func TestRestartsSlowDownAndRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gaps []int
		ended := time.Now()
		keepRunning(t.Context(), t.Output(), func() bool { return false }, func() error {
			gaps = append(gaps, int(time.Since(ended).Seconds()))
			if len(gaps) == 9 {
				time.Sleep(time.Hour)
			}
			if ended = time.Now(); len(gaps) == 10 {
				return nil
			}
			return errors.New("crashed")
		})
		if want := []int{0, 1, 2, 4, 8, 16, 32, 60, 60, 1}; !slices.Equal(gaps, want) {
			t.Errorf("waited %v seconds, want %v", gaps, want)
		}
	})
}

func TestLogIsBounded(t *testing.T) {
	log := &logFile{path: filepath.Join(t.TempDir(), logName), limit: 4}
	for i := range 11 {
		_, _ = fmt.Fprintf(log, "%x", i)
	}
	older, _ := os.ReadFile(log.path + ".1")
	newer, _ := os.ReadFile(log.path)
	if string(older) != "4567" || string(newer) != "89a" {
		t.Errorf("kept %q and %q", older, newer)
	}
}
