//go:build linux

package qualify

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/checkup"
)

const plantedSecret = "planted-secret-1234"

// wantChecks runs a command with --json. Each of want is a check's name, then
// its status and part of its detail, as in "relay=fail takes no connection".
// No other check may fail.
func wantChecks(t *testing.T, cmd *exec.Cmd, want ...string) {
	t.Helper()
	cmd.Args = append(cmd.Args, "--json")
	stdout, stderr, code := rig.OutputWithin(t, cmd, 3*rig.Patience) // it starts several shells in turn
	var report struct {
		OK     bool
		Checks []checkup.Check
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		t.Fatalf("%v: %s%s", err, stdout, stderr)
	}
	for _, secret := range []string{plantedSecret, "hfd_", fakegithub.ClientSecret} {
		if strings.Contains(stdout+stderr, secret) {
			t.Errorf("the report holds %s: %s", secret, stdout)
		}
	}
	failed := false
	for _, check := range report.Checks {
		expected := slices.IndexFunc(want, func(w string) bool {
			rest, named := strings.CutPrefix(w, check.Name+"="+string(check.Status))
			return named && strings.Contains(check.Detail, strings.TrimSpace(rest))
		})
		if expected >= 0 {
			want = slices.Delete(slices.Clone(want), expected, expected+1)
		}
		if check.Status == checkup.Failed {
			if failed = true; expected < 0 || check.Remedy == "" {
				t.Errorf("unexpected, or without a remedy: %+v", check)
			}
		}
	}
	if len(want) > 0 || report.OK == failed || (code != 0) != failed {
		t.Errorf("exit %d, and missing %q from %s", code, want, stdout)
	}
}

// allTrials expects a profile to pass every trial but those that are left out.
func allTrials(profile string, except ...string) (want []string) {
	for _, trial := range []string{"start", "exit code", "programs", "Unicode", "long line", "margin", "wide table", "resize", "clean-up", "Ctrl-C", "client's start"} {
		if !slices.Contains(except, trial) {
			want = append(want, profile+": "+trial+"=ok")
		}
	}
	return want
}

func TestDoctorPassesSoundShells(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish", "pwsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			need.Program(t, shell)
			machine := rig.NewMachine(t)
			wantChecks(t, machine.Command("doctor", shell, "--timeout=90s"), append(allTrials(shell), "relay=note not paired", "configuration=ok", "process=ok none")...)
			if _, err := os.Stat(machine.Home); err == nil {
				t.Error("doctor made a home")
			}
		})
	}
}

func TestDoctorTriesWSLAndOtherPrograms(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	machine, bin := rig.NewMachine(t), t.TempDir()
	rig.Must(t, os.Symlink(rig.Build(t, "linux", "./deploy/qualify/fakewsl"), filepath.Join(bin, "wsl.exe")))
	rig.Must(t, os.MkdirAll(filepath.Join(bin, "home", "kali"), 0o700))
	machine.Env = append(machine.Env, "PATH="+bin+":"+os.Getenv("PATH"))
	machine.Configure(rig.Args{"profiles": rig.Args{
		"kali":    rig.Args{"wsl": rig.Args{"distribution": "kali-linux"}},
		"alpine":  rig.Args{"wsl": rig.Args{"distribution": "Alpine"}},
		"sh":      rig.Args{"command": "sh"},
		"other":   rig.Args{"command": "sh", "args": []string{"-c", "printf 'ready> '; exec cat"}},
		"quits":   rig.Args{"command": "sh", "args": []string{"-c", "exit 4"}},
		"missing": rig.Args{"command": "no-such-shell"},
	}})
	wantChecks(t, machine.Command("doctor", "--timeout=90s"), append(allTrials("kali"), "alpine: start=fail is root",
		"sh: start=ok runs commands", "other: start=note nothing was typed", "quits: start=fail code 4", "missing: start=fail not found")...)
}

func TestDoctorFindsEachFaultOfAShell(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	// This is outside every session, as a process handed to a service would be.
	survivor := rig.Start(t, exec.Command("sleep", "600"))
	for _, c := range []struct{ trial, bashrc, detail, timeout string }{
		{"start", "exit 3", "exited with code 3", "90s"},
		{"start", "read -p 'Update now? '", "typed", "90s"},
		{"start", "sleep 600", "no prompt", "1s"},
		{"exit code", `sh() { command sh "$@"; unset -f sh; }`, "gave exit code 0", "90s"},
		{"programs", `[ -z "$TMPDIR" ] || ssh() { return 255; }`, "`ssh -V` failed", "90s"},
		{"client's start", `[ -n "$TMPDIR" ] || PATH=/nowhere`, "`whoami` failed", "90s"},
		{"long line", `printf() { builtin printf "$1" "${2/04980499/0499}" "${@:3}"; }`, "2347 characters for 2351", "90s"},
		{"margin", `printf() { builtin printf "$@"; [ ${#2} != 159 ] || echo; }`, "line of 159 characters came back changed", "90s"},
		{"wide table", `printf() { builtin printf "$1" "${2/$'\n'row 11/row 11}" "${@:3}"; }`, "table as wide", "90s"},
		{"Unicode", "LC_ALL=C", "did not come back", "90s"},
		{"resize", "stty() { command stty cols 80; command stty size; }", "new size", "90s"},
		{"clean-up", fmt.Sprintf(`sh() { case $2 in nohup*) echo %d ;; *) command sh "$@" ;; esac; }`, survivor.PID()), "outlived", "90s"},
		{"Ctrl-C", "trap '' INT", "after Ctrl-C, the shell gave no prompt", "15s"},
	} {
		t.Run(c.trial, func(t *testing.T) {
			t.Parallel()
			machine := rig.NewMachine(t)
			rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, ".bashrc"), []byte("echo "+plantedSecret+"\n"+c.bashrc+"\n"), 0o600))
			machine.Env = append(machine.Env, "TMPDIR="+t.TempDir()) // which a client does not pass
			want := []string{"bash: " + c.trial + "=fail " + c.detail}
			if c.trial != "start" {
				want = append(want, allTrials("bash", c.trial)...)
			}
			wantChecks(t, machine.Command("doctor", "bash", "--timeout", c.timeout), want...)
			if c.bashrc == "exit 3" {
				if text, _, code := rig.Output(t, machine.Command("doctor", "bash")); code != 1 || !strings.Contains(text, "| "+plantedSecret) || !strings.Contains(text, "FAIL  bash: start") {
					t.Errorf("the text report exits %d, or does not quote the shell:\n%s", code, text)
				}
			}
		})
	}
}

// The shell is a script that sets a wrong locale, so the fault remains without start-up files.
func TestDoctorSavesTheStreamOfAFaultWithoutSecrets(t *testing.T) {
	t.Parallel()
	machine, folder := rig.NewMachine(t), t.TempDir()
	shell := filepath.Join(t.TempDir(), "bash")
	rig.Must(t, os.WriteFile(shell, []byte("#!/bin/sh\nexport LC_ALL=C\nexec "+need.Program(t, "bash")+` "$@"`), 0o700)) //nolint:gosec // It is a program.
	rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, ".bashrc"), []byte("echo "+plantedSecret+"; PS1='$GH_TOKEN '"), 0o600))
	machine.Env = append(machine.Env, "TMPDIR="+folder, "GH_TOKEN="+plantedSecret, "SSH_AUTH_SOCK=/agent", "GOPROXY=https://me:"+plantedSecret+"@proxy.invalid")
	machine.Configure(rig.Args{"passEnv": []string{"GH_TOKEN"}, "profiles": rig.Args{"bash": rig.Args{"command": shell}}})
	report, _, _ := rig.Output(t, machine.Command("doctor", "--json", "--timeout=90s"))
	saved, _ := filepath.Glob(filepath.Join(folder, "*.cast"))
	if len(saved) != 1 || !strings.Contains(report, saved[0]) || strings.Contains(report, plantedSecret) {
		t.Fatalf("saved %q, and reported: %s", saved, report)
	}
	if !strings.Contains(report, "GOPROXY") || !strings.Contains(report, `\"passEnv\": [\"GH_TOKEN\",\"SSH_AUTH_SOCK\"]`) {
		t.Errorf("what is withheld is not named: %s", report)
	}
	cast, err := os.ReadFile(saved[0])
	rig.Must(t, err)
	head, events, _ := strings.Cut(string(cast), "\n")
	var header struct {
		Version, Width int
		Holdfast       struct{ Want, Nonce string }
	}
	rig.Must(t, json.Unmarshal([]byte(head), &header))
	if header.Version != 2 || header.Width != 160 || header.Holdfast.Want != "é Ж 日本 6\n" || header.Holdfast.Nonce == "" ||
		!strings.Contains(events, header.Holdfast.Nonce) || !strings.Contains(events, "é Ж 日本 12") || strings.Contains(events, plantedSecret) {
		t.Errorf("the recording is:\n%s", cast)
	}
}

func TestDoctorFindsFaultsOfConfiguration(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	wantChecks(t, machine.Command("doctor", "nope"), "nope=fail no profile")
	machine.Configure(rig.Args{
		"defaultProfile": "fish9", "roots": []rig.Args{{"name": "work", "path": filepath.Join(machine.UserHome, "gone")}},
		"integrations": rig.Args{
			"notes": rig.Args{"command": "sh", "env": rig.Args{"KEY": "${secret:absent}"}},
			"typo":  rig.Args{"command": "no-such-server"},
		},
	})
	wantChecks(t, machine.Command("doctor"), "profiles=fail fish9", "root work=fail gone", "integration notes=fail absent", "integration typo=fail not found")
	rig.Must(t, os.WriteFile(filepath.Join(machine.Home, "config.json"), []byte(`{"approval": `+plantedSecret+`}`), 0o600))
	wantChecks(t, machine.Command("doctor"), "configuration=fail refused")
}

func TestDoctorChecksTheRelayBesideARunningDevice(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	client := relay.Client()
	wantOutput(t, client.Run("kept=yes"), "", 0)
	wantChecks(t, machine.Command("doctor", "bash", "--timeout=90s"), "relay=ok", "credential=ok laptop", "versions=ok", "process=ok connected")
	wantOutput(t, client.Run("echo $kept"), "yes", 0)
	if log := device.Output(); strings.Count(log, "connected to") != 1 {
		t.Errorf("the link was disturbed:\n%s", log)
	}

	machine.Configure(rig.Args{"terminals": false})
	device.Signal(syscall.SIGSTOP)
	wantChecks(t, machine.Command("doctor"), "process=fail does not answer")
	device.Signal(syscall.SIGCONT)
	relay.Stop()
	device.Expect("not connected")
	wantChecks(t, machine.Command("doctor"), "relay=fail takes no connection", "process=fail not connected", "profiles=note")
	device.Stop()
	rig.Succeed(t, relay.Command("remove-device", "laptop"))
	relay.Start()
	wantChecks(t, machine.Command("doctor"), "relay=ok", "credential=fail does not know", "process=note no device is running")
	rig.Must(t, os.WriteFile(filepath.Join(machine.Home, "vault", "pairing.json"), []byte("{"), 0o600))
	wantChecks(t, machine.Command("doctor"), "credential=fail damaged")
}

// Wine's console cannot resize, pass Ctrl-C on or tell a full row from a wrapped
// one, and its programs are elevated.
var doctorUnderWine = flag.Bool("doctor-under-wine", false, "run TestDoctorUnderWine, which takes a minute")

func TestDoctorUnderWine(t *testing.T) {
	t.Parallel()
	if !*doctorUnderWine {
		t.Skip("needs -doctor-under-wine")
	}
	machine := rig.NewWineMachine(t)
	machine.Configure(rig.Args{"profiles": rig.Args{
		"pwsh": rig.Args{"command": rig.WinePath(need.Path(t, "HOLDFAST_TEST_WINE_PWSH"))},
		"cmd":  rig.Args{"command": "cmd.exe"},
	}})
	wantChecks(t, machine.Command("doctor", "--timeout=45s"), append(allTrials("pwsh", "wide table", "resize", "Ctrl-C"),
		"pwsh: wide table=fail", "pwsh: resize=fail", "pwsh: Ctrl-C=fail after Ctrl-C", "elevation=fail", "cmd: start=note runs a typed command")...)
}

// fileStates describes everything under a folder, to show that nothing was written.
func fileStates(t *testing.T, folder string) (states []string) {
	t.Helper()
	rig.Must(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			states = append(states, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	}))
	return states
}

func TestRelayCheck(t *testing.T) {
	t.Parallel()
	relay := rig.NewRelay(t)
	check := func(env []string, want ...string) {
		t.Helper()
		cmd, before := relay.Command("check"), fileStates(t, relay.Data)
		cmd.Env = append(cmd.Env, env...)
		wantChecks(t, cmd, append(want, "callback URL=note "+relay.URL+"/callback")...)
		if after := fileStates(t, relay.Data); !slices.Equal(before, after) {
			t.Errorf("the check changed %q into %q", before, after)
		}
	}
	check([]string{"HOLDFAST_OWNER=", "HOLDFAST_GITHUB_CLIENT_ID=", "HOLDFAST_DATA=", "HOLDFAST_HOME=" + filepath.Join(relay.Data, "home")},
		"HOLDFAST_OWNER=fail not set", "HOLDFAST_GITHUB_CLIENT_ID=fail not set", "HOLDFAST_DATA=ok first start", "HOLDFAST_LISTEN=ok free")
	check([]string{"HOLDFAST_GITHUB_CLIENT_SECRET=" + plantedSecret}, "HOLDFAST_GITHUB_CLIENT_ID and _SECRET=fail")

	relay.Env = []string{"HOLDFAST_OWNER=" + fakegithub.Owner.Login}
	relay.Start()
	check(nil, "HOLDFAST_OWNER=ok", "HOLDFAST_DATA=ok running relay", "HOLDFAST_LISTEN=ok running relay", "HOLDFAST_BINARIES=note")
	check([]string{"HOLDFAST_LISTEN=" + rig.FreeAddress(t)}, "HOLDFAST_DATA=fail locked")
	relay.Stop()

	binaries, name := t.TempDir(), build.BinaryName("holdfast", "windows", "amd64")
	rig.Must(t, os.WriteFile(filepath.Join(binaries, name), []byte("whole"), 0o600))
	digest, err := build.Digest(filepath.Join(binaries, name))
	rig.Must(t, err)
	manifest := fmt.Appendf(nil, `{"commit":"not-%s","binaries":{%q:%q}}`, build.Commit(), name, digest)
	rig.Must(t, os.WriteFile(filepath.Join(binaries, build.ManifestFile), manifest, 0o600))
	check([]string{"HOLDFAST_BINARIES=" + binaries}, "HOLDFAST_OWNER=ok pinned", "HOLDFAST_DATA=ok sound", "HOLDFAST_BINARIES=note from commit")

	occupant, err := net.Listen("tcp", relay.Listen)
	rig.Must(t, err)
	defer occupant.Close()
	rig.Must(t, os.WriteFile(filepath.Join(binaries, name), []byte("cut"), 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(relay.Data, "holdfast.db"), []byte("no database"), 0o600))
	check([]string{"HOLDFAST_BINARIES=" + binaries}, "HOLDFAST_DATA=fail damaged", "HOLDFAST_LISTEN=fail in use", "HOLDFAST_BINARIES=fail SHA-256")
}

func TestRelayCheckAndHealthFindTheRelayOfUp(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	machine, address := rig.NewMachine(t), rig.FreeAddress(t)
	// The check of a public address goes to that address, so this one is on loopback.
	for _, c := range []struct{ url, signIn string }{{"", "sign-in=ok local token"}, {"http://" + strings.Replace(address, "127.0.0.1", "localhost", 1), "public address=ok"}} {
		up := startUp(t, machine, "--listen", address, "--url", c.url)
		check := machine.Command("relay", "check")
		check.Env = append(check.Env, "HOLDFAST_LISTEN="+rig.FreeAddress(t)) // which up ignores
		if wantChecks(t, check, c.signIn, "HOLDFAST_DATA=ok running relay", "HOLDFAST_LISTEN=ok answers on "+address); t.Failed() {
			return // health would ask the default port, which is not this test's
		}
		if output, err := machine.Command("relay", "health").CombinedOutput(); err != nil {
			t.Errorf("health: %v: %s", err, output)
		}
		up.Stop()
	}
}
