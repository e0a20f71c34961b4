package rig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// Status is what `holdfast status --json` prints.
type Status struct {
	Processes []struct {
		PID     int    `json:"pid"`
		Role    string `json:"role"`
		Version string `json:"version"`
		Link    *struct {
			Connected bool `json:"connected"`
		} `json:"link"`
	} `json:"processes"`
	Sessions []View `json:"sessions"`
	Waiting  []struct {
		Kind string `json:"kind"`
		ID   string `json:"id"`
	} `json:"waiting"`
}

// Status asks the machine's running processes.
func (m *Machine) Status() (status Status) {
	m.t.Helper()
	Must(m.t, json.Unmarshal([]byte(Succeed(m.t, m.Command("status", "--json"))), &status))
	return status
}

// PID returns the id of the process that has a role, or 0.
func (s Status) PID(role string) int {
	for _, process := range s.Processes {
		if process.Role == role {
			return process.PID
		}
	}
	return 0
}

// HolderPID returns the id of the machine's latest holder, or 0. It reads the
// home, and so starts no process.
func (m *Machine) HolderPID() int {
	var latest struct {
		PID           int
		Role, Started string
	}
	files, _ := os.ReadDir(filepath.Join(m.Home, "run")) // no folder, no holder
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		entry := latest
		data, err := os.ReadFile(filepath.Join(m.Home, "run", file.Name()))
		if err == nil && json.Unmarshal(data, &entry) == nil && entry.Role == "holder" && entry.Started > latest.Started {
			latest = entry
		}
	}
	return latest.PID
}

// stopHolder ends the shells that a killed device or a shared server has left.
func (m *Machine) stopHolder() {
	if m.HolderPID() != 0 {
		Output(m.t, m.Command("stop"))
	}
}
