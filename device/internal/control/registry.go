package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/holdfast/holdfast/protocol/localrpc"
)

const (
	entrySuffix = ".json"
	// dialTimeout bounds the wait for a process that is suspended.
	dialTimeout = 3 * time.Second
	// reloadTimeout allows for the discovery of profiles, which may start WSL.
	reloadTimeout = 30 * time.Second
)

// Process describes a running Holdfast process. It is what its entry holds.
type Process struct {
	PID     int       `json:"pid"`
	Role    string    `json:"role"`
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started"`
	// Address is its socket or pipe, which no other process ever has.
	Address string `json:"address"`
}

func (p Process) String() string { return fmt.Sprintf("%s %d", p.Role, p.PID) }

// RoleHolder is the role of the process that keeps the shells.
const RoleHolder = "holder"

// ServesRelay reports whether the process has a link.
func (p Process) ServesRelay() bool { return p.Role == "device" || p.Role == "up" }

// AwaitExit reports whether the process stopped listening and exited before ctx
// ended. One that its parent has yet to collect counts after a second. It polls,
// since only a parent is told of an exit.
func (p Process) AwaitExit(ctx context.Context) bool {
	for listened := time.Now(); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if p.listens(ctx) {
			listened = time.Now()
		} else if !alive(p.PID) || time.Since(listened) > time.Second {
			return true
		}
	}
	return false
}

// Alive reports whether some process has its id.
func (p Process) Alive() bool { return alive(p.PID) }

func runFolder(home string) string { return filepath.Join(home, "run") }

// MakeRunFolder returns the home's private folder for what lasts only as long as a process.
func MakeRunFolder(home string) (string, error) {
	folder, err := filepath.Abs(runFolder(home))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	return folder, os.Chmod(folder, 0o700)
}

// register listens, and only then leaves an entry, so that every entry has had
// a listener. An entry is not synced: it means nothing after a crash.
func register(home string, process Process) (listener net.Listener, withdraw func(), err error) {
	folder, err := MakeRunFolder(home)
	if err != nil {
		return nil, nil, err
	}
	name := strings.ToLower(rand.Text()[:12])
	if listener, err = localrpc.Listen(folder, name); err != nil {
		return nil, nil, err
	}
	process.Address = listener.Addr().String()
	entry, draft := filepath.Join(folder, name+entrySuffix), filepath.Join(folder, name+".new")
	withdraw = func() {
		os.Remove(entry)
		listener.Close()
		localrpc.Remove(process.Address)
	}
	data, err := json.Marshal(process)
	if err == nil {
		err = os.WriteFile(draft, data, 0o600)
	}
	if err == nil {
		err = os.Rename(draft, entry)
	}
	if err != nil {
		os.Remove(draft)
		withdraw()
		return nil, nil, err
	}
	return listener, withdraw, nil
}

// entries reads the entries of a home and of its private copies, by path.
func entries(home string) (map[string]Process, error) {
	found, err := ownEntries(home)
	if err != nil {
		return nil, err
	}
	for _, private := range PrivateHomes(home) {
		more, _ := ownEntries(private) // a copy that cannot be read hides only its own processes
		maps.Copy(found, more)
	}
	return found, nil
}

func ownEntries(home string) (map[string]Process, error) {
	files, err := os.ReadDir(runFolder(home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("find running processes: %w", err)
	}
	found := make(map[string]Process)
	for _, file := range files {
		path := filepath.Join(runFolder(home), file.Name())
		if !strings.HasSuffix(path, entrySuffix) {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			continue // withdrawn meanwhile
		}
		var process Process
		if json.Unmarshal(data, &process) != nil || process.Address == "" {
			os.Remove(path) // cut short by a power failure
			continue
		}
		found[path] = process
	}
	return found, nil
}

// errFirstRelease is about a process whose entry has no version.
var errFirstRelease = errors.New("it is from the first release, which this one cannot control. " +
	"Type `quit` in its window, or restart the client or autostart that runs it")

func (p Process) connect(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := localrpc.Dial(ctx, p.Address)
	if err != nil {
		return nil, err
	}
	if err := localrpc.CheckServer(conn); err != nil {
		conn.Close()
		return nil, err
	}
	if p.Version == "" {
		conn.Close()
		return nil, errFirstRelease
	}
	return conn, nil
}

func (p Process) listens(ctx context.Context) bool {
	conn, err := p.connect(ctx)
	if err == nil {
		conn.Close()
	}
	return !errors.Is(err, ErrGone)
}

// present reports whether something still listens at the entry's address, and
// removes an entry whose process has died. A pid alone would not tell: it may
// have been reused, or be from another container.
func (p Process) present(ctx context.Context, entry string) bool {
	gone := !p.listens(ctx)
	if gone && !alive(p.PID) {
		os.Remove(entry)
		localrpc.Remove(p.Address)
	}
	return !gone
}

// removeDeadEntries removes what killed processes left behind, without waking live ones.
func removeDeadEntries(ctx context.Context, home string) {
	found, _ := entries(home) // List reports the same error to someone who asked
	for entry, process := range found {
		if !alive(process.PID) {
			process.present(ctx, entry)
		}
	}
}

// Holders returns the holder that a home's entries name, and any that were killed.
func Holders(home string) (holders []Process) {
	found, _ := entries(home) // where none can be read, none can be reached
	for _, process := range found {
		if process.Role == RoleHolder {
			holders = append(holders, process)
		}
	}
	return holders
}

// List is ListAll without the holder, whose sessions the other processes show.
func List(ctx context.Context, home string) ([]*Client, error) {
	clients, err := ListAll(ctx, home)
	return slices.DeleteFunc(clients, func(client *Client) bool { return client.Role == RoleHolder }), err
}

// ListAll returns a client for each running process of a home, oldest first.
func ListAll(ctx context.Context, home string) ([]*Client, error) {
	found, err := entries(home)
	var clients []*Client
	for entry, process := range found {
		if process.present(ctx, entry) {
			clients = append(clients, process.Client(0))
		}
	}
	slices.SortFunc(clients, func(a, b *Client) int { return a.Started.Compare(b.Started) })
	return clients, err
}

// Watch calls started whenever a process of the home may have started, until
// ctx ends. It is already watching when it returns.
func Watch(ctx context.Context, home string, started func()) error {
	folder, err := MakeRunFolder(home)
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	if err := watcher.Add(folder); err != nil {
		watcher.Close()
		return err
	}
	for _, private := range PrivateHomes(home) {
		_ = watcher.Add(runFolder(private)) // no process has run there if this fails
	}
	go func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-watcher.Errors: // changes were missed
				started()
			case change := <-watcher.Events:
				if change.Has(fsnotify.Create) && strings.HasSuffix(change.Name, entrySuffix) {
					started()
				}
			}
		}
	}()
	return nil
}

// ReloadResult is one process's answer to Reload.
type ReloadResult struct {
	Process Process
	Reloaded
	Err error
}

// ReloadAll has every running process of a home read its configuration again.
func ReloadAll(ctx context.Context, home string) ([]ReloadResult, error) {
	clients, err := List(ctx, home)
	return ReloadEach(ctx, clients), err
}

// ReloadEach sends Reload to the processes together, and gives their answers in order.
func ReloadEach(ctx context.Context, clients []*Client) []ReloadResult {
	ctx, cancel := context.WithTimeout(ctx, reloadTimeout)
	defer cancel()
	results := make([]ReloadResult, len(clients))
	var calls sync.WaitGroup
	for i, client := range clients {
		calls.Go(func() {
			answer, err := Call[Reloaded](ctx, client, Reload, None{})
			results[i] = ReloadResult{Process: client.Process, Reloaded: answer, Err: err}
		})
	}
	calls.Wait()
	return results
}
