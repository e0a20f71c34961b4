package sessions

import (
	"slices"
	"strings"
	"testing"
)

func TestEnvironIsAnAllowlist(t *testing.T) {
	kept := map[string]string{"TZ": "UTC", "LC_TIME": "C", "HTTP_PROXY": "http://proxy.invalid:3128"}
	dropped := []string{"HOLDFAST_TOKEN", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "SSH_AUTH_SOCK", "LC_TOKEN", "HTTPS_PROXY", "BASH_ENV"}
	for name, value := range kept {
		t.Setenv(name, value)
	}
	for _, name := range dropped {
		t.Setenv(name, "http://me:hunter2@proxy.invalid")
	}
	env := Environ()
	for name, value := range kept {
		if got := lookupVariable(env, name); got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
	if strings.Contains(strings.Join(env, "\n"), "hunter2") {
		t.Errorf("a credential got through: %q", env)
	}
}

func TestTargetsArePassedOnButNotTheirPasswords(t *testing.T) {
	root := t.TempDir()
	for _, entry := range []string{
		"KUBECONFIG=/a/config:/b/me@prod", `KUBECONFIG=C:\Users\me@corp\config`, "AWS_PROFILE=staging", "AWS_ENDPOINT_URL_S3=http://localhost:9000",
		"DOCKER_HOST=ssh://deploy@web1:22", "GOPROXY=https://a.invalid:8443/@v,direct", "npm_config_registry=https://r.invalid/@scope",
		"CLOUDSDK_CORE_ACCOUNT=me@example.com", "DATABASE_URL=postgres://me@db:5432/shop", "GOFLAGS=-mod=mod", "GRAALVM_HOME=" + root, "VCPKG_ROOT=" + root,
	} {
		if name, value, _ := strings.Cut(entry, "="); !isAllowed(name, value) {
			t.Errorf("%s is withheld", entry)
		}
	}
	for _, entry := range []string{
		"GOPROXY=direct,https://me:pw@a.invalid", "PIP_INDEX_URL=https://token@a.invalid", "DATABASE_URL=postgres://me:p/w@db/shop",
		"REDIS_URL=redis://:1234@cache", "DATABASE_URL=me:pw@tcp(db)/shop", "DATABASE_URL=Server=db;Pwd=x", "PGDATABASE=host=db password = x",
		"UV_INDEX_URL=https://a.invalid/?api_key=x", "https_proxy=me:pw@proxy:3128", `HTTP_PROXY=CORP\me:pw@proxy`, "ALL_PROXY=socks5://me:pw@proxy",
		"AWS_SESSION_TOKEN=x", "PGPASSWORD=x", "VAULT_TOKEN=x", "HELM_KUBETOKEN=x", "GPG_AGENT_INFO=" + root, "MYSQL_ROOT=hunter2", "HOLDFAST_HOME=" + root,
	} {
		if name, value, _ := strings.Cut(entry, "="); isAllowed(name, value) {
			t.Errorf("%s is passed on", entry)
		}
	}
}

func TestWithheldNamesWhatPassEnvCouldPass(t *testing.T) {
	for _, name := range []string{"A_TOKEN", "B_TOKEN", "HOLDFAST_TOKEN", "GIT_PAGER", "AWS_PROFILE"} {
		t.Setenv(name, "x")
	}
	t.Setenv("GOPROXY", "https://me:pw@proxy.invalid")
	withheld := Profile{PassEnv: []string{"B_TOKEN"}}.Withheld()
	for name, want := range map[string]bool{"A_TOKEN": true, "GOPROXY": true, "B_TOKEN": false, "HOLDFAST_TOKEN": false, "GIT_PAGER": false, "AWS_PROFILE": false} {
		if slices.Contains(withheld, name) != want {
			t.Errorf("%s should be named: %t", name, want)
		}
	}
}

func TestFillInFromTheUsersEnvironment(t *testing.T) {
	own := []string{`PATH=C:\venv;C:\Windows\;C:\WindowsApps`, "PATHEXT=.CPL", "AWS_PROFILE=chosen", `JAVA_HOME=C:\jdk17`, "ONLY=mine"}
	then := []string{`Path=C:\Windows;C:\WindowsApps`, "AWS_PROFILE=usual", `JAVA_HOME=C:\jdk17`}
	now := []string{
		`=C:=C:\`, `Path=c:\windows;C:\Python\Scripts;C:\Python;C:\WindowsApps;C:\Links`, "PATHEXT=.COM;.EXE",
		"AWS_PROFILE=usual", `JAVA_HOME=C:\jdk21`, `ProgramData=C:\ProgramData`,
	}
	want := []string{
		`PATH=C:\venv;C:\Windows\;C:\Python\Scripts;C:\Python;C:\WindowsApps;C:\Links`, "PATHEXT=.CPL;.COM;.EXE",
		"AWS_PROFILE=chosen", `JAVA_HOME=C:\jdk21`, "ONLY=mine", `ProgramData=C:\ProgramData`,
	}
	if got := fillIn(own, then, now); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestBadProfilesNameTheirFault(t *testing.T) {
	for want, p := range map[string]Profile{
		`"command" or "wsl"`: {},
		"NUL":                {Command: "sh", Env: map[string]string{"A": "\x00"}},
		"holdfast_token":     {Command: "sh", PassEnv: []string{"holdfast_token"}},
		`"A=1"`:              {Command: "sh", PassEnv: []string{"A=1"}},
		`"A:B"`:              {WSL: &WSL{}, Env: map[string]string{"A:B": ""}},
		"PATH":               {WSL: &WSL{}, Env: map[string]string{"PATH": "/bin"}},
		`"a -u root"`:        {WSL: &WSL{Distribution: "a -u root"}},
		`"--system"`:         {WSL: &WSL{User: "--system"}},
	} {
		if err := p.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %s", err, want)
		}
	}
}
