package sysinfo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/holdfast/holdfast/device/internal/quiet"
)

// sampleTime is how long processor use is measured for.
const sampleTime = 300 * time.Millisecond

// CPU describes the processors together.
type CPU struct {
	Model   string  `json:"model,omitempty"`
	Threads int     `json:"threads"`
	Percent float64 `json:"percent"`
}

// Memory describes physical memory.
type Memory struct {
	Total     uint64 `json:"total"`
	Available uint64 `json:"available"`
}

// Disk describes a mounted file system.
type Disk struct {
	Path  string `json:"path"`
	Type  string `json:"type"`
	Total uint64 `json:"total"`
	Free  uint64 `json:"free"`
}

func readCPU(ctx context.Context) (*CPU, error) {
	busy, err := cpu.PercentWithContext(ctx, sampleTime, false)
	if err != nil || len(busy) == 0 {
		return nil, err
	}
	result := &CPU{Threads: runtime.NumCPU(), Percent: math.Round(busy[0])}
	if models, err := cpu.InfoWithContext(ctx); err == nil && len(models) > 0 {
		result.Model = strings.TrimSpace(models[0].ModelName)
	}
	return result, nil
}

func readMemory(ctx context.Context) (*Memory, error) {
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return nil, err
	}
	return &Memory{memory.Total, memory.Available}, nil
}

func readDisks(ctx context.Context) ([]Disk, error) {
	// With an empty card reader there is both an error and a usable list.
	partitions, err := disk.PartitionsWithContext(ctx, false)
	if err != nil && len(partitions) == 0 {
		return nil, err
	}
	disks := []Disk{}
	var seen []string
	for _, partition := range partitions {
		if partition.Fstype == "squashfs" || slices.Contains(seen, partition.Device) {
			continue // a snap package, or a bind mount
		}
		if usage, err := disk.UsageWithContext(ctx, partition.Mountpoint); err == nil && usage.Total > 0 {
			disks = append(disks, Disk{partition.Mountpoint, partition.Fstype, usage.Total, usage.Free})
			seen = append(seen, partition.Device)
		}
	}
	return disks, nil
}

// readGPUs names the adapters, with their load where NVIDIA's tool reports it.
func readGPUs(ctx context.Context) ([]string, error) {
	gpus, err := adapters(ctx)
	table, _ := output(ctx, "nvidia-smi", "--query-gpu=name,utilization.gpu,memory.used,memory.total", "--format=csv,noheader")
	if measured := parseNVIDIA(table); len(measured) > 0 {
		others := slices.DeleteFunc(gpus, func(name string) bool { return strings.Contains(strings.ToLower(name), "nvidia") })
		return append(measured, others...), nil
	}
	return gpus, err
}

func parseNVIDIA(table string) (gpus []string) {
	for line := range strings.Lines(table) {
		if fields := strings.Split(strings.TrimSpace(line), ", "); len(fields) == 4 {
			gpus = append(gpus, fmt.Sprintf("%s, %s busy, %s of %s used", fields[0], fields[1], fields[2], fields[3]))
		}
	}
	return gpus
}

func output(ctx context.Context, program string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, program, arguments...)
	command.WaitDelay = time.Second
	quiet.Hide(command)
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		// nvidia-smi complains on stdout.
		if reason, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)+string(out)), "\n"); reason != "" {
			return "", fmt.Errorf("%s: %.200s (%w)", program, strings.TrimSpace(reason), err)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	return string(out), nil
}
