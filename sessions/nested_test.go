//go:build unix

package sessions

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/sshtest"
)

var farShell = flag.String("far-shell", "", "the shell inside ssh, for the tests behind a console")

func startSSH(t testing.TB, opts sshtest.Options) *sshtest.Server {
	t.Helper()
	need.Program(t, sshtest.Program)
	need.Program(t, "ssh")
	need.Program(t, strings.Fields(opts.Shell)[0])
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	server, err := sshtest.Start(dir, opts)
	must(t, err)
	t.Cleanup(server.Close)
	// Without these, zsh starts a questionnaire and fish a scan of the manual.
	must(t, os.WriteFile(filepath.Join(server.Home, ".zshrc"), nil, 0o600))
	must(t, os.MkdirAll(filepath.Join(server.Home, ".local/share/fish/generated_completions"), 0o700))
	return server
}

// enter runs a command that leads to a shell, and waits for that shell's prompt.
func (r rig) enter(command string) View {
	r.t.Helper()
	r.run(command)
	return r.untilShell()
}

func (r rig) untilShell() View {
	r.t.Helper()
	r.eventually("a nested shell's prompt", func() bool { return r.waitingShellLocked() != nil && r.state == StateInput })
	return r.until(StateInput)
}

// eventually waits for a condition, which is checked under the session's lock.
func (r rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	r.mu.Lock()
	deadline := time.Now().Add(patience)
	for !holds() && time.Now().Before(deadline) {
		r.sleepLocked(r.t.Context(), r.printed.next(), lookTime)
	}
	ok := holds()
	r.mu.Unlock()
	if !ok {
		r.t.Fatalf("gave up waiting for %s\n%s", what, r.dump())
	}
}

// untilPrinted waits for text among the latest output, whatever the state does meanwhile.
func (r rig) untilPrinted(text string) {
	r.t.Helper()
	r.eventually(text, func() bool { return strings.Contains(r.log.Tail(0, 1<<10), text) })
}

func (r rig) isInside(v View, part string) {
	r.t.Helper()
	if (v.Inside == "") != (part == "") || !strings.Contains(v.Inside, part) {
		r.t.Fatalf("inside is %q, want %q (%+v)\n%s", v.Inside, part, v, r.dump())
	}
}

func whoami(t testing.TB) string {
	t.Helper()
	me, err := user.Current()
	must(t, err)
	return me.Username + "@"
}

// checkNested tries what must hold in any nested shell whose home folder is home.
func (r rig) checkNested(home string, fish bool) {
	r.t.Helper()
	pick := func(posix, inFish string) string { return map[bool]string{false: posix, true: inFish}[fish] }
	first := r.run("echo one")
	r.is(first, "one\n", 0)
	if first.Cwd != home {
		r.t.Fatalf("cwd is %q, want %q", first.Cwd, home)
	}
	r.check("sh -c 'printf out; exit 7'", "out", 7)
	r.check(pick("echo $?", "echo $status"), "7\n", 0)
	r.check(pick("kept='a b'; f() { echo \"$kept\"; }", "set kept 'a b'; function f; echo $kept; end"), "", 0)
	r.check("f # a comment", "a b\n", 0)
	const odd = "tab\there !! ~. é中 \"q\" $x %s\n~.\n\x03\x04\x1b7 end"
	r.check("printf %s '"+odd+"' | cksum", cksum(r.t, odd), 0)
	long := sample("a b;c\n", 3000)
	r.check("printf %s '"+long+"' | cksum", cksum(r.t, long), 0)
	r.check("echo before; exit 3; echo after", "before\n", 3)
	r.send("false\n")
	r.is(r.until(StateIdle), "", 1)
	r.send("half a line")
	if v := r.run("echo )"); v.State != StateIdle || v.ExitCode == nil || *v.ExitCode == 0 {
		r.t.Fatalf("a syntax error gave %+v\n%s", v, r.dump())
	}

	folder := filepath.Join(home, "it's 100% é: a folder with a long name")
	must(r.t, os.Mkdir(folder, 0o700))
	moved := r.view(await(r.t.Context())(r.StartRunIn(filepath.Base(folder), "f", longWait)))
	if r.is(moved, "a b\n", 0); moved.Cwd != folder {
		r.t.Fatalf("cwd is %q, want %q", moved.Cwd, folder)
	}
	if v, err := await(r.t.Context())(r.StartRunIn("missing", "echo ran", longWait)); first.Inside == "" {
		refused(r.t, err, ErrNoFolder, "missing")
	} else if must(r.t, err); *v.ExitCode == 0 || !strings.Contains(v.Output, "missing") || strings.Contains(v.Output, "ran\n") {
		r.t.Fatalf("a missing folder gave %+v", v)
	}
	r.is(r.view(await(r.t.Context())(r.StartRunIn(map[bool]string{true: home, false: "~"}[first.Inside == ""], "pwd", longWait))), home+"\n", 0)

	r.view(r.Run(r.t.Context(), "sh -c 'echo started; exec sleep 600'", Wait{Timeout: patience, For: "^started"}))
	r.send("", "ctrl-c")
	r.has(r.until(StateIdle), "started", 130)
	r.shows(r.run(`sh -c 'printf "Name: "; read name; echo "hi $name"'`), StateInput, "Name:")
	r.send("Ada\n")
	r.has(r.until(StateIdle), "hi Ada\n", 0)
	r.send("sh -c 'echo typed; exit 5'\n")
	r.is(r.until(StateIdle), "typed\n", 5)
	r.check("f", "a b\n", 0)
}

// cksum asks the program of that name.
func cksum(t testing.TB, text string) string {
	t.Helper()
	cmd := exec.Command("cksum")
	cmd.Stdin = strings.NewReader(text)
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func TestRunInsideSSH(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish", "dash", "busybox sh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			far, r := startSSH(t, sshtest.Options{Shell: shell}), open(t, "bash", nil)
			// As on servers that save each line at once.
			must(t, os.WriteFile(filepath.Join(far.Home, ".bashrc"), []byte("PROMPT_COMMAND='history -a; echo from the prompt'"), 0o600))
			if v := r.enter(far.Command()); v.Inside == "" || v.Cwd != "" || !strings.Contains(v.Hint, "a run in this session goes to it") {
				t.Fatalf("the login gave %+v", v)
			}
			r.checkNested(far.Home, shell == "fish")
			r.isInside(r.run("true"), whoami(t))
			left := r.run("exit 4")
			r.has(left, "", 4)
			if r.isInside(left, ""); left.Cwd != r.home || !strings.Contains(left.Hint, "has ended") {
				t.Fatalf("exit gave %+v", left)
			}
			r.check("echo ${SSH_TTY-local}", "local\n", 0)
			if shell != "busybox sh" { // which saves each line before it runs, to a file that it chose at its start
				checkNoTrace(t, far.Home)
			}
		})
	}
}

func checkNoTrace(t *testing.T, home string) {
	t.Helper()
	must(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(string(content), "__hf") || strings.Contains(string(content), "stty") {
			t.Errorf("%s holds %.200q", path, content)
		}
		return err
	}))
}

func TestRunInsideSSHBehindConsole(t *testing.T) {
	eachConsole(t, "bash", OpenOptions{}, func(t *testing.T, r rig, console string) {
		shell := map[string]string{paintedConsole: "bash", passThroughConsole: "dash"}[console]
		if *farShell != "" {
			shell = *farShell
		}
		far := startSSH(t, sshtest.Options{Shell: shell})
		r.enter(far.Command())
		r.checkNested(far.Home, shell == "fish")
		r.view(r.Resize(t.Context(), 100, 30)) // which paints the outer shell's marks again
		r.isInside(r.run("true"), whoami(t))
		r.isInside(r.run("exit"), "")
		r.check("echo ${SSH_TTY-local}", "local\n", 0)
	})
}

// checkLongCommand logs in and writes a file with a command of nearly the greatest size.
func (r rig) checkLongCommand(far *sshtest.Server, begin, end string) {
	r.t.Helper()
	r.enter(far.Command())
	text := sample("some words, é and a line\n", MaxCommand)[:MaxCommand-100]
	text = text[:strings.LastIndexByte(text, '\n')+1]
	r.check(begin+text+end, "", 0)
	got, err := os.ReadFile(filepath.Join(far.Home, "big"))
	if must(r.t, err); sha256.Sum256(got) != sha256.Sum256([]byte(text)) {
		r.t.Fatalf("the file has %d bytes, and differs from the %d sent", len(got), len(text))
	}
	// sshd pads what it takes for a password, and ssh hangs up on a large piece of padding.
	if sent := far.Sent(); sent > MaxCommand/8 {
		r.t.Fatalf("the server answered the command with %d bytes", sent)
	}
}

func TestLongCommandInFishInsideSSH(t *testing.T) {
	t.Parallel()
	open(t, "bash", nil).checkLongCommand(startSSH(t, sshtest.Options{Shell: "fish"}), "printf %s '", "' >big")
}

func TestLongCommandInsideSSH(t *testing.T) {
	t.Parallel()
	r := open(t, "bash", nil)
	r.checkLongCommand(startSSH(t, sshtest.Options{Shell: "dash"}), "cat >big <<'END'\n", "END")

	// Ctrl-C while one is on its way leaves a shell that works, and echoes.
	// The command is short work, since all of it may arrive before Ctrl-C does.
	r.start(strings.Repeat("# some words\n", MaxCommand/13))
	r.eventually("the command to be on its way", func() bool { return r.nest.top().rest == "" })
	for range 10 { // a shell loses one that comes as it starts a program
		v := r.view(r.Input(t.Context(), Input{Keys: []string{"ctrl-c"}}, Wait{Timeout: patience / 10, UntilAsked: true}))
		if v.State == StateIdle {
			break
		}
	}
	r.until(StateIdle)
	r.check("stty -a | grep -cE '(^| )icanon .* echo '", "1\n", 0)
}

// A head that is slow to read three lines stands in for a slow link. fish draws its
// first prompt twice, which leaves a last line that looks like a question.
func TestALongCommandOnItsWayAsksNothing(t *testing.T) {
	t.Parallel()
	slow := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n[ $2 != 3 ] || sleep %g\nexec %s \"$@\"\n", (takeTime + 2*lookTime).Seconds(), need.Program(t, "head"))
	must(t, os.WriteFile(filepath.Join(slow, "head"), []byte(script), 0o700))
	far, r := startSSH(t, sshtest.Options{Shell: "env PATH=" + slow + ":/usr/bin:/bin " + need.Program(t, "fish")}), open(t, "bash", nil)
	r.enter(far.Command())
	r.check("echo arrived # "+strings.Repeat("x", 1000), "arrived\n", 0)
}

func TestANestedZshKeepsAPipelinesCodes(t *testing.T) {
	t.Parallel()
	r := open(t, "bash", map[string]string{".zshrc": ""})
	r.enter(need.Program(t, "zsh"))
	r.check("set -o pipefail; (exit 2) | true; echo $pipestatus", "2 0\n", 0)
	r.check("set -e; (exit 5); echo on", "", 5)
	r.isInside(r.run("false"), whoami(t))
}

func TestFishProfile(t *testing.T) {
	t.Parallel()
	r := open(t, "fish", map[string]string{
		".config/fish/config.fish": "function fish_prompt; echo 'mine> '; end\nset -g from_rc yes\n",
	})
	r.checkNested(r.home, true)
	own := r.run("echo $from_rc")
	r.is(own, "yes\n", 0)
	r.isInside(own, "")
	r.enter("dash")
	r.isInside(r.run("true"), whoami(t))
	r.isInside(r.run("exit"), "")
	if v := r.run("exit 6"); v.State != StateExited || *v.ExitCode != 6 {
		t.Fatalf("exit gave %+v", v)
	}
}

func TestFishProfileBehindConsole(t *testing.T) {
	eachConsole(t, "fish", OpenOptions{}, func(_ *testing.T, r rig, _ string) { r.checkNested(r.home, true) })
}

func TestTwoLevelsDeep(t *testing.T) {
	t.Parallel()
	first, second, r := startSSH(t, sshtest.Options{Shell: "bash"}), startSSH(t, sshtest.Options{Shell: "dash"}), open(t, "zsh", map[string]string{".zshrc": ""})
	r.enter(first.Command())
	r.enter(second.Command())
	r.check("pwd", second.Home+"\n", 0)
	r.has(r.run("exit 2"), "", 2)
	r.check("pwd", first.Home+"\n", 0)
	r.enter(second.Command())
	r.check("pwd", second.Home+"\n", 0)
	first.Cut()
	r.eventually("both to end", func() bool { return r.state == StateIdle && len(r.nest.levels) == 0 })
	if v := r.until(StateIdle); !strings.Contains(v.Hint, "has ended") {
		t.Fatalf("a read did not tell of the end: %+v", v)
	}
	r.check("pwd", r.home+"\n", 0)

	// The shell in the middle has no hook to say that the inner one has ended.
	r.enter(first.Command())
	r.send(second.Command() + "\n")
	r.untilShell()
	r.check("pwd", second.Home+"\n", 0)
	second.Cut()
	r.eventually("the middle prompt", func() bool { return len(r.nest.levels) == 0 })
	_, err := r.Run(t.Context(), "pwd", longWait)
	refused(t, err, ErrSessionExited, "The next run happens inside "+whoami(t))
	r.check("pwd", first.Home+"\n", 0)
}

func TestRunInsideSSHFromPowerShell(t *testing.T) {
	t.Parallel()
	far, r := startSSH(t, sshtest.Options{Shell: "bash"}), open(t, "pwsh", nil)
	r.enter(far.Command())
	r.check("echo ${BASH_VERSION:+bash}; (exit 9)", "bash\n", 9)
	r.has(r.run("exit 4"), "", 4)
	r.check("$PSEdition", "Core\n", 0)
}

func TestAShellThatAnAliasOrAnRcFileStarts(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "bash", map[string]string{".bashrc": "alias other=dash; dash"})
	v, err := m.Run(t.Context(), "echo $0", RunOptions{}, longWait)
	must(t, err)
	s, err := m.Get(v.SessionID)
	must(t, err)
	r := rig{s, t, home}
	r.is(v, "dash\n", 0)
	r.isInside(v, whoami(t))
	r.isInside(r.run("exit"), "")
	r.check("echo ${BASH_VERSION:+bash}", "bash\n", 0)
	if !r.channel.Painted { // where processes cannot be seen, an alias is no evidence
		r.enter("other")
		r.check("echo $0", "dash\n", 0)
	}
}
