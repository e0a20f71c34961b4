package sessions

import (
	"runtime"
	"slices"
	"time"
)

// quickStart is too short for start-up files to have launched a helper.
const quickStart = 50 * time.Millisecond

// processes returns the ids of the shell and its descendants, which for WSL are
// those inside Linux. It reports false if they cannot be known just now.
func (s *Session) processes() ([]int, bool) {
	if linux, ok := s.terminal().(interface{ LinuxProcesses() ([]int, bool) }); ok {
		return linux.LinuxProcesses()
	}
	return s.term.Processes(), true
}

// noteOwnProcessesLocked is called at the first prompt. What runs then belongs to
// the shell, not to a command: a launcher, a console host, a prompt theme's
// daemon. A quick start is spared the scan, which would take about as long again.
func (s *Session) noteOwnProcessesLocked() {
	s.ownProcesses = []int{s.term.Pid()}
	if s.wsl || runtime.GOOS == "windows" || time.Since(s.openedAt) > quickStart {
		s.ownProcesses, _ = s.processes() // if none is known, the session never counts as unused
	}
}

// CloseIfIdle starts to close the session if nothing in it would be cut short:
// the shell is at its prompt with nothing typed, and no process that a command
// started is left. It reports whether it did.
func (s *Session) CloseIfIdle() bool {
	s.mu.Lock()
	idle, inputs, own := s.state == StateIdle && !s.halfTypedLocked(), s.inputs, s.ownProcesses
	s.mu.Unlock()
	if !idle {
		return false
	}
	if pids, known := s.processes(); !known || slices.ContainsFunc(pids, func(pid int) bool { return !slices.Contains(own, pid) }) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inputs != inputs || s.state != StateIdle {
		return false
	}
	s.startCloseLocked()
	return true
}
