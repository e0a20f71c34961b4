package sessions

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/sshtest"
)

// needNamespaces skips a test on a machine, such as a plain container, that allows none.
func needNamespaces(t *testing.T, probe ...string) {
	t.Helper()
	if out, err := exec.Command(need.Program(t, probe[0]), probe[1:]...).CombinedOutput(); err != nil {
		t.Skipf("%s cannot make a namespace here: %v: %s", probe[0], err, out)
	}
}

// managerOf returns a manager with the one profile.
func managerOf(t *testing.T, profile Profile) *Manager {
	t.Helper()
	m, _ := newManager(t, "bash", nil)
	m.config.Profiles["bash"] = profile
	return m
}

func TestSuAndSudo(t *testing.T) {
	t.Parallel()
	needNamespaces(t, "unshare", "--mount", "true")
	need.Program(t, "sudo")
	if *suiteConsole != plainConsole {
		t.Skip("behind a console only a command's text shows that it leads to a shell, and this one hides su in a script")
	}
	// The accounts exist only in a mount namespace. The hash is of the password.
	const password, hash = "open sesame", "$6$holdfast$AquPQpovUh6LLcX/DTIgGSpCmxh5oGw2FWGrQaBV3hRjrotVLmQGUQrABKt3VWBeFs9pno1PtxxSthDQq4B5I0"
	r := open(t, "bash", map[string]string{
		"passwd":  "root:x:0:0::/mnt/root:/bin/bash\nada:x:4321:4321::/mnt/ada:/bin/bash\n",
		"shadow":  "root:*:19000::::::\nada:" + hash + ":19000::::::\n",
		"sudoers": "Defaults use_pty,!lecture,!fqdn,!syslog,timestamp_timeout=0\nada ALL=(ALL) ALL\n",
		"enter": `set -e; mount -t tmpfs none /mnt; mount -t tmpfs none /run; mkdir /mnt/root /mnt/ada; chown 4321 /mnt/ada; chmod 644 passwd
			for file in passwd shadow sudoers; do mount --bind $file /etc/$file; done; exec su - ada`,
	})
	r.enter("unshare --mount sh enter")
	r.check("id -un; pwd", "ada\n/mnt/ada\n", 0)
	r.shows(r.run("sudo -i"), StateSecret, "password for ada")
	r.secret(password)
	r.untilShell()
	root := r.run("id -un; pwd")
	r.is(root, "root\n/mnt/root\n", 0)
	r.isInside(root, "root@")
	back := r.run("exit 3")
	r.has(back, "", 3)
	r.isInside(back, "ada@")
	r.check("id -un", "ada\n", 0)
}

func TestAProfileThatIsAnotherMachine(t *testing.T) {
	t.Parallel()
	far := startSSH(t, sshtest.Options{Shell: "bash"})
	must(t, os.Mkdir(filepath.Join(far.Home, "app"), 0o700))
	m := managerOf(t, Profile{Command: "ssh", Args: []string{"-F", far.Config, "-o", "ServerAliveInterval=15", "far"}})
	v, err := m.Run(t.Context(), "pwd; false", RunOptions{OpenOptions: OpenOptions{Cwd: "app"}}, longWait)
	must(t, err)
	s, err := m.Get(v.SessionID)
	must(t, err)
	r := rig{s, t, far.Home}
	r.is(v, far.Home+"/app\n", 1)
	r.isInside(v, whoami(t))
	sleeping := r.start("sleep 600")
	far.Cut()
	if v := sleeping.Wait(t.Context()); v.State != StateExited || v.Inside != "" || v.Cwd != "" || sleeping.Undelivered() {
		t.Fatalf("got %+v", v)
	}
}

func TestATypedCdOverridesAProfilesFirstFolder(t *testing.T) {
	t.Parallel()
	m := managerOf(t, Profile{Command: "env", Args: []string{"PS1=$ ", need.Program(t, "dash")}})
	for typed, want := range map[string]string{"true": "/usr\n", "cd / && true": "/\n"} {
		s, err := m.Open(t.Context(), "", OpenOptions{Cwd: "/usr"})
		must(t, err)
		r := rig{s, t, ""}
		r.untilShell()
		r.send(typed + "\n")
		r.untilShell()
		r.check("pwd", want, 0)
	}
}

// confined is the manual's recipe for a profile that can write only to one folder.
func confined(folder string) Profile {
	return Profile{Command: "bwrap", Args: []string{
		"--unshare-all", "--die-with-parent", "--cap-drop", "ALL",
		"--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc",
		"--symlink", "usr/bin", "/bin", "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		"--bind", folder, "/work", "--chdir", "/work", "--setenv", "HOME", "/work", "--remount-ro", "/",
		"bash", "--norc",
	}}
}

func TestAProfileConfinedByBwrap(t *testing.T) {
	t.Parallel()
	needNamespaces(t, "bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	folder, holdfastHome := t.TempDir(), t.TempDir()
	s, err := managerOf(t, confined(folder)).Open(t.Context(), "", OpenOptions{})
	must(t, err)
	r := rig{s, t, folder}
	r.check("echo kept >file; pwd", "/work\n", 0)
	if kept, _ := os.ReadFile(filepath.Join(folder, "file")); string(kept) != "kept\n" {
		t.Errorf("the folder has %q", kept)
	}
	r.check("for place in / /usr /etc; do touch $place/file 2>/dev/null && echo $place; done", "", 1)
	r.check(fmt.Sprintf("for place in '%s' '%s' /root /home /run /proc/%d; do test -e $place && echo $place; done", holdfastHome, r.channel.Dir, os.Getpid()), "", 1)
	r.has(r.run(": </dev/tcp/"+strings.Replace(listener.Addr().String(), ":", "/", 1)), "refused", 1)
	r.view(r.Run(t.Context(), "echo started; sleep 600", Wait{Timeout: patience, For: "^started"}))
	r.send("", "ctrl-c")
	r.has(r.until(StateIdle), "started", 130)
	r.isInside(r.run("true"), "@")
}

func TestAReadOnlyFarSide(t *testing.T) {
	t.Parallel()
	needNamespaces(t, "bwrap", "--ro-bind", "/", "/", "true")
	far, r := startSSH(t, sshtest.Options{Shell: "bwrap --ro-bind / / --dev /dev --remount-ro /dev bash"}), open(t, "bash", nil)
	r.enter(far.Command())
	r.has(r.run("touch /tmp/file ~/file /dev/shm/file"), "Read-only", 1)
	long := sample("a b\n", 5000)
	r.check("printf %s '"+long+"' | cksum", cksum(t, long), 0)
}
