package control

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// lastStopVariable hands the stop that a process knew of at its start to the one that follows it.
const lastStopVariable = "HOLDFAST_LAST_STOP"

// Presence lets `holdfast stop` reach a device at the times when it has no local
// control: while it starts or restarts, and while its supervisor waits to start it again.
//
// A stop first sets the time of a file, and then lists the processes. A device
// first listens, and then looks at the file. So at least one sees the other.
type Presence struct {
	home     string
	lastStop string       // as it was when the first process of this line started
	lock     *flock.Flock // shared, and held until the process ends
}

func stopFile(home string) string { return filepath.Join(runFolder(home), "stopped") }

func presenceLock(home string) *flock.Flock {
	return flock.New(filepath.Join(runFolder(home), "devices.lock"), flock.SetPermissions(0o600))
}

func lastStop(home string) string {
	info, err := os.Stat(stopFile(home))
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.ModTime().UnixNano(), 10)
}

// NewPresence is called once by a device or its supervisor, which must keep the
// result until it exits.
func NewPresence(home string) *Presence {
	p := &Presence{home: home, lastStop: lastStop(home), lock: presenceLock(home)}
	if inherited, found := os.LookupEnv(lastStopVariable); found {
		p.lastStop = inherited
		_ = os.Unsetenv(lastStopVariable) // a device that is started from one of its shells is a new one
	}
	if _, err := MakeRunFolder(home); err == nil {
		_ = p.lock.RLock() // without it, a stop still holds, but does not wait for this process
	}
	return p
}

// Stopped reports whether the owner has stopped the home's processes since this
// one, or the one that it follows, started.
func (p *Presence) Stopped() bool {
	latest := lastStop(p.home)
	return latest != "" && latest != p.lastStop
}

// Environ is the environment for the process that follows this one.
func (p *Presence) Environ() []string {
	return append(os.Environ(), lastStopVariable+"="+p.lastStop)
}

// NoteStop makes every present Presence of a home report Stopped. It needs no disk space.
func NoteStop(home string) error {
	if _, err := os.Stat(runFolder(home)); os.IsNotExist(err) {
		return nil // nothing has ever run
	}
	if err := os.WriteFile(stopFile(home), nil, 0o600); err != nil {
		return err
	}
	now := time.Now()
	return os.Chtimes(stopFile(home), now, now)
}

// AnyPresence reports whether any process has a Presence in a home.
func AnyPresence(home string) bool {
	lock := presenceLock(home)
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

// AwaitAbsence reports whether every process with a Presence exited before ctx ended.
func AwaitAbsence(ctx context.Context, home string) bool {
	for AnyPresence(home) {
		if time.Sleep(10 * time.Millisecond); ctx.Err() != nil {
			return false
		}
	}
	return true
}
