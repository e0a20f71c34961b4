package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
)

// Relay is a relay process with its own data folder and fake GitHub.
type Relay struct {
	*Process
	t testing.TB
	// URL is its public origin, and Listen the address that it binds.
	URL, Listen string
	Data        string
	GitHub      *fakegithub.Server
	// Binary and Env apply from the next Start. Env overrides the other settings.
	Binary string
	Env    []string
}

// NewRelay prepares a relay without starting it.
func NewRelay(t testing.TB) *Relay {
	t.Helper()
	address := FreeAddress(t)
	return &Relay{t: t, URL: "http://" + address, Listen: address, Data: t.TempDir(), GitHub: fakegithub.Start(t), Binary: Binary(t)}
}

// StartRelay starts a relay. env adds to its variables.
func StartRelay(t testing.TB, env ...string) *Relay {
	t.Helper()
	r := NewRelay(t)
	r.Env = env
	r.Start()
	return r
}

// Start starts the relay, also again after it has ended, and waits until it listens.
func (r *Relay) Start() {
	r.t.Helper()
	r.Process = Start(r.t, r.Command())
	r.Expect("relay listening")
}

// Command is `holdfast relay ARGS` with the relay's variables.
func (r *Relay) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.Binary, append([]string{"relay"}, args...)...)
	cmd.Env = slices.Concat(Environ(), r.GitHub.Env(), []string{"HOLDFAST_URL=" + r.URL, "HOLDFAST_LISTEN=" + r.Listen, "HOLDFAST_DATA=" + r.Data}, r.Env)
	return cmd
}

// AddDevice pairs a device and returns its credential.
func (r *Relay) AddDevice(name string) string {
	r.t.Helper()
	return strings.TrimSuffix(Succeed(r.t, r.Command("add-device", name)), "\n")
}

var givenAddresses sync.Map

// FreeAddress returns a loopback address below the ports that the system hands
// out, so that no outgoing connection takes it while its server restarts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.N(20000))
		if _, given := givenAddresses.LoadOrStore(address, true); given {
			continue // its server may only be restarting
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatal("found no free port")
	return ""
}

// Environ is this process's environment without Holdfast's own variables.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "HOLDFAST_") })
}
