// Package upgrade replaces this program with the build that the paired relay serves.
//
// Nothing changes until the download has the digest in the relay's manifest, and
// has shown in a trial run that it can start and reach the relay. The programs
// are then swapped, and the old ones kept. If the restarted device still does not
// connect, they are put back: see [Service].
package upgrade

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/quiet"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// TrialPassed is what `holdfast device --trial` prints when it could serve. Each
// release asks that of later ones, so neither the flag nor the text can change.
const TrialPassed = "ready to connect"

// trialTimeout allows for a virus scanner, which reads a new program before it starts.
const trialTimeout = link.HandshakeTimeout + 15*time.Second

// Installation is a copy of Holdfast, and where it gets its upgrades.
type Installation struct {
	Home, Program, RelayURL string
	// Proxy is the one that was kept with the pairing, or "".
	Proxy string
}

// replacement is what install did.
type replacement struct {
	version string
	swaps   []swap // none if the programs were already the relay's
}

// install makes the programs those of the relay. If it fails, they are unchanged.
func (in Installation) install(ctx context.Context, report func(owner.Upgrade)) (done replacement, err error) {
	lock := flock.New(filepath.Join(in.Home, "upgrade.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return done, err
	} else if !locked {
		return done, errors.New("another upgrade is under way")
	}
	defer lock.Close()
	manifest, err := in.fetchManifest(ctx)
	if err != nil {
		return done, err
	}
	done.version = manifest.Version
	files, err := in.outdated(manifest)
	if err != nil || len(files) == 0 {
		return done, err
	}
	if build.Newer(build.Version(), manifest.Version) {
		return done, fmt.Errorf("the relay serves %s, which is older than this machine's %s. Upgrade the relay, or go back with its install script",
			manifest.Version, build.Version())
	}
	defer func() {
		for _, file := range files {
			_ = os.Remove(file.staged()) // unless it has been swapped in
		}
	}()
	for _, file := range files {
		step := fmt.Sprintf("Downloading %s %s.", file.name, manifest.Version)
		if err := in.download(ctx, file, func(done, total int64) {
			report(owner.Upgrade{Busy: true, Text: step, Done: done, Total: total})
		}); err != nil {
			return done, err
		}
	}
	if main := files[len(files)-1]; main.name == binaryName(mainProgram) {
		report(owner.Upgrade{Busy: true, Text: "The digest matches. Trying the new version."})
		if err := in.try(ctx, main.staged()); err != nil {
			return done, err
		}
	}
	done.swaps, err = swapIn(files)
	return done, err
}

const mainProgram = "holdfast"

func binaryName(program string) string {
	return build.BinaryName(program, runtime.GOOS, runtime.GOARCH)
}

// outdated returns the installed programs that differ from the manifest's, the main one last.
func (in Installation) outdated(manifest build.Manifest) ([]programFile, error) {
	program, err := filepath.EvalSymlinks(in.Program)
	if err != nil {
		return nil, err
	}
	main := programFile{name: binaryName(mainProgram), path: program}
	if manifest.Binaries[main.name] == "" {
		return nil, fmt.Errorf("the relay has no binary for %s/%s. It offers every platform when it runs from the container image, "+
			"or with HOLDFAST_BINARIES set to a release folder", runtime.GOOS, runtime.GOARCH)
	}
	desktop := programFile{name: binaryName("holdfast-desktop"), path: filepath.Join(filepath.Dir(program), "holdfast-desktop.exe")}
	var files []programFile
	for _, file := range []programFile{desktop, main} {
		if file.digest = manifest.Binaries[file.name]; file.digest == "" {
			continue
		}
		switch present, err := build.Digest(file.path); {
		case errors.Is(err, os.ErrNotExist): // the desktop program is optional
		case err != nil:
			return nil, err
		case present != file.digest:
			files = append(files, file)
		}
	}
	return files, nil
}

// try runs a program as this home's device, as far as the relay's answer to its hello.
func (in Installation) try(ctx context.Context, program string) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	var output bytes.Buffer
	var err error
	// A process that another goroutine forked during the download holds the file for a moment.
	for busy := true; busy && ctx.Err() == nil; busy = errors.Is(err, syscall.ETXTBSY) {
		cmd := exec.CommandContext(ctx, program, "device", "--trial")
		cmd.Env = append(os.Environ(), config.HomeVariable+"="+in.Home)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
		quiet.Hide(cmd)
		err = cmd.Run()
	}
	said := strings.TrimSpace(output.String())
	switch {
	case err == nil && strings.Contains(said, TrialPassed):
		return nil
	case ctx.Err() != nil:
		said = ctx.Err().Error()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			said = fmt.Sprintf("it gave no answer in %v", trialTimeout)
		}
	case said == "" && err != nil:
		said = err.Error()
	case said == "":
		said = "it exited without a word"
	}
	return fmt.Errorf("the new version did not connect (%s)", clip.Ellipsis(strings.TrimPrefix(said, "holdfast: "), 500))
}
