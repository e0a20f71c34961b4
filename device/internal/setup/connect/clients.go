package connect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
)

// A client is a program whose settings can name a stdio server.
type client struct {
	title string
	// files lists where the settings may be, starting with the best place to create them.
	files func(folders) []string
	// folder, if set, gives a folder whose presence shows that the client has run.
	// Otherwise the folder of any of its files does.
	folder func(folders) string
	// hint helps the user to choose among several.
	hint string
	// put returns text with the server in it.
	put func(text string, s server) (string, error)
}

// folders are the user's own, and the one for applications' settings.
type folders struct{ user, settings string }

func clients() map[string]client {
	return map[string]client{
		"claude": {
			title: "Claude Desktop", files: claudeFiles, put: jsonLayout{section: "mcpServers"}.put,
			hint: " (the MSIX app, from the Store or the current installer, reads the one under Packages)",
		},
		"claude-code": {
			title: "Claude Code", put: jsonLayout{section: "mcpServers", kind: "stdio"}.put,
			files: func(f folders) []string {
				return []string{filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), f.user), ".claude.json")}
			},
			folder: func(f folders) string {
				return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(f.user, ".claude"))
			},
		},
		"cursor": {
			title: "Cursor", put: jsonLayout{section: "mcpServers", kind: "stdio"}.put,
			files: func(f folders) []string { return []string{filepath.Join(f.user, ".cursor", "mcp.json")} },
		},
		"vscode": {title: "VS Code", files: vscodeFiles, put: jsonLayout{section: "servers", kind: "stdio"}.put},
		"codex": {
			title: "Codex", put: putTOML,
			files: func(f folders) []string {
				return []string{filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(f.user, ".codex")), "config.toml")}
			},
		},
		"opencode": {title: "OpenCode", files: opencodeFiles, put: jsonLayout{section: "mcp", kind: "local"}.put},
		"gemini": {
			title: "Gemini CLI", put: jsonLayout{section: "mcpServers"}.put,
			files: func(f folders) []string {
				return []string{filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), f.user), ".gemini", "settings.json")}
			},
		},
		"windsurf": {
			title: "Windsurf", put: jsonLayout{section: "mcpServers"}.put,
			files: func(f folders) []string {
				return []string{filepath.Join(f.user, ".codeium", "windsurf", "mcp_config.json")}
			},
		},
		"zed": {title: "Zed", files: zedFiles, put: jsonLayout{section: "context_servers"}.put},
		"cline": {
			title: "Cline", files: clineFiles, put: jsonLayout{section: "mcpServers"}.put,
			folder: func(f folders) string { return filepath.Dir(filepath.Dir(clineFiles(f)[0])) },
		},
	}
}

// claudeFiles puts the packaged Windows app first. It sees its own copy of a
// file in %APPDATA% if there is one, and the real file otherwise.
func claudeFiles(f folders) []string {
	const name = "claude_desktop_config.json"
	var files []string
	if runtime.GOOS == "windows" {
		packages := filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages")
		entries, _ := os.ReadDir(packages)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "Claude_") {
				files = append(files, filepath.Join(packages, entry.Name(), "LocalCache", "Roaming", "Claude", name))
			}
		}
	}
	return append(files, filepath.Join(f.settings, "Claude", name))
}

// vscodeFiles means Insiders only where that is the sole edition.
func vscodeFiles(f folders) []string {
	dir := filepath.Join(f.settings, "Code", "User")
	if insiders := filepath.Join(f.settings, "Code - Insiders", "User"); !exists(dir) && exists(insiders) {
		dir = insiders
	}
	return []string{filepath.Join(dir, "mcp.json")}
}

// opencodeFiles follows the XDG rule, as OpenCode does on every system.
func opencodeFiles(f folders) []string {
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(f.user, ".config")), "opencode")
	return []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
}

// zedFiles follows Zed, which uses ~/.config on macOS too.
func zedFiles(f folders) []string {
	dir := filepath.Join(f.settings, "zed")
	switch runtime.GOOS {
	case "windows":
		dir = filepath.Join(f.settings, "Zed")
	case "darwin":
		dir = filepath.Join(f.user, ".config", "zed")
	}
	return []string{filepath.Join(dir, "settings.json")}
}

// clineFiles prefers the file that Cline's command line and extensions share.
// Older extensions have their own, which newer ones import once and then ignore.
func clineFiles(f folders) []string {
	const name = "cline_mcp_settings.json"
	if path := os.Getenv("CLINE_MCP_SETTINGS_PATH"); path != "" {
		return []string{path}
	}
	data := cmp.Or(os.Getenv("CLINE_DATA_DIR"), filepath.Join(cmp.Or(os.Getenv("CLINE_DIR"), filepath.Join(f.user, ".cline")), "data"))
	older := filepath.Join(filepath.Dir(vscodeFiles(f)[0]), "globalStorage", "saoudrizwan.claude-dev")
	if !exists(filepath.Join(data, "settings", name)) && exists(older) {
		data = older
	}
	return []string{filepath.Join(data, "settings", name)}
}

func userFolders() (f folders, err error) {
	if f.user, err = os.UserHomeDir(); err == nil {
		f.settings, err = os.UserConfigDir()
	}
	return f, err
}

// hasRun reports whether the client has left its settings, or a folder for them.
func (c client) hasRun(f folders) bool {
	if c.folder != nil {
		return exists(c.folder(f)) || slices.ContainsFunc(c.files(f), exists)
	}
	return slices.ContainsFunc(c.files(f), func(file string) bool { return exists(filepath.Dir(file)) })
}

// locate returns the one settings file that exists or, failing that, the place
// for a new one: in the one folder that the client has made, or would make.
func (c client) locate() (path string, err error) {
	f, err := userFolders()
	if err != nil {
		return "", err
	}
	all := c.files(f)
	found := slices.DeleteFunc(slices.Clone(all), func(file string) bool { return !exists(file) })
	if len(found) == 0 {
		places := slices.CompactFunc(all, func(a, b string) bool { return filepath.Dir(a) == filepath.Dir(b) })
		if found = slices.DeleteFunc(slices.Clone(places), func(file string) bool { return !exists(filepath.Dir(file)) }); len(found) == 0 {
			found = places
		}
	}
	if len(found) == 1 {
		return found[0], nil
	}
	return "", fmt.Errorf("%s could be using any of these; choose one with --file%s:\n  %s", c.title, c.hint, strings.Join(found, "\n  "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// edit returns a settings file with the server in it, in the file's own encoding.
func (c client) edit(raw []byte, s server) ([]byte, error) {
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, err
	}
	edited, err := c.put(string(text), s)
	if err != nil {
		return nil, err
	}
	return textfile.Encode([]byte(edited), raw)
}
