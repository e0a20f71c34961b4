package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

const sample = `// mine
{
  "defaultProfile": "work", "approval": "read-only", "maxSessions": 4,
  "profiles": {
    "work": {"command": "pwsh", "cwd": "C:\\Zoë\\new", "approval": "ask", "record": true},
    "kali": {"wsl": {"distribution": "kali-linux"}, "passEnv": ["GH_TOKEN"], "env": {"CI": "1"},},
  },
} // no final newline`

func mustParse(t *testing.T, text string) Config {
	t.Helper()
	f, err := parse("config.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f.config
}

func TestSample(t *testing.T) {
	c := mustParse(t, sample)
	profiles, name, err := c.SessionProfiles()
	want := map[string]sessions.Profile{
		"work": {Command: "pwsh", Cwd: `C:\Zoë\new`},
		"kali": {WSL: &sessions.WSL{Distribution: "kali-linux"}, PassEnv: []string{"GH_TOKEN"}, Env: map[string]string{"CI": "1"}},
	}
	if err != nil || name != "work" || !reflect.DeepEqual(profiles, want) {
		t.Errorf("got %+v, %q, %v", profiles, name, err)
	}
	if !c.Terminals || c.MaxSessions != 4 || !c.Profiles["work"].Record || !c.AsksApproval() {
		t.Errorf("got %+v", c)
	}
	for profile, want := range map[string]owner.Mode{"work": owner.Ask, "kali": owner.ReadOnly, "": owner.ReadOnly} {
		if got := c.ApprovalFor(profile); got != want {
			t.Errorf("ApprovalFor(%q) = %s", profile, got)
		}
	}
}

func TestTopLevelPassEnvAddsToEveryProfile(t *testing.T) {
	discovered, _, err := mustParse(t, `{"passEnv": ["SSH_AUTH_SOCK"]}`).SessionProfiles()
	if err != nil || len(discovered) != len(sessions.Discover()) {
		t.Fatalf("got %v, %v", discovered, err)
	}
	for name, p := range discovered {
		if !reflect.DeepEqual(p.PassEnv, []string{"SSH_AUTH_SOCK"}) {
			t.Errorf("%s passes %q", name, p.PassEnv)
		}
	}
	profiles, _, err := mustParse(t, `{"passEnv": ["A", "Path"], "profiles": {"kali": {"wsl": {}, "passEnv": ["B"]}}}`).SessionProfiles()
	if kali := profiles["kali"]; err != nil || kali.Validate() != nil || !reflect.DeepEqual(kali.PassEnv, []string{"A", "B"}) {
		t.Errorf("got %+v, %v", kali, err)
	}
	wantFault(t, `{"passEnv": ["HOLDFAST_HOME"]}`, "may hold credentials")
	wantFault(t, `{"passEnv": ["$A"]}`, "stands alone")
	wantFault(t, `{"passEnv": ["AWS_*"]}`, "whole name")
}

func TestDefaults(t *testing.T) {
	want := Config{Terminals: true, Approval: owner.Off}
	got, err := Load(t.TempDir())
	if err != nil || !reflect.DeepEqual(got, want) || got.AsksApproval() {
		t.Errorf("without a file: %+v, %v", got, err)
	}
	if profiles, _, err := got.SessionProfiles(); err != nil || !reflect.DeepEqual(profiles, sessions.Discover()) {
		t.Errorf("profiles %v, %v", profiles, err)
	}
	want.Roots = []Root{}
	if got := mustParse(t, string(starter)); !reflect.DeepEqual(got, want) {
		t.Errorf("the starter file gives %+v", got)
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	want := mustParse(t, sample)
	for _, enc := range []encoding.Encoding{
		encoding.Nop, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		text, err := enc.NewEncoder().String(strings.ReplaceAll(sample, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %+v", enc, got)
		}
	}
}

func inProfile(members string) string {
	return "{\"profiles\": {\"p\": {\"command\": \"sh\",\n" + members + "\n}}}"
}

func inIntegration(members string) string {
	return "{\"integrations\": {\"i\": {\n" + members + "\n}}}"
}

func wantFault(t *testing.T, text, want string) {
	t.Helper()
	_, err := parse("config.json", []byte(text))
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%s\n got: %v\nwant: %s", text, err, want)
	}
}

func TestFaults(t *testing.T) {
	for _, test := range [][2]string{
		{"{\n\"aproval\": \"ask\"}", `line 2: unknown key "aproval"; did you mean "approval"?`},
		{`{"Approval": "ask"}`, `did you mean "approval"?`},
		{`{"allow_elevated": true}`, `did you mean "allowElevated"?`},
		{`{"mcpServers": {}}`, `did you mean "integrations"?`},
		{`{"colour": 1}`, "use one of: defaultProfile, profiles,"},
		{"{\"approval\": \"ask\",\n\"approval\": \"off\"}", `line 2: "approval" is already set on line 1`},
		{`{"approval": "readonly"}`, `did you mean "read-only"?`},
		{`{"approval": ""}`, "use one of: off, ask, read-only"},
		{`{"approval": null}`, "not null; leave the key out"},
		{`{"approval": true}`, "approval: must be text in quotes, not true or false"},
		{`{"terminals": "false"}`, "remove the quotes"},
		{`{"terminals": False}`, "lower case"},
		{`{"maxSessions": 1.5}`, "must be a whole number, not 1.5"},
		{`{"maxSessions": 0}`, "at least 1"},
		{`{"profiles": {}}`, "is empty"},
		{`{"profiles": {"p": "System.Collections.Hashtable"}}`, "-Depth 10"},
		{`{"profiles": {"p": {}}}`, `profiles.p: it needs "command" or "wsl"`},
		{`{"profiles": {"a\u001b": {"command": "sh"}}}`, `"profiles.a\x1b": a name is`},
		{`{"defaultProfile": "bsh", "profiles": {"bash": {"command": "bash"}}}`, `did you mean "bash"?`},
		{inProfile(`"wsl": {"distro": "x"}`), `line 2: profiles.p.wsl: unknown key "distro"; did you mean "distribution"?`},
		{inProfile(`"allowElevated": true`), "belongs at the top level"},
		{inProfile(`"args": "-l"`), "line 2: profiles.p.args: must be a list"},
		{inProfile(`"passEnv": ["$PATH"]`), "stands alone"},
		{inProfile(`"env": {"A": "${env:B}"}`), "passEnv"},
		{`{"roots": [{"name": "a", "path": "code"}]}`, "roots[0].path: \"code\" is not a full path"},
		{`{"roots": [{"name": "a/b", "path": "~"}]}`, "a name is"},
		{`{"roots": [{"name": "a", "path": "~"}, {"name": "A", "path": "~"}]}`, "another root"},
		{inIntegration(`"command": "x", "url": "https://x.example"`), "not both"},
		{inIntegration(`"url": "x.example"`), "starts with https://"},
		{inIntegration(`"url": "http://x.example", "headers": {"A": "${env:A}"}`), "needs https"},
		{inIntegration(`"command": "x", "env": {"A": "${A}"}`), "a reference is"},
		{inIntegration(`"command": "x", "args": ["${secret:a}"]`), "do not work in arguments"},
		{"{\"terminals\": true\n\"approval\": \"ask\"}", "line 2: invalid character '\"' after object value (expecting ',' or '}'); a comma"},
		{"{\n“approval”: “ask”}", "line 2: JSON needs straight quotes"},
		{"{\n\"a\": \"hunter2\n, \"b\": 1}", "line 2: a string must end"},
		{"{\n\"a\": hunter2}", "line 2: column 6 is not JSON"},
		{"{\n\"roots\": [\n", "line 2: the file ends too early"},
		{"{\n\"a\": \"Zo\xeb\"}", "line 2: the text is not UTF-8"},
		{"[]", "one JSON object"},
		{" \r\n", "is empty"},
	} {
		wantFault(t, test[0], test[1])
	}
}

func TestLoneBackslashes(t *testing.T) {
	for _, member := range []string{
		`"cwd": "C:\work"`, `"cwd": "C:\users"`, `"cwd": "C:\temp\new"`, `"cwd": "C:\\work\"`, `"cwd": "C:\", "record": true`,
		`"cwd": "\\server\builds"`, `"args": ["--dir=D:\repo"]`, `"args": [".\test.ps1"]`,
		`"env": {"P": "a;C:\\Program Files\nodejs"}`,
	} {
		wantFault(t, inProfile(member), "line 2: ")
		wantFault(t, inProfile(member), "write each backslash twice")
	}
	mustParse(t, inProfile(`"cwd": "C:\\temp\\new", "args": ["-c", "echo name:\tb\ncd /tmp\nls"], "env": {"IFS": " \t\n"}`))
}

func TestCredentialsAreRefused(t *testing.T) {
	token := "ghp_" + strings.Repeat("hunter2", 5)
	for _, env := range []string{
		`"GITHUB_TOKEN": "hunter2"`, `"client_secret": "hunter2"`, `"PGPASSWORD": "hunter2"`, `"OPENAI_API_KEY": "hunter2"`,
		`"A": "` + token + `"`, `"DB": "postgres://me:hunter2@db/x"`, `"DB": "Server=db;Password=hunter2"`,
	} {
		wantFault(t, inProfile(`"env": {`+env+`}`), `not kept in this file; set the variable in the device's environment and list its name in "passEnv"`)
		wantFault(t, inIntegration(`"command": "x", "env": {`+env+`}`), "holdfast config set-secret")
	}
	for _, members := range []string{
		`"url": "https://x.example", "headers": {"Authorization": "Basic hunter2"}`,
		`"url": "https://x.example", "headers": {"X-Api-Key": "hunter2"}`,
		`"url": "https://hunter2@x.example"`, `"url": "https://x.example/?api_key=hunter2"`,
		`"command": "x", "env": {"A": "${env:B} ` + token + `"}`,
		`"command": "x", "args": ["--token", "hunter2"]`, `"command": "x", "args": ["--api-key=hunter2"]`,
	} {
		wantFault(t, inIntegration(members), "holdfast config set-secret")
	}
	mustParse(t, inIntegration(`"command": "x", "args": ["--no-token", "--port", "80", "ssh://git@host/r", "-e", "GITHUB_TOKEN", "mcp/github"], "env": {
		"MAX_TOKENS": "4096", "TOKEN_FILE": "/run/t", "USE_TOKEN": "true", "DB": "postgres://me:${secret:db}@db/x",
		"NAME": "task-manager-with-a-very-long-name", "A_TOKEN": "${env:A_TOKEN}"}`))
}

func TestResolve(t *testing.T) {
	t.Setenv("HOLDFAST_TEST_TEAM", "${secret:key}")
	secrets := vault.Open(t.TempDir())
	in := mustParse(t, inIntegration(`"url": "https://x.example",
		"headers": {"Authorization": "Bearer ${secret:key}", "Team": "${env:HOLDFAST_TEST_TEAM}"}`)).Integrations["i"]
	if _, err := in.Resolve(secrets); err == nil || !strings.Contains(err.Error(), "set-secret key") {
		t.Errorf("without the secret: %v", err)
	}
	if err := secrets.SetSecret("key", "$1k"); err != nil {
		t.Fatal(err)
	}
	got, err := in.Resolve(secrets)
	if want := map[string]string{"Authorization": "Bearer $1k", "Team": "${secret:key}"}; !reflect.DeepEqual(got.Headers, want) {
		t.Errorf("got %v, %v", got.Headers, err)
	}
	if in.Headers["Authorization"] != "Bearer ${secret:key}" {
		t.Error("the secret reached the shared configuration")
	}
	if _, err := (Integration{Env: map[string]string{"A": "${env:HOLDFAST_TEST_UNSET}"}}).Resolve(secrets); err == nil {
		t.Error("an unset variable resolved")
	}
}

func TestHome(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA"} {
		t.Setenv(name, dir)
	}
	t.Setenv(HomeVariable, "")
	if home, err := Home(); !strings.HasPrefix(home, dir) || !strings.EqualFold(filepath.Base(home), "holdfast") || !isFolder(home) {
		t.Errorf("got %q, %v", home, err)
	}
	want := filepath.Join(dir, "a b")
	t.Setenv(HomeVariable, `"`+want+`"`)
	if home, err := Home(); home != want {
		t.Fatalf("got %q, %v", home, err)
	}
	if info, _ := os.Stat(want); os.PathSeparator == '/' && info.Mode().Perm() != 0o700 {
		t.Errorf("mode %v", info.Mode())
	}
	if err := os.WriteFile(Path(want), make([]byte, maxFileSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(want); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("a huge file: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(inIntegration(`"url": "https://x.example", "headers": {"A": "${env:A}"}, "args": ["a=b"]`))
	f.Add(`{"roots": [{"name": "a", "path": "~", "write": true}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parse("config.json", []byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "config.json: line ") && !strings.Contains(err.Error(), "is empty") {
			t.Errorf("no line in %q", err)
		}
	})
}

func TestAnIntegrationMayLieBesideHoldfast(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", t.TempDir())
	t.Chdir(t.TempDir())
	settings := Config{Integrations: map[string]Integration{"desktop": {Command: filepath.Base(self)}}}
	if summary, err := settings.summary(t.TempDir()); err != nil || !strings.HasSuffix(summary, " desktop\n") {
		t.Errorf("got %q, %v", summary, err)
	}
}
