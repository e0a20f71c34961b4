package project

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/quiet"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol/clip"
)

// git runs one git program in one folder.
type git struct {
	program, dir string
	env, options []string
}

// findGit looks on PATH, but not in the work tree.
func findGit(top, dir string) (*git, error) {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(folder, "git"))
		if err != nil || !filepath.IsAbs(program) || roots.Holds(top, folder) || roots.Holds(top, program) {
			continue
		}
		env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(strings.ToUpper(variable), "GIT_") })
		// With no protocol allowed, a partial clone cannot fetch, and so runs no ssh.
		env = append(env, "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C")
		return &git{program, dir, env, []string{"--no-pager", "-c", "core.fsmonitor="}}, nil
	}
	return nil, errors.New("git is not on the device's PATH")
}

func (g *git) run(ctx context.Context, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, g.program, slices.Concat([]string{"-C", g.dir}, g.options, arguments)...)
	var stderr bytes.Buffer
	command.Env, command.Stderr, command.WaitDelay = g.env, &stderr, time.Second
	// Windows looks for libraries and programs in the folder that a process starts in.
	command.Dir = filepath.Dir(g.program)
	quiet.Hide(command)
	out, err := command.Output()
	if err != nil {
		reason, _, _ := strings.Cut(stderr.String(), "\n")
		return "", fmt.Errorf("git %s: %s", arguments[0], clip.Head(cmp.Or(reason, cmp.Or(ctx.Err(), err).Error()), 300))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// inert lists the settings that decide what counts as a change, and name no program.
var inert = []string{
	"core.autocrlf", "core.eol", "core.filemode", "core.ignorecase", "core.symlinks", "core.precomposeunicode",
	"core.trustctime", "core.checkstat", "core.longpaths", "core.fscache", "core.excludesfile",
	"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
}

// shadow returns a git that sees the repository's objects, index and work tree
// through a git folder of our own, made in the empty folder at.
//
// Looking at a work tree makes git run what its configuration names: monitors,
// hooks, filters, and whatever a later release adds. Switching those off one by
// one would miss some, so this git reads none of that configuration.
func (g *git) shadow(ctx context.Context, at, top, head string) (*git, error) {
	listed, err := g.run(ctx, "config", "--list", "-z")
	if err != nil {
		return nil, err
	}
	s := &git{program: g.program, dir: g.dir, options: slices.Clone(g.options)}
	config := ""
	for setting := range strings.SplitSeq(listed, "\x00") {
		if key, _, _ := strings.Cut(setting, "\n"); slices.Contains(inert, key) {
			s.options = append(s.options, "-c", strings.Replace(setting, "\n", "=", 1))
		} else if setting == "extensions.objectformat\nsha256" {
			config = "[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=sha256\n"
		}
	}
	if strings.Contains(listed, "core.excludesfile\n~") {
		// The shadow has another home, so ~ must be expanded here.
		excludes, _ := g.run(ctx, "config", "--path", "core.excludesfile")
		s.options = append(s.options, "-c", "core.excludesfile="+excludes)
	}
	folders, err := g.run(ctx, "rev-parse", "--absolute-git-dir", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	own, common, _ := strings.Cut(folders, "\n")
	if !filepath.IsAbs(common) {
		common = filepath.Join(g.dir, common)
	}
	s.env = append(slices.Clone(g.env), "GIT_DIR="+at, "GIT_WORK_TREE="+top,
		"GIT_INDEX_FILE="+filepath.Join(own, "index"), "GIT_OBJECT_DIRECTORY="+filepath.Join(common, "objects"),
		"GIT_CONFIG_NOSYSTEM=1", "HOME="+at, "XDG_CONFIG_HOME="+at)
	files := map[string]string{"HEAD": cmp.Or(head, "ref: refs/heads/unborn") + "\n", "config": config, "refs/heads/.keep": ""}
	return s, populate(at, files, sources(own, common))
}

// sources names the plain data that the shadow needs a copy of.
func sources(own, common string) map[string]string {
	home, _ := os.UserHomeDir()
	copies := map[string]string{
		"info/exclude":         filepath.Join(common, "info", "exclude"),
		"info/attributes":      filepath.Join(common, "info", "attributes"),
		"info/sparse-checkout": filepath.Join(own, "info", "sparse-checkout"),
		"shallow":              filepath.Join(common, "shallow"),
		"git/ignore":           filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore"),
	}
	entries, _ := os.ReadDir(own)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "sharedindex.") {
			copies[entry.Name()] = filepath.Join(own, entry.Name())
		}
	}
	return copies
}

func populate(at string, files, copies map[string]string) error {
	for name, source := range copies {
		if info, err := os.Stat(source); err == nil && info.Mode().IsRegular() && info.Size() <= roots.MaxFileBytes {
			raw, err := os.ReadFile(source)
			if err != nil {
				return err
			}
			files[name] = string(raw)
		}
	}
	for name, content := range files {
		name = filepath.Join(at, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}
