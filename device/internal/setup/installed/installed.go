// Package installed finds the path by which other programs can start this
// binary tomorrow.
package installed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Executable returns the running binary's path, or an error with the cure if
// it is a copy that will soon be deleted.
func Executable() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	if why := whyTemporary(path); why != "" {
		return "", fmt.Errorf("this copy of Holdfast is temporary (%s); install it with install.ps1 or install.sh "+
			"from your relay, or with `go install` in a checkout, then run this command again", why)
	}
	// A package manager's link outlives the versioned file that it points to.
	if link, err := exec.LookPath("holdfast"); err == nil && sameFile(link, path) && whyTemporary(link) == "" {
		return link, nil
	}
	return path, nil
}

func whyTemporary(path string) string {
	if os.Getenv("HOLDFAST_TEMPORARY") == "1" {
		return "a launcher started it"
	}
	why := ""
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if isBuildFolder(filepath.Base(dir)) {
			return "`go run` built it"
		}
		if sameFile(dir, os.TempDir()) {
			why = "it is in " + dir
		}
	}
	return why
}

// isBuildFolder knows the go command's work folder, go-build and a number, and
// the folder of a cached executable, a hash and -d.
func isBuildFolder(name string) bool {
	hash, cached := strings.CutSuffix(name, "-d")
	return strings.TrimRight(name, "0123456789") == "go-build" || cached && len(hash) == 64
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
