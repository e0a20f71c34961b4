package wsl

import (
	"bufio"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/guard"
	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/proctree"
)

// terminal is wsl.exe's terminal, together with its Linux side.
type terminal struct {
	pty.Terminal
	conn *Conn
}

func (t terminal) Close() error { return errors.Join(t.Terminal.Close(), t.conn.Close()) }

// Spared adds what the guard left running inside Linux.
func (t terminal) Spared() []proctree.Spared {
	return slices.Concat(t.Terminal.Spared(), t.conn.spared)
}

// Probe asks the guard, since the modes that matter are those of the terminal
// inside Linux. wsl.exe keeps its own raw throughout.
func (t terminal) Probe() pty.Probe { return t.conn.prober.probe() }

// LinuxProcesses returns the ids of the shell and its descendants inside Linux.
// It reports false if the guard does not tell.
func (t terminal) LinuxProcesses() (pids []int, known bool) {
	for _, word := range t.conn.prober.ask("processes") {
		if pid, err := strconv.Atoi(word); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, len(pids) > 0
}

// answerProbes is the shell script that runs between the survey and the guard. It
// answers each line of input with one line: for "processes", the ids of the
// session's processes, and otherwise the modes of the shell's terminal, which are
// empty if they cannot be read.
const answerProbes = `trap '' HUP INT PIPE TERM
tty=
while read -r question; do
	if [ "$question" = processes ]; then
		grep -lsE "^Max file locks +$1 |PTY_TREE_ID=$1" /proc/[0-9]*/limits /proc/[0-9]*/environ | cut -d/ -f3 | tr '\n' ' '
		echo
		continue
	fi
	[ -n "$tty" ] || read -r tty <"$HOLDFAST_SHARED/tty"
	stty -a -F "$tty" | tr '\n' ' '
	echo
done 2>/dev/null
`

// probeTimeout keeps a stalled virtual machine from stalling the session.
const probeTimeout = time.Second

type prober struct {
	guard   *guard.Guard
	busy    sync.Mutex // held from a question until its answer, however late
	answers *bufio.Reader
}

func (p *prober) probe() pty.Probe {
	words := p.ask("")
	return pty.Probe{EchoOff: either(words, "-echo", "echo"), Canonical: either(words, "icanon", "-icanon")}
}

// ask returns the words of the guard's answer, or none if it is busy or late.
func (p *prober) ask(question string) []string {
	if !p.busy.TryLock() {
		return nil
	}
	answer := make(chan string, 1)
	go func() {
		var line string
		if p.guard.Ask(question) == nil {
			line, _ = p.answers.ReadString('\n')
		}
		p.busy.Unlock()
		answer <- line
	}()
	select {
	case line := <-answer:
		return strings.Fields(line)
	case <-time.After(probeTimeout):
		return nil
	}
}

// finish has the guard end the Linux processes, and returns the servers that it spared.
func (p *prober) finish() (spared []proctree.Spared, err error) {
	err = p.guard.Trigger(sweepTimeout, func() {
		p.busy.Lock()
		defer p.busy.Unlock()
		for lines := bufio.NewScanner(p.answers); lines.Scan(); {
			if words := strings.SplitN(lines.Text(), " ", 3); len(words) == 3 && words[0] == "spared" {
				pid, _ := strconv.Atoi(words[1])
				spared = append(spared, proctree.Spared{PID: pid, Name: words[2]})
			} else if lines.Text() == guard.Reported {
				return
			}
		}
	})
	return spared, err
}

func either(words []string, yes, no string) pty.Answer {
	switch {
	case slices.Contains(words, yes):
		return pty.Yes
	case slices.Contains(words, no):
		return pty.No
	}
	return pty.Unknown
}
