package holder

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/holdfast/holdfast/protocol"
)

// Seat tells apart the clients of the stdio servers that hold one seat in turn.
//
// A client is known by its name. But it may call before its handshake, or send
// none after it has restarted its server. So a client with no name is taken to
// be the seat's last one, and stays the same caller when it gives its name later.
type Seat struct {
	name, path string

	mu       sync.Mutex
	keys     map[string]string // by client name, for this process
	lastName string            // the digest of the last client's name
	lastKey  string            // what stands for that client in a CallerID
}

// OpenSeat returns the Seat of a name from [ClaimSeat], or nil for "".
func OpenSeat(home, name string) *Seat {
	if name == "" {
		return nil
	}
	s := &Seat{name: name, path: lastClientFile(shellsFolder(home), name), keys: map[string]string{}}
	saved, _ := os.ReadFile(s.path) // no file, no earlier client
	s.lastName, s.lastKey, _ = strings.Cut(string(saved), " ")
	return s
}

func lastClientFile(folder, seat string) string { return filepath.Join(folder, seat+".client") }

// CallerID identifies a conversation of a client, whose name is
// protocol.UnnamedClient if it has given none.
func (s *Seat) CallerID(client, conversation string) CallerID {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, known := s.keys[client]
	if !known {
		key = s.admitLocked(client)
		s.keys[client] = key
	}
	return NewCallerID(s.name, key, conversation)
}

// admitLocked returns the key of a client that this process has not served yet.
func (s *Seat) admitLocked(client string) string {
	name := digest(client)
	if client == protocol.UnnamedClient || name == s.lastName {
		return s.lastKey
	}
	if _, calledUnnamed := s.keys[protocol.UnnamedClient]; !calledUnnamed || len(s.keys) > 1 {
		s.lastKey = name
	}
	s.lastName = name
	// A home that cannot be written to is reported when the shell's record is saved.
	_ = os.WriteFile(s.path, []byte(s.lastName+" "+s.lastKey), 0o600)
	return s.lastKey
}
