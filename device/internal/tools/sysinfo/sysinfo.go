// Package sysinfo implements system_status. It reports no command lines or
// environments, where secrets are often found.
package sysinfo

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
)

// timeout keeps one hung drive or driver from holding up the other sections.
const timeout = 10 * time.Second

// Status is system_status's result. Sizes are in bytes.
type Status struct {
	OS        string    `json:"os"`
	CPU       *CPU      `json:"cpu,omitempty"`
	Memory    *Memory   `json:"memory,omitempty"`
	Disks     []Disk    `json:"disks,omitzero"`
	GPUs      []string  `json:"gpus,omitzero"`
	Processes []Process `json:"processes,omitzero"`
	Ports     []Port    `json:"ports,omitzero"`
	// Services are those that are running.
	Services []string `json:"services,omitzero"`
	// Unavailable says why a section is missing.
	Unavailable []string `json:"unavailable,omitempty"`
}

type request struct {
	Sections []string `json:"sections"`
}

// section gathers one part, and returns the way to put it in a Status.
type section struct {
	name   string
	gather func(context.Context) (func(*Status), error)
}

func newSection[T any](name string, gather func(context.Context) (T, error), put func(*Status, T)) section {
	return section{name, func(ctx context.Context) (func(*Status), error) {
		value, err := gather(ctx)
		return func(s *Status) { put(s, value) }, err
	}}
}

func sections() []section {
	return []section{
		newSection("cpu", readCPU, func(s *Status, v *CPU) { s.CPU = v }),
		newSection("memory", readMemory, func(s *Status, v *Memory) { s.Memory = v }),
		newSection("disks", readDisks, func(s *Status, v []Disk) { s.Disks = v }),
		newSection("gpus", readGPUs, func(s *Status, v []string) { s.GPUs = append([]string{}, v...) }),
		newSection("processes", readProcesses, func(s *Status, v []Process) { s.Processes = v }),
		newSection("ports", readPorts, func(s *Status, v []Port) { s.Ports = v }),
		newSection("services", readServices, func(s *Status, v []string) { s.Services = append([]string{}, v...) }),
	}
}

// Handlers returns the handler by entry name. enabled is asked on every call.
func Handlers(enabled func() bool) map[string]action.Handler {
	return map[string]action.Handler{protocol.SystemStatus: action.Typed(func(_ action.Call, r request) (action.Plan, error) {
		if !enabled() {
			return action.Plan{}, protocol.Errorf(protocol.Forbidden, "system_status is off. The user can turn it on with \"systemStatus\": true in Holdfast's config.json.")
		}
		chosen := sections()
		for _, name := range r.Sections {
			if !slices.ContainsFunc(chosen, func(s section) bool { return s.name == name }) {
				return action.Plan{}, protocol.Errorf(protocol.InvalidArgument, "there is no section %.40q. Leave sections out to see them all.", name)
			}
		}
		if len(r.Sections) > 0 {
			chosen = slices.DeleteFunc(chosen, func(s section) bool { return !slices.Contains(r.Sections, s.name) })
		}
		return action.Query("show the system's status", func(ctx context.Context) (*protocol.Result, error) {
			status := gather(ctx, chosen)
			return protocol.NewResult(status, status.String())
		}), nil
	})}
}

func gather(ctx context.Context, chosen []section) *Status {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type answer struct {
		name string
		put  func(*Status)
		err  error
	}
	answers := make(chan answer, len(chosen))
	missing := map[string]string{}
	for _, s := range chosen {
		missing[s.name] = "no answer in time"
		go func() {
			put, err := s.gather(ctx)
			answers <- answer{s.name, put, err}
		}()
	}
	status := &Status{OS: runtime.GOOS + "/" + runtime.GOARCH}
	for range chosen {
		select {
		case a := <-answers:
			if a.err != nil {
				missing[a.name] = a.err.Error()
				continue
			}
			a.put(status)
			delete(missing, a.name)
		case <-ctx.Done():
		}
	}
	for name, reason := range missing {
		status.Unavailable = append(status.Unavailable, name+": "+reason)
	}
	slices.Sort(status.Unavailable)
	return status
}

func (s *Status) String() string {
	var out strings.Builder
	fmt.Fprintln(&out, "OS:", s.OS)
	if s.CPU != nil {
		fmt.Fprintf(&out, "CPU: %s, %d threads, %.0f%% busy\n", s.CPU.Model, s.CPU.Threads, s.CPU.Percent)
	}
	if m := s.Memory; m != nil {
		fmt.Fprintf(&out, "Memory: %s of %s available\n", size(m.Available), size(m.Total))
	}
	for _, d := range s.Disks {
		fmt.Fprintf(&out, "Disk %s (%s): %s of %s free\n", d.Path, d.Type, size(d.Free), size(d.Total))
	}
	for _, p := range s.Processes {
		fmt.Fprintf(&out, "Process %d %s: %.0f%% of a thread, %s\n", p.PID, p.Name, p.CPUPercent, size(p.Memory))
	}
	for _, p := range s.Ports {
		fmt.Fprintln(&out, strings.TrimSpace("Listening on "+p.Protocol+" "+p.Address+" "+p.Process))
	}
	list := func(title string, items []string, separator string) {
		if len(items) > 0 {
			fmt.Fprintln(&out, title, strings.Join(items, separator))
		} else if items != nil {
			fmt.Fprintln(&out, title, "none found")
		}
	}
	list("GPUs:", s.GPUs, "; ")
	list("Running services:", s.Services, ", ")
	list("Unavailable:", s.Unavailable, "; ")
	return out.String()
}

func size(bytes uint64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
