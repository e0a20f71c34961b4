package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast/holdfast/protocol/build"
)

const (
	checksumFile = "SHA256SUMS"
	stagePrefix  = ".holdfast-release-"
)

// writeChecksums lists every file in dir, as sha256sum does.
func writeChecksums(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		digest, err := build.Digest(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%s  %s\n", digest, entry.Name())
	}
	return os.WriteFile(filepath.Join(dir, checksumFile), sums, 0o644)
}

// earlierRelease returns the names in dir, provided that this command wrote
// them all. It refuses any other folder, so a mistyped -out deletes nothing.
func earlierRelease(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var sums []byte
	if _, err := os.Stat(filepath.Join(dir, build.ManifestFile)); err == nil {
		sums, _ = os.ReadFile(filepath.Join(dir, checksumFile)) // unread, it vouches for nothing
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		ours := strings.HasPrefix(name, stagePrefix) || strings.Contains(string(sums), "  "+name+"\n") || name == checksumFile && sums != nil
		if !ours {
			return nil, fmt.Errorf("%s holds %s, which is no part of a release; move it, or choose another folder with -out", dir, name)
		}
		names = append(names, name)
	}
	return names, nil
}

// publish replaces the earlier files in out with those in stage.
func publish(stage, out string, earlier []string) error {
	for _, name := range earlier {
		if err := os.RemoveAll(filepath.Join(out, name)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(stage)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(stage, entry.Name()), filepath.Join(out, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
