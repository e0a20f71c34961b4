package build

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ManifestFile is the name of the Manifest in a folder of binaries.
const ManifestFile = "release.json"

// A Manifest describes the binaries of one build. Readers ignore fields that
// they do not know.
type Manifest struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
	// Go is the toolchain that reproduces the binaries.
	Go string `json:"go"`
	// Binaries maps each BinaryName to its SHA-256, in lower-case hex.
	Binaries map[string]string `json:"binaries"`
}

// BinaryName returns the name under which a program is published.
func BinaryName(program, goos, goarch string) string {
	name := program + "-" + goos + "-" + goarch
	if goos == "windows" {
		name += ".exe"
	}
	return name
}

// Digest returns a file's SHA-256 in lower-case hex.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// ReadManifest reads a folder's manifest, and checks that every binary it
// names is in that folder.
func ReadManifest(dir string) (Manifest, error) {
	data, err := os.ReadFile(filepath.Join(dir, ManifestFile))
	if err != nil {
		return Manifest{}, err
	}
	var manifest Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", ManifestFile, err)
	}
	if manifest.Commit == "" || len(manifest.Binaries) == 0 {
		return Manifest{}, errors.New(ManifestFile + " names no commit or no binaries")
	}
	for name, digest := range manifest.Binaries {
		if !strings.HasPrefix(name, "holdfast-") || strings.ContainsAny(name, "/\\ \t\r\n") {
			return Manifest{}, fmt.Errorf("%s: %q is not the name of a binary", ManifestFile, name)
		}
		if len(digest) != 2*sha256.Size || strings.Trim(digest, "0123456789abcdef") != "" {
			return Manifest{}, fmt.Errorf("%s: the digest of %s is not a SHA-256", ManifestFile, name)
		}
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return Manifest{}, err
		}
	}
	return manifest, nil
}
