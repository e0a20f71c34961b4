package proctree

import (
	"maps"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// windowSearch is shared by every search, since a callback is never freed.
var windowSearch struct {
	sync.Mutex
	owners map[int]bool
}

var noteWindow = windows.NewCallback(func(window windows.HWND, _ uintptr) uintptr {
	var class [64]uint16
	var pid uint32
	_, _ = windows.GetClassName(window, &class[0], int32(len(class)))
	_, _ = windows.GetWindowThreadProcessId(window, &pid)
	// A pseudo-console has an empty window, which counts as its shell's.
	if windows.IsWindowVisible(window) && windows.UTF16ToString(class[:]) != "PseudoConsoleWindow" {
		windowSearch.owners[int(pid)] = true
	}
	return 1
})

// windowOwners returns the processes that show a window on this desktop.
func windowOwners() map[int]bool {
	windowSearch.Lock()
	defer windowSearch.Unlock()
	windowSearch.owners = map[int]bool{}
	_ = windows.EnumWindows(noteWindow, nil) // with no desktop, there are none
	return windowSearch.owners
}

// windowed returns the members that have a window, and the set of those and
// their descendants. The tree's first program is never among them.
func windowed(members []int, root int) (programs []Spared, spared map[int]bool) {
	members = slices.DeleteFunc(slices.Clone(members), func(pid int) bool { return pid == root })
	if len(members) == 0 {
		return nil, nil
	}
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, nil
	}
	defer windows.CloseHandle(snapshot)
	owners, parents := windowOwners(), map[int]int{}
	spared = map[int]bool{}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		pid := int(entry.ProcessID)
		if !slices.Contains(members, pid) {
			continue
		}
		parents[pid] = int(entry.ParentProcessID)
		if owners[pid] {
			spared[pid] = true
			programs = append(programs, Spared{PID: pid, Name: windows.UTF16ToString(entry.ExeFile[:])})
		}
	}
	spreadToChildren(spared, maps.All(parents))
	return programs, spared
}
