package workspace_test

import (
	"slices"
	"testing"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/project"
	"github.com/holdfast/holdfast/protocol"
)

func TestProjectStatus(t *testing.T) {
	f := newFixture(t, tree{
		"AGENTS.md": "", "p/.gitignore": "node_modules\nCLAUDE.local.md", "p/CLAUDE.local.md": "", "p/node_modules/x/AGENTS.md": "",
		"p/.claude/skills/ship/SKILL.md": "", "p/src/main.go": "", "p/src/util/u.go": "", "p/go.mod": "", "p/pnpm-lock.yaml": "",
		"p/package.json": "\xef\xbb\xbf{\"scripts\": {\"test\": \"vitest\"}}\r\n",
		"p/Makefile":     "CC := cc\r\nX:=1\r\n.PHONY: all\r\nall: a\r\n\techo a: b\r\n%.o: %.c\r\ncheck:\r\n",
	})
	status := call[project.Status](f, protocol.ProjectStatus, object{"path": "/w/p"})
	for _, c := range [][2][]string{
		{status.Outline, {".claude/: skills/", "src/: util/, main.go", ".gitignore", "Makefile", "go.mod", "package.json", "pnpm-lock.yaml"}},
		{status.Commands, {"make all", "make check", "go build ./...", "go test ./...", "pnpm run test  # vitest"}},
		{status.Instructions, {"/w/p/CLAUDE.local.md", "/w/AGENTS.md", "/w/p/.claude/skills/ship/SKILL.md"}},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	f.refuses(protocol.ProjectStatus, object{"path": "AGENTS.md"}, protocol.NotFound, "not a folder")
}
