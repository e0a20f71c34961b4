// Package config finds a device's home folder, reads the optional config.json
// in it, and provides the "holdfast config" commands.
//
// [Load] is strict: a file with any key or value that it does not understand
// is refused whole, so a typing mistake cannot switch a safeguard off. Later
// releases only add keys. Credentials are refused too; the file refers to them.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config/jsonc"
	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
	"github.com/holdfast/holdfast/protocol/owner"
)

// maxFileSize is far above any real configuration.
const maxFileSize = 256 << 10

// A Config is the content of config.json. Start from [Default], not the zero value.
type Config struct {
	DefaultProfile string                 `json:"defaultProfile,omitempty"`
	Profiles       map[string]Profile     `json:"profiles,omitempty"` // nil means discovery; see [Config.SessionProfiles]
	PassEnv        []string               `json:"passEnv,omitempty"`  // added to every profile's
	AllowElevated  bool                   `json:"allowElevated,omitempty"`
	MaxSessions    int                    `json:"maxSessions,omitempty"` // 0 leaves the limit to package sessions
	Terminals      bool                   `json:"terminals"`
	Approval       owner.Mode             `json:"approval,omitempty"` // see [Config.ApprovalFor]
	Roots          []Root                 `json:"roots,omitempty"`
	FileLinks      bool                   `json:"fileLinks,omitempty"`
	RemoteSecrets  bool                   `json:"remoteSecrets,omitempty"` // the owner may type passwords on the dashboard
	SystemStatus   bool                   `json:"systemStatus,omitempty"`
	Integrations   map[string]Integration `json:"integrations,omitempty"`
}

// A Root is a folder that the workspace tools may use, as /Name.
type Root struct {
	Name  string `json:"name"`
	Path  string `json:"path"` // absolute; it may be missing, like an unplugged drive
	Write bool   `json:"write"`
}

// Default returns the configuration of a home without a config.json.
func Default() Config { return Config{Terminals: true, Approval: owner.Off} }

// Path returns the configuration file of home.
func Path(home string) string { return filepath.Join(home, "config.json") }

// Load reads the configuration of home, or gives [Default] if it has none.
// The error lists each fault with its line.
func Load(home string) (Config, error) {
	f, err := readFile(Path(home))
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	}
	return f.config, err
}

// A file is a configuration that has passed every check.
type file struct {
	raw    []byte
	doc    *jsonc.Document
	config Config
}

func readFile(path string) (file, error) {
	raw, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return file{}, err
	}
	return parse(path, raw)
}

func parse(path string, raw []byte) (file, error) {
	text, err := textfile.Decode(raw)
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	// An emptied file must not read as "no approvals".
	if strings.TrimSpace(string(text)) == "" {
		return file{}, fmt.Errorf("%s is empty; write {} in it, or delete it, to use the defaults", path)
	}
	doc, err := jsonc.Parse(string(text))
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	c := checkShape(path, doc)
	if err := c.err(); err != nil {
		return file{}, err
	}
	config := Default()
	standard, err := doc.Get()
	if err == nil {
		err = json.Unmarshal(standard, &config)
	}
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	config.expandHomes()
	c.config(config)
	if err := c.err(); err != nil {
		return file{}, err
	}
	return file{raw, doc, config}, nil
}
