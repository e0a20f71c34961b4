package walk

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/sessions"
)

const maxIndexBytes = 256 << 20

// A repository is what a walk needs to know of one. Its files are read as data,
// since running git could run a program that the repository names.
type repository struct {
	ignoreCase bool
	// excludes are the ignore files that apply to all of it, in order of rising precedence.
	excludes []string
	// tracked returns the paths in its index, sorted.
	tracked func() []string
}

// openRepository returns nil if top, a path on the machine, has no .git.
func openRepository(top string) *repository {
	own := filepath.Join(top, ".git")
	if _, err := os.Lstat(own); err != nil {
		return nil
	}
	// A linked work tree or a submodule keeps its git folder elsewhere.
	own = follow(top, strings.TrimPrefix(string(readFile(own, maxIgnoreBytes)), "gitdir:"), own)
	common := follow(own, string(readFile(filepath.Join(own, "commondir"), maxIgnoreBytes)), own)
	user := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), sessions.ExpandHome("~/.config")), "git")
	config := readSettings(filepath.Join(user, "config"), sessions.ExpandHome("~/.gitconfig"), filepath.Join(common, "config"))
	r := &repository{
		ignoreCase: config["ignorecase"] == "true",
		excludes:   []string{follow(top, sessions.ExpandHome(config["excludesfile"]), filepath.Join(user, "ignore")), filepath.Join(common, "info", "exclude")},
	}
	r.tracked = sync.OnceValue(func() []string {
		hashBytes := 20
		if config["objectformat"] == "sha256" {
			hashBytes = 32
		}
		paths := readIndex(own, hashBytes)
		for i, path := range paths {
			paths[i] = r.fold(path)
		}
		slices.Sort(paths)
		return paths
	})
	return r
}

// follow resolves a path that a file in dir gives, or returns fallback if there is
// none. A network share is not followed from another volume, because on Windows
// opening it would send the user's credentials to its host.
func follow(dir, path, fallback string) string {
	path = filepath.FromSlash(strings.TrimSpace(path))
	switch volume := filepath.VolumeName(path); {
	case path == "", len(volume) > len("C:") && !strings.EqualFold(volume, filepath.VolumeName(dir)):
		return fallback
	case filepath.IsAbs(path):
		return path
	}
	return filepath.Join(dir, path)
}

// readSettings returns the last value of each key in git's configuration files.
// The few keys that matter here each occur in one section only.
func readSettings(files ...string) map[string]string {
	settings := map[string]string{}
	for _, file := range files {
		for line := range strings.Lines(string(readFile(file, maxIgnoreBytes))) {
			if key, value, found := strings.Cut(line, "="); found {
				settings[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, " \t\r\n\"")
			}
		}
	}
	return settings
}

func (r *repository) fold(path string) string {
	if r != nil && r.ignoreCase {
		return strings.ToLower(path)
	}
	return path
}

// tracks reports whether the index has a folded path, or anything below it.
func (r *repository) tracks(path string) bool {
	if r == nil {
		return false
	}
	paths := r.tracked()
	_, found := slices.BinarySearch(paths, path)
	below, _ := slices.BinarySearch(paths, path+"/")
	return found || below < len(paths) && strings.HasPrefix(paths[below], path+"/")
}

// readFile returns the start of a regular file, or nothing.
func readFile(name string, limit int64) []byte {
	file, err := os.OpenFile(name, roots.ReadFlags, 0)
	return readOpened(file, err, limit)
}

func readOpened(file *os.File, err error, limit int64) []byte {
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	raw := make([]byte, min(info.Size(), limit))
	n, _ := io.ReadFull(file, raw)
	return raw[:n]
}
