// Package vault keeps a device's credentials in its home folder: the pairing
// with a relay, the authenticator seed, and secrets named by the operator.
//
// Values are encrypted with DPAPI on Windows and readable only by their owner
// elsewhere. Each is a file of its own, replaced atomically, so the processes
// that share a home need no lock. No error contains a value.
package vault

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// ErrNotFound reports that nothing is stored under a name.
var ErrNotFound = errors.New("not stored")

// formatVersion changes only when an older release could misread a record.
const formatVersion = 1

// A record is the content of one file.
type record struct {
	Version    int    `json:"version"`
	Protection string `json:"protection"`
	Data       []byte `json:"data"`
	CRC32      uint32 `json:"crc32"` // of Data
}

// A Vault is the protected store of one home folder.
type Vault struct{ dir string }

// Open returns the vault in home. Nothing is created until a value is stored.
func Open(home string) Vault { return Vault{filepath.Join(home, "vault")} }

// An entry names one stored value, and tells the user how to store it again.
type entry struct{ path, cure string }

func (v Vault) entry(name, cure string) entry {
	return entry{filepath.Join(v.dir, name+".json"), cure}
}

func (e entry) read() ([]byte, error) {
	raw, err := readPrivate(e.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	var r record
	err = json.Unmarshal(raw, &r)
	switch {
	case r.Version > formatVersion:
		return nil, fmt.Errorf("%s was written by a newer Holdfast (format %d); upgrade Holdfast", e.path, r.Version)
	case err != nil || r.Version < 1 || r.CRC32 != crc32.ChecksumIEEE(r.Data):
		return nil, e.damaged()
	case r.Protection != protection:
		return nil, fmt.Errorf("%s was written on another operating system; %s", e.path, e.cure)
	}
	value, err := unprotect(r.Data)
	if err != nil {
		return nil, fmt.Errorf("%s belongs to another user or machine (%w); %s", e.path, err, e.cure)
	}
	return value, nil
}

func (e entry) damaged() error { return fmt.Errorf("%s is damaged; %s", e.path, e.cure) }

func (e entry) write(value []byte) error {
	if len(value) == 0 {
		return errors.New("the value is empty, so nothing was stored")
	}
	data, err := protect(value)
	if err != nil {
		return fmt.Errorf("encrypt %s: %w", e.path, err)
	}
	raw, err := json.Marshal(record{formatVersion, protection, data, crc32.ChecksumIEEE(data)})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(e.path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(e.path, append(raw, '\n'), 0o600)
}

func (e entry) remove() error {
	if err := os.Remove(e.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
