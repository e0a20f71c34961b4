//go:build !windows

package sysinfo

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

func adapters(ctx context.Context) (names []string, err error) {
	if runtime.GOOS == "darwin" {
		report, err := output(ctx, "system_profiler", "SPDisplaysDataType")
		return values(report, "Chipset Model:"), err
	}
	cards, err := filepath.Glob("/sys/class/drm/card[0-9]/device/uevent")
	for _, card := range cards {
		if facts, err := os.ReadFile(card); err == nil {
			names = append(names, strings.Join(append(values(string(facts), "DRIVER="), values(string(facts), "PCI_ID=")...), " "))
		}
	}
	return names, err
}

// values returns what follows label on each line that starts with it.
func values(report, label string) (found []string) {
	for line := range strings.Lines(report) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), label); ok {
			found = append(found, strings.TrimSpace(value))
		}
	}
	return found
}

func readServices(ctx context.Context) ([]string, error) {
	if runtime.GOOS == "darwin" {
		table, err := output(ctx, "launchctl", "list")
		return parseLaunchd(table), err
	}
	table, err := output(ctx, "systemctl", "list-units", "--type=service", "--state=running", "--plain", "--no-legend", "--no-pager")
	return parseSystemd(table), err
}

func parseSystemd(table string) (names []string) {
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 0 {
			names = append(names, strings.TrimSuffix(fields[0], ".service"))
		}
	}
	return names
}

// parseLaunchd leaves out Apple's own, which run to hundreds.
func parseLaunchd(table string) (names []string) {
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) == 3 && fields[0] != "-" && fields[0] != "PID" && !strings.Contains(fields[2], "com.apple.") {
			names = append(names, fields[2])
		}
	}
	return names
}
