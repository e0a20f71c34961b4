package upgrade

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/holdfast/holdfast/protocol/atomicfile"
	"github.com/holdfast/holdfast/protocol/build"
)

// programFile is an installed program, and what the relay offers in its place.
type programFile struct{ path, name, digest string }

// staged is where the download goes. It keeps the extension that Windows needs to run it.
func (f programFile) staged() string {
	return filepath.Join(filepath.Dir(f.path), ".upgrade-"+filepath.Base(f.path))
}

// swap is a program that was replaced, and where the old one is kept.
type swap struct {
	Program  string `json:"program"`
	Previous string `json:"previous"`
	// Digest is the new program's.
	Digest string `json:"digest"`
}

// swapIn replaces all the programs by their downloads, or none.
func swapIn(files []programFile) ([]swap, error) {
	var swaps []swap
	for _, file := range files {
		previous, err := replace(file.path, file.staged())
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot replace %s: %w", file.path, err), swapBack(swaps))
		}
		swaps = append(swaps, swap{file.path, previous, file.digest})
	}
	return swaps, nil
}

// holds reports whether the new program is still in place.
func (s swap) holds() bool {
	digest, err := build.Digest(s.Program)
	return err == nil && digest == s.Digest
}

func swapBack(swaps []swap) (err error) {
	for _, s := range swaps {
		if _, failure := replace(s.Program, s.Previous); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot put %s back: %w", s.Previous, failure))
		} else {
			removeSetAside(s.Program)
		}
	}
	return err
}

// replace moves another file to program, and returns the new name of what was there.
func replace(program, another string) (previous string, err error) {
	var random [16]byte
	rand.Read(random[:])
	previous = fmt.Sprintf("%s.%x.old", program, random) // as the install script names it
	rename := func(from, to string) error {
		return atomicfile.RetryWhileBusy(func() error { return os.Rename(from, to) })
	}
	// With a second link, the name is never missing. Windows lets a running
	// program be renamed, but not replaced.
	if runtime.GOOS == "windows" || os.Link(program, previous) != nil {
		if err := rename(program, previous); err != nil {
			return "", err
		}
	}
	if err := rename(another, program); err != nil {
		err = errors.Join(err, rename(previous, program))
		if _, missing := os.Stat(program); missing == nil {
			_ = os.Remove(previous) // renaming one link onto the other leaves both
		}
		return "", err
	}
	_ = atomicfile.SyncFolder(filepath.Dir(program)) // after a power cut, either program will do
	return previous, nil
}

// removeSetAside deletes a program's earlier copies. Windows refuses for one that
// still runs, such as the holder's, which is then left to the next upgrade.
func removeSetAside(program string) {
	dir, suffix := filepath.Dir(program), regexp.MustCompile(`^\.[0-9a-f]{32}\.old$`)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if rest, ours := strings.CutPrefix(entry.Name(), filepath.Base(program)); ours && suffix.MatchString(rest) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func keepSwaps(swaps []swap) {
	for _, s := range swaps {
		removeSetAside(s.Program)
	}
}
