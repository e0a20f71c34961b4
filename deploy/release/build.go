package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/relay"
)

const buildPackage = "github.com/holdfast/holdfast/protocol/build"

// A program is one executable in a release.
type program struct {
	name string
	pkg  string
}

func programs(goos string) []program {
	all := []program{{name: "holdfast", pkg: "."}}
	if goos == "windows" {
		all = append(all, program{name: "holdfast-desktop", pkg: "./device/desktop"})
	}
	return all
}

// release builds in a new folder inside p.out, so that a failure leaves an
// earlier release whole.
func (p plan) release() error {
	out, err := filepath.Abs(p.out)
	if err != nil {
		return err
	}
	earlier, err := earlierRelease(out)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(out, stagePrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := p.fill(stage); err != nil {
		return err
	}
	return publish(stage, out, earlier)
}

// fill writes the whole release into dir.
func (p plan) fill(dir string) error {
	manifest := build.Manifest{Version: p.version, Commit: p.commit, Go: runtime.Version(), Binaries: map[string]string{}}
	for _, t := range p.targets {
		if err := p.buildTarget(dir, t, manifest.Binaries); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, build.ManifestFile), append(text, '\n'), 0o644); err != nil {
		return err
	}
	if p.url != "" {
		if err := relay.WriteLaunchers(dir, p.url, manifest); err != nil {
			return err
		}
	}
	return writeChecksums(dir)
}

// buildTarget writes one platform's binaries and archive, and adds the binaries
// to digests.
func (p plan) buildTarget(dir string, t target, digests map[string]string) error {
	goos, goarch := t.split()
	suffix, format := "", tarGzip
	if goos == "windows" {
		suffix, format = ".exe", zipped
	}
	members := []member{{name: "LICENSE", path: filepath.Join(p.source, "LICENSE"), mode: 0o644}}
	for _, prog := range programs(goos) {
		name := build.BinaryName(prog.name, goos, goarch)
		path := filepath.Join(dir, name)
		fmt.Fprintln(os.Stderr, "Building", name)
		err := p.compile(prog, t, path)
		if err != nil {
			return fmt.Errorf("build %s: %w", name, err)
		}
		if digests[name], err = build.Digest(path); err != nil {
			return err
		}
		members = append(members, member{name: prog.name + suffix, path: path, mode: 0o755})
	}
	if !p.archives {
		return nil
	}
	return format.create(filepath.Join(dir, fmt.Sprintf("holdfast-%s-%s-%s", p.version, goos, goarch)), members)
}

func (p plan) compile(prog program, t target, path string) error {
	goos, goarch := t.split()
	ldflags := fmt.Sprintf("-s -w -X %[1]s.version=%[2]s -X %[1]s.commit=%[3]s", buildPackage, p.version, p.commit)
	// Go's own stamp, its build id and the file that the tag leaves out all differ
	// between a checkout and a source archive. Without them the two give the same bytes.
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-tags=holdfast_release", "-ldflags=-buildid= "+ldflags, "-o", path, prog.pkg)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.source, os.Stderr, os.Stderr
	// An empty value would fall back on "go env -w", so each has one.
	cmd.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off", "GOFLAGS=-mod=readonly", "GOWORK=off")
	return cmd.Run()
}
