package connect

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) {
	// testscript copies the binary there, where it would pass for a build of "go run".
	_ = os.Unsetenv("GOTMPDIR")
	testscript.Main(m, map[string]func(){"holdfast": func() {
		var cli struct {
			Connect Command `cmd:""`
		}
		ctx := kong.Parse(&cli)
		ctx.FatalIfErrorf(ctx.Run())
	}})
}

func TestCommand(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		settings := map[string]string{"windows": "Roaming", "darwin": "Library/Application Support", "linux": ".config"}[runtime.GOOS]
		for name, dir := range map[string]string{"HOME": "", "USERPROFILE": "", "APPDATA": "Roaming", "LOCALAPPDATA": "Local", "SETTINGS": settings} {
			env.Setenv(name, filepath.Join(env.WorkDir, dir))
		}
		return nil
	}})
}

var testServer = server{name: "holdfast", program: `C:\Zoë\holdfast.exe`, home: "/h"}

// In these files, P stands for the program's path as a quoted string.
var edits = []struct{ client, before, want string }{
	{
		"claude", "",
		"{\n  \"mcpServers\": {\n    \"holdfast\": {\n      \"command\": P,\n      \"args\": [\n        \"mcp\"\n      ],\n" +
			"      \"env\": {\n        \"HOLDFAST_HOME\": \"/h\"\n      }\n    }\n  }\n}\n",
	},
	{
		"zed", "// Zed settings\n",
		"// Zed settings\n{\n  \"context_servers\": {\n    \"holdfast\": {\n      \"command\": P,\n      \"args\": [\n        \"mcp\"\n      ],\n" +
			"      \"env\": {\n        \"HOLDFAST_HOME\": \"/h\"\n      }\n    }\n  }\n}\n",
	},
	{
		"vscode",
		"{\"servers\": {\"z\": {}, /* é */ \"holdfast\": {\"command\": \"/old/holdfast\", \"args\": [\"mcp\"], \"cwd\": \"/\", \"env\": {\"HOLDFAST_HOME\": \"/old\"}},}}\n",
		"{\"servers\": {\"z\": {}, /* é */ \"holdfast\": {\"command\": P, \"args\": [\"mcp\"], \"cwd\": \"/\", \"env\": {\"HOLDFAST_HOME\": \"/h\"}},}}\n",
	},
	{
		"cline",
		`{"mcpServers": {"holdfast": {"transport": {"type": "stdio", "command": "holdfast", "args": ["mcp"], "env": {"HOLDFAST_HOME": "/h"}}}}}` + "\n",
		`{"mcpServers": {"holdfast": {"transport": {"type": "stdio", "command": P, "args": ["mcp"], "env": {"HOLDFAST_HOME": "/h"}}}}}` + "\n",
	},
	{
		"opencode",
		"{\n \"mcp\": {\n  \"z\": {} // mine\n }\n}",
		"{\n \"mcp\": {\n  \"z\": {}, // mine\n  \"holdfast\": {\n   \"type\": \"local\",\n   \"command\": [\n    P,\n    \"mcp\"\n   ],\n" +
			"   \"environment\": {\n    \"HOLDFAST_HOME\": \"/h\"\n   }\n  }\n }\n}",
	},
	{
		"opencode",
		`{"mcp": {"servers": {"holdfast": {"command": ["holdfast", "mcp"], "environment": {"HOLDFAST_HOME": "/h"}}}}}` + "\n",
		`{"mcp": {"servers": {"holdfast": {"command": [P, "mcp"], "environment": {"HOLDFAST_HOME": "/h"}}}}}` + "\n",
	},
	{
		"codex",
		"note = '''\n[mcp_servers.holdfast]\n'''\n[mcp_servers.holdfast2] # mine",
		"note = '''\n[mcp_servers.holdfast]\n'''\n[mcp_servers.holdfast2] # mine\n\n[mcp_servers.holdfast]\ncommand = P\nargs = [\"mcp\"]\n\n" +
			"[mcp_servers.holdfast.env]\nHOLDFAST_HOME = \"/h\"\n",
	},
	{
		"codex",
		"[mcp_servers.'holdfast']\ncommand = 'D:\\holdfast.exe' # old\nargs = [ # mine\n'mcp']\n[mcp_servers.holdfast.env] # mine\nA = 'b'\n",
		"[mcp_servers.'holdfast']\ncommand = P # old\nargs = [ # mine\n'mcp']\n[mcp_servers.holdfast.env] # mine\nHOLDFAST_HOME = \"/h\"\nA = 'b'\n",
	},
	{
		"codex",
		"[mcp_servers]\nholdfast = { command = 'holdfast', args = ['mcp'], env = { A = 'b' } }\n",
		"[mcp_servers]\nholdfast = { command = P, args = ['mcp'], env = { HOLDFAST_HOME = \"/h\", A = 'b' } }\n",
	},
}

func TestEdits(t *testing.T) {
	for _, form := range []struct {
		encoding.Encoding
		newline string
	}{{encoding.Nop, "\n"}, {unicode.UTF8BOM, "\r\n"}, {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\r\n"}} {
		save := func(text string) string {
			raw, _ := form.NewEncoder().String(strings.NewReplacer("\n", form.newline, "P", `"C:\\Zoë\\holdfast.exe"`).Replace(text))
			return raw
		}
		for _, test := range edits {
			if test.before == "" && form.newline != "\n" {
				continue
			}
			for _, before := range []string{test.before, test.want} {
				got, err := clients()[test.client].edit([]byte(save(before)), testServer)
				if string(got) != save(test.want) {
					t.Errorf("%s, %v: %v\n got %q\nwant %q", test.client, form.Encoding, err, got, save(test.want))
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range [][3]string{
		{"cursor", `{"mcpServers": {"holdfast": {"url": "https://r.example/mcp"}}}`, "--name holdfast-local"},
		{"cursor", `{"mcpServers": {"holdfast": {"command": "wsl.exe"}}}`, "for something else"},
		{"cursor", "{\"mcpServers\": {},\n\"mcpServers\": {}}", `line 2: "mcpServers" is already set on line 1`},
		{"cursor", `{"mcpServers": {"holdfast": {"command": "/bin/holdfast-wrapper.sh"}}}`, `lacks the argument "mcp"`},
		{"opencode", `{"mcp": {"holdfast": {"command": ["holdfast", "up"]}}}`, `lacks the argument "mcp"`},
		{"codex", "[mcp_servers.holdfast]\ncommand = 'holdfast'\nargs = []", `lacks the argument "mcp"`},
		{"cline", `{"mcpServers": {"holdfast": {"command": "holdfast", "args": ["mcp"], "disabled": true /* for now */}}}`, "is turned off"},
		{"opencode", `{"mcp": {"holdfast": {"command": ["holdfast", "mcp"], "enabled": false}}}`, "is turned off"},
		{"codex", "[mcp_servers.holdfast]\ncommand = 'holdfast'\nargs = ['mcp']\nenabled = false", "is turned off"},
		{"cursor", `{"mcpServers": []}`, `"mcpServers" must be an object`},
		{"cursor", `{"a": "C:\x"}`, "backslash"},
		{"cursor", "{\"a\": \"\xe9\"}", "not UTF-8"},
		{"codex", "a = 1\n[b", "line 2"},
		{"codex", "[mcp_servers.holdfast]\nurl = 'https://r.example/mcp'", "--name holdfast-local"},
		{"codex", "mcp_servers = { a = { command = 'a' } }", "a table of its own"},
		{"codex", "[[mcp_servers]]\nname = 'a'", "a table of its own"},
	} {
		if _, err := clients()[test[0]].edit([]byte(test[1]), testServer); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s: got %v, want %q", test[1], err, test[2])
		}
	}
}

func FuzzEditIsIdempotent(f *testing.F) {
	for _, test := range edits {
		f.Add(test.before)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, c := range clients() {
			once, err := c.put(text, testServer)
			if err != nil {
				continue
			}
			if twice, err := c.put(once, testServer); twice != once || !strings.Contains(once, "Zoë") {
				t.Errorf("%s: %q, then %q, %v", name, once, twice, err)
			}
		}
	})
}
