package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol/clip"
)

const maxChanges = 60

// Git is the state of the repository that a folder is in.
type Git struct {
	Branch string `json:"branch,omitempty"`
	// Upstream reads like "origin/main, 1 ahead, 0 behind".
	Upstream string `json:"upstream,omitempty"`
	// Commit is the latest one's hash and subject.
	Commit string `json:"commit,omitempty"`
	// Changes are in the folder, as git's short status with the lines added and
	// removed since the latest commit.
	Changes []string `json:"changes"`
	// Error says why the rest is missing.
	Error string `json:"error,omitempty"`
}

// describeGit returns nil for a folder that is in no repository.
func describeGit(ctx context.Context, dir roots.Path) *Git {
	top := dir.Host()
	for {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			break
		}
		if filepath.Dir(top) == top {
			return nil
		}
		top = filepath.Dir(top)
	}
	state := new(Git)
	if err := state.fill(ctx, dir, top); err != nil {
		state.Error = err.Error()
	}
	return state
}

func (s *Git) fill(ctx context.Context, dir roots.Path, top string) error {
	repository, err := findGit(top, dir.Host())
	if err != nil {
		return err
	}
	// These only read references. Each fails where there is no such reference.
	branch, _ := repository.run(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	head, _ := repository.run(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	upstream, _ := repository.run(ctx, "rev-parse", "@{upstream}", "--abbrev-ref", "@{upstream}")

	scratch, err := os.MkdirTemp("", "holdfast-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	shadow, err := repository.shadow(ctx, scratch, top, head)
	if err != nil {
		return err
	}
	s.Branch = cmp.Or(branch, "(detached)")
	commit, _ := shadow.run(ctx, "log", "-1", "--format=%h %s")
	s.Commit = clip.Head(commit, 200)
	if hash, name, ok := strings.Cut(upstream, "\n"); ok {
		counts, _ := shadow.run(ctx, "rev-list", "--left-right", "--count", "HEAD..."+hash)
		if ahead, behind, ok := strings.Cut(counts, "\t"); ok {
			s.Upstream = fmt.Sprintf("%s, %s ahead, %s behind", name, ahead, behind)
		}
	}
	s.Changes, err = changes(ctx, shadow, dir, top)
	return err
}

func changes(ctx context.Context, shadow *git, dir roots.Path, top string) ([]string, error) {
	status, err := shadow.run(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--", ".")
	if err != nil || status == "" {
		return []string{}, err
	}
	counts := map[string]string{}
	numbers, _ := shadow.run(ctx, "diff-index", "--numstat", "-z", "--ignore-submodules=all", "HEAD", "--", ".")
	for line := range strings.SplitSeq(numbers, "\x00") {
		if fields := strings.SplitN(line, "\t", 3); len(fields) == 3 && fields[0] != "-" {
			counts[fields[2]] = " +" + fields[0] + " -" + fields[1]
		}
	}
	lines := []string{}
	entries := strings.Split(strings.TrimSuffix(status, "\x00"), "\x00")
	for i, entry := range entries {
		if len(lines) == maxChanges {
			return append(lines, fmt.Sprintf("and %d more", len(entries)-i)), nil
		}
		code, name := entry[:min(len(entry), 3)], entry[min(len(entry), 3):]
		rel, inside := roots.Within(dir.Host(), filepath.Join(top, name))
		if _, err := dir.Child(rel); !inside || errors.Is(err, roots.ErrPrivate) {
			continue
		}
		if strings.HasSuffix(name, "/") {
			rel += "/"
		}
		lines = append(lines, code+filetext.Name(rel)+counts[name])
	}
	return lines, nil
}

func (s *Git) lines() (lines []string) {
	for _, fact := range [][2]string{{"branch ", s.Branch}, {"upstream ", s.Upstream}, {"commit ", s.Commit}, {"failed: ", s.Error}} {
		if fact[1] != "" {
			lines = append(lines, fact[0]+fact[1])
		}
	}
	if len(s.Changes) == 0 && s.Error == "" {
		return append(lines, "no changes in this folder")
	}
	return append(lines, s.Changes...)
}
