//go:build linux || darwin

package proctree

import (
	"bytes"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/proc"
)

// multiplexer returns "tmux server" or "screen server" if the process is one. A
// client has the same name, but has a terminal. guard.sh follows the same rules.
func multiplexer(p proc.Process) string {
	switch name := strings.ToLower(p.Name); {
	case p.HasTerminal:
	case name == "tmux" || name == "tmux: server":
		return "tmux server"
	case name == "screen":
		return "screen server"
	}
	return ""
}

// startedInMultiplexer tells a daemon that was started in one of a server's
// windows, and no longer has the server as an ancestor.
func startedInMultiplexer(pid int) bool {
	// A shell is given values in /dev/null to keep its start-up files out of a server.
	variables := bytes.ReplaceAll(append([]byte{0}, environment(pid)...), []byte("=/dev/null/"), nil)
	return bytes.Contains(variables, []byte("\x00TMUX=/")) || bytes.Contains(variables, []byte("\x00STY="))
}

// withoutMultiplexers takes each tmux or screen server, and all that it started,
// out of a tree's members.
func withoutMultiplexers(members []proc.Process) (rest []proc.Process, servers []Spared) {
	spared := map[int]bool{}
	for _, p := range members {
		if name := multiplexer(p); name != "" {
			spared[p.PID] = true
			servers = append(servers, Spared{PID: p.PID, Name: name})
		}
	}
	if len(servers) == 0 {
		return members, nil
	}
	for _, p := range members {
		spared[p.PID] = spared[p.PID] || startedInMultiplexer(p.PID)
	}
	spreadToChildren(spared, func(yield func(pid, parent int) bool) {
		for _, p := range members {
			if !yield(p.PID, p.Parent) {
				return
			}
		}
	})
	return slices.DeleteFunc(members, func(p proc.Process) bool { return spared[p.PID] }), servers
}
