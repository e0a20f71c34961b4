// Package console is the owner's view of running Holdfast processes. It shows
// each operation as it happens, and takes commands to look into a session, type
// a password or stop something.
//
// It works through [control.Client] alone, so the console in a device's window
// and the one that holdfast console joins to other processes are the same. No
// remote text reaches the terminal except through package visible or, while
// attached, a filter that passes only what draws.
package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/home/config"
)

const (
	// callTimeout keeps a suspended process from hanging the console.
	callTimeout = 15 * time.Second
	// leaveTimeout keeps a terminal that takes no output, such as one behind a
	// dead SSH connection, from holding up the process's shutdown.
	leaveTimeout = 2 * time.Second
)

var (
	errQuit      = errors.New("quit")
	errCancelled = errors.New("cancelled")
)

// Available reports whether this process has a terminal to show a console on.
func Available() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) && inForeground(os.Stdin)
}

// Run shows a process's own console on stdin and stdout. It returns nil, with
// the terminal restored, when the operator quits or ctx ends; shutting down is
// then up to the caller. Nothing else may write to the terminal meanwhile.
func Run(ctx context.Context, own *control.Client, keys *Keys) error {
	return (&console{own: own, keys: keys}).run(ctx)
}

// Keys says whether what is typed in a console goes to a session. A console that
// took its place just then would show a password as a command, or take a Ctrl-C
// for a session's program as its own. The zero value is ready to use.
type Keys struct{ lent atomic.Bool }

// GoToSession reports whether the console is attached, or asks for a secret.
func (k *Keys) GoToSession() bool { return k.lent.Load() }

func (k *Keys) lend() (takeBack func()) {
	k.lent.Store(true)
	return func() { k.lent.Store(false) }
}

// Command is holdfast console.
type Command struct{}

// Help is the long description that kong shows.
func (Command) Help() string {
	return "Joins every running device, up and mcp process of this home, including those that start later.\n\n" +
		"Example:\n\n    echo sessions | holdfast console"
}

// Run shows the console until the operator leaves it.
func (Command) Run() error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return (&console{home: home, keys: new(Keys)}).run(ctx)
}

type console struct {
	// One of these is set: the process whose window this is, or the home whose
	// processes it joins.
	own  *control.Client
	home string

	keys      *Keys
	screen    *screen
	keyboard  *keyboard // nil without a terminal
	followers sync.WaitGroup

	mu       sync.Mutex
	followed map[string]bool // by address
}

func (c *console) run(ctx context.Context) error {
	if !Available() {
		return c.script(ctx)
	}
	restore, err := takeTerminal(os.Stdin, os.Stdout)
	if err != nil {
		return fmt.Errorf("open the console: %w", err)
	}
	defer restore()
	c.screen, c.keyboard = newScreen(os.Stdout, true), newKeyboard(keyReader(os.Stdin))
	c.followed = make(map[string]bool)

	finished := make(chan struct{})
	go func() {
		defer close(finished)
		c.interact(ctx)
	}()
	select {
	case <-finished:
	case <-ctx.Done():
		select {
		case <-finished:
		case <-time.After(leaveTimeout):
		}
	}
	return nil
}

func (c *console) interact(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer c.stopFollowing(cancel)
	c.greet(ctx)
	for {
		line, err := c.screen.readLine(c.keyboard.editing(ctx), func(typed string) []string { return c.complete(ctx, typed) })
		if err != nil {
			return // Ctrl-C, Ctrl-D, or the terminal or the process is going
		}
		if err := c.execute(ctx, line); errors.Is(err, errQuit) || ctx.Err() != nil {
			return
		} else if err != nil {
			// What was typed ahead was meant for a prompt that never came, and
			// may be a password.
			c.keyboard.discard()
			c.screen.problem(err)
		}
	}
}

// script takes commands as lines. It shows no events, so that its output can be
// piped, and fails at the end if any command did.
func (c *console) script(ctx context.Context) error {
	c.screen = newScreen(os.Stdout, false)
	lines := bufio.NewScanner(newKeyboard(os.Stdin).raw(ctx))
	var failures []error
	for lines.Scan() {
		if err := c.execute(ctx, lines.Text()); errors.Is(err, errQuit) {
			break
		} else if errors.Is(err, errNeedsTerminal) {
			return err // the next line may be a password
		} else if err != nil {
			failures = append(failures, errors.New(describe(err)))
		}
	}
	if err := lines.Err(); err != nil && ctx.Err() == nil {
		failures = append(failures, fmt.Errorf("read commands: %w", err))
	}
	return errors.Join(failures...)
}

func (c *console) execute(ctx context.Context, line string) error {
	name, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
	if name == "" {
		return nil
	}
	command, err := c.lookup(name, strings.TrimSpace(argument))
	if err != nil {
		return err
	}
	return command.run(c, ctx, strings.TrimSpace(argument))
}

// processes returns the running processes, or an error if there are none.
func (c *console) processes(ctx context.Context) ([]*control.Client, error) {
	if c.own != nil {
		return []*control.Client{c.own}, nil
	}
	clients, err := control.List(ctx, c.home)
	if err == nil && len(clients) == 0 {
		err = errors.New("No Holdfast process is running. Start holdfast device, holdfast up, or a client that runs holdfast mcp.")
	}
	return clients, err
}

// call invokes a control, within callTimeout.
func call[R, A any](ctx context.Context, client *control.Client, name string, args A) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return control.Call[R](ctx, client, name, args)
}

// confirm asks a question, and takes any answer but y or yes as no.
func (c *console) confirm(ctx context.Context, question string) bool {
	answer, err := c.screen.ask(c.keyboard.editing(ctx), question+" [y/N] ")
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes")
}

// readWriter joins the two directions that a line editor needs.
type readWriter struct {
	io.Reader
	io.Writer
}
