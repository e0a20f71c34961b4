package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func procFile(t testing.TB, name string) string {
	text, err := os.ReadFile("/proc/" + name)
	rig.Must(t, err)
	return string(text)
}

// field returns the value on the first line of text that has a label.
func field(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, ": \t")
}

// resident is a process's memory now, the pages of its executable included.
func (b *bench) resident(pid int) mebibytes { return b.memory(pid, "VmRSS") }

// peak is the most that resident has been.
func (b *bench) peak(pid int) mebibytes { return b.memory(pid, "VmHWM") }

func (b *bench) memory(pid int, label string) mebibytes {
	kib, err := strconv.Atoi(strings.TrimSuffix(field(procFile(b, fmt.Sprint(pid, "/status")), label), " kB"))
	rig.Must(b, err)
	return mebibytes(kib) / 1024
}

func (b *bench) children(parent int) (pids []int) {
	entries, err := os.ReadDir("/proc")
	rig.Must(b, err)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			status, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status")) // it may have ended
			if field(string(status), "PPid") == strconv.Itoa(parent) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// holder returns the process that keeps a device's shells, or 0 if it has none.
func (b *bench) holder(through remote) int {
	for _, pid := range b.children(through.device.PID()) {
		if line, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/cmdline")); strings.Contains(string(line), "\x00holder\x00") {
			return pid
		}
	}
	return 0
}

// cpu is the user and system time that a process has used, without its children's.
func (b *bench) cpu(pid int) time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ
	stat := procFile(b, fmt.Sprint(pid, "/stat"))
	var used time.Duration
	for _, text := range strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])[11:13] {
		ticks, err := strconv.Atoi(text)
		rig.Must(b, err)
		used += time.Duration(ticks) * tick
	}
	return used
}

func load(t testing.TB) string { return strings.Fields(procFile(t, "loadavg"))[0] }

func hardware(t testing.TB) string {
	return fmt.Sprintf("%d cores of %s, Linux %s, %s", runtime.NumCPU(), field(procFile(t, "cpuinfo"), "model name"),
		strings.TrimSpace(procFile(t, "sys/kernel/osrelease")), runtime.Version())
}
