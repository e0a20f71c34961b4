//go:build unix

package child

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// tree is a process group. Where there is a /proc, it is also every process
// that inherited the mark, since browsers and daemons leave their group.
type tree struct {
	group int
	mark  []byte
	// dismiss ends the guard.
	dismiss func()
}

// guardScript ends a process group once its own stdin has closed, which happens
// however this process dies. The server first gets a moment to leave by itself.
const guardScript = `read _; sleep 1; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"`

// guard does without where no shell can be started: the server still sees its stdin close.
func guard(group int) (dismiss func()) {
	command := exec.Command("/bin/sh", "-c", guardScript, strconv.Itoa(group))
	command.Env, command.Dir, command.SysProcAttr = []string{"PATH=" + os.Getenv("PATH")}, "/", &syscall.SysProcAttr{Setsid: true}
	if _, err := command.StdinPipe(); err != nil || command.Start() != nil {
		return func() {}
	}
	return func() {
		_ = command.Process.Kill()
		_ = command.Wait() // closes the pipe
	}
}

func startTree(command *exec.Cmd) (tree, error) {
	mark := "HOLDFAST_INTEGRATION=" + rand.Text()
	command.Env = append(command.Env, mark)
	// A session of its own also keeps it off the owner's console.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return tree{}, err
	}
	return tree{group: command.Process.Pid, mark: []byte(mark), dismiss: guard(command.Process.Pid)}, nil
}

// interrupt asks the tree to leave, and reports whether anything was there.
func (t tree) interrupt() bool { return t.signal(syscall.SIGTERM) }

func (t tree) kill() {
	t.signal(syscall.SIGKILL)
	t.dismiss()
}

func (t tree) signal(signal syscall.Signal) bool {
	found := syscall.Kill(-t.group, signal) == nil
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(environment, t.mark) {
			found = syscall.Kill(pid, signal) == nil || found
		}
	}
	return found
}
