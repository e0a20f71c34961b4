package proctree

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32                  = windows.NewLazySystemDLL("kernel32.dll")
	setInformationJobObject   = kernel32.NewProc("SetInformationJobObject")
	queryInformationJobObject = kernel32.NewProc("QueryInformationJobObject")
	resumeProcess             = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
)

// Tree is a job object that its processes cannot leave. Windows ends them when
// its one handle closes, so they do not outlive this process however it dies.
type Tree struct {
	root    int
	options Options

	mu        sync.Mutex
	jobObject windows.Handle // zero once ended
	spared    []Spared
	err       error
}

// Start starts a command, with no console window, as the root of a new tree.
func Start(cmd *exec.Cmd, options Options) (*Tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	tree, err := Resume(cmd.Process.Pid, options)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return tree, err
}

// Resume makes a process that was created suspended the root of a new tree, and
// only then lets it run, so that it starts nothing outside the tree.
func Resume(pid int, options Options) (*Tree, error) {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return nil, fmt.Errorf("open the new process: %w", err)
	}
	defer windows.CloseHandle(process)
	jobObject, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	if err = setLimits(jobObject, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err == nil {
		err = windows.AssignProcessToJobObject(jobObject, process)
	}
	if err == nil {
		// os/exec discards the thread handle that ResumeThread would need.
		if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
			err = windows.NTStatus(status)
		}
	}
	if err != nil {
		windows.CloseHandle(jobObject)
		return nil, fmt.Errorf("run in a job object: %w", err)
	}
	return &Tree{root: pid, options: options, jobObject: jobObject}, nil
}

func setLimits(jobObject windows.Handle, flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	// Call, unlike the wrapper in x/sys, keeps what a uintptr points to in place.
	if ok, _, err := setInformationJobObject.Call(uintptr(jobObject), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return err
	}
	return nil
}

// Members returns the ids of the tree's processes.
func (t *Tree) Members() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.membersLocked()
}

// Has reports whether a process is one of the tree's.
func (t *Tree) Has(pid int) bool { return slices.Contains(t.Members(), pid) }

func (t *Tree) membersLocked() (pids []int) {
	if t.jobObject == 0 {
		return nil
	}
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		ids              [4096]uintptr
	}
	_, _, _ = queryInformationJobObject.Call(uintptr(t.jobObject), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), unsafe.Sizeof(list), 0)
	for _, pid := range list.ids[:list.listed] {
		pids = append(pids, int(pid))
	}
	return pids
}

// End terminates the processes and waits for them, so that their ports and files
// are free when it returns. It may be called again, and gives the same result.
func (t *Tree) End() ([]Spared, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobObject != 0 {
		if err := t.endLocked(); err != nil {
			t.err = fmt.Errorf("end the processes: %w", err)
		}
		windows.CloseHandle(t.jobObject)
		t.jobObject = 0
	}
	return t.spared, t.err
}

func (t *Tree) endLocked() error {
	for deadline := time.Now().Add(killTimeout); time.Now().Before(deadline); {
		members := t.membersLocked()
		var spared map[int]bool
		if t.options.SpareOwners {
			t.spared, spared = windowed(members, t.root)
		}
		if len(spared) == 0 {
			return awaitExits(members, deadline, func(windows.Handle) error { return windows.TerminateJobObject(t.jobObject, 1) })
		}
		// One at a time, each may start another first, so look again afterwards.
		if members = slices.DeleteFunc(members, func(pid int) bool { return spared[pid] }); len(members) == 0 {
			return setLimits(t.jobObject, 0)
		}
		_ = awaitExits(members, deadline, func(process windows.Handle) error { return windows.TerminateProcess(process, 1) })
	}
	t.spared = nil // closing the job object ends them too
	return errors.New("a process could not be ended by itself")
}

// awaitExits calls terminate for each process, and waits until they have all exited.
func awaitExits(pids []int, deadline time.Time, terminate func(windows.Handle) error) (err error) {
	var processes []windows.Handle
	for _, pid := range pids {
		if process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, uint32(pid)); err == nil {
			processes = append(processes, process)
		}
	}
	for _, process := range processes {
		_ = terminate(process) // it fails for one that is already exiting; the wait tells
	}
	for _, process := range processes {
		left := uint32(max(0, time.Until(deadline).Milliseconds()))
		if event, _ := windows.WaitForSingleObject(process, left); event != windows.WAIT_OBJECT_0 {
			err = errors.New("a process is stuck in the kernel")
		}
		windows.CloseHandle(process)
	}
	return err
}
