package sysinfo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	sockets "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
)

// topProcesses is how many are shown for processor use, and as many for memory.
const topProcesses = 8

// Process is one of the busiest or largest.
type Process struct {
	PID  int32  `json:"pid"`
	Name string `json:"name"`
	// CPUPercent is of one thread, so it may pass 100.
	CPUPercent float64 `json:"cpuPercent"`
	Memory     uint64  `json:"memory"`
}

// Port is a socket that listens.
type Port struct {
	Protocol string `json:"protocol"`
	Address  string `json:"address"`
	// Process is a name and id, where this user may know them.
	Process string `json:"process,omitempty"`
}

func readProcesses(ctx context.Context) ([]Process, error) {
	pids, err := process.PidsWithContext(ctx)
	if err != nil {
		return nil, err
	}
	before, began := make([]float64, len(pids)), time.Now()
	for i, pid := range pids {
		before[i] = cpuSeconds(ctx, pid)
	}
	time.Sleep(sampleTime)
	elapsed := time.Since(began).Seconds()
	var all []Process
	for i, pid := range pids {
		if memory, err := (&process.Process{Pid: pid}).MemoryInfoWithContext(ctx); err == nil && memory.RSS > 0 {
			all = append(all, Process{PID: pid, Memory: memory.RSS, CPUPercent: math.Round(100 * max(cpuSeconds(ctx, pid)-before[i], 0) / elapsed)})
		}
	}
	slices.SortFunc(all, func(a, b Process) int {
		return cmp.Or(cmp.Compare(b.CPUPercent, a.CPUPercent), cmp.Compare(b.Memory, a.Memory))
	})
	slices.SortFunc(all[min(topProcesses, len(all)):], func(a, b Process) int { return cmp.Compare(b.Memory, a.Memory) })
	top := all[:min(2*topProcesses, len(all))]
	for i := range top {
		top[i].Name = nameOf(ctx, top[i].PID)
	}
	return top, nil
}

func cpuSeconds(ctx context.Context, pid int32) float64 {
	times, err := (&process.Process{Pid: pid}).TimesWithContext(ctx)
	if err != nil {
		return 0
	}
	return times.User + times.System
}

// nameOf drops any options. A long name is taken from the command line, which some
// programs rewrite to include their arguments.
func nameOf(ctx context.Context, pid int32) string {
	name, _ := (&process.Process{Pid: pid}).NameWithContext(ctx)
	name, _, _ = strings.Cut(name, " -")
	return name
}

func readPorts(ctx context.Context) ([]Port, error) {
	connections, err := sockets.ConnectionsWithContext(ctx, "inet")
	if err != nil {
		return nil, err
	}
	slices.SortFunc(connections, func(a, b sockets.ConnectionStat) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Laddr.Port, b.Laddr.Port), strings.Compare(a.Laddr.IP, b.Laddr.IP))
	})
	ports := []Port{}
	for _, c := range connections {
		port := Port{Protocol: "tcp", Address: net.JoinHostPort(c.Laddr.IP, strconv.Itoa(int(c.Laddr.Port)))}
		const firstEphemeral = 32768 // an unconnected UDP socket above it is a client's
		if c.Type == syscall.SOCK_DGRAM && c.Raddr.Port == 0 && c.Laddr.Port > 0 && c.Laddr.Port < firstEphemeral {
			port.Protocol = "udp"
		} else if c.Status != "LISTEN" {
			continue
		}
		if c.Pid > 0 {
			port.Process = fmt.Sprintf("%s (%d)", nameOf(ctx, c.Pid), c.Pid)
		}
		ports = append(ports, port)
	}
	return slices.Compact(ports), nil
}
