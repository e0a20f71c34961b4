package pty

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// killTimeout bounds the wait for a process that is stuck in the kernel.
const killTimeout = 5 * time.Second

// job is a job object that its processes cannot leave. Windows ends them when
// its one handle closes, so they do not outlive this process however it dies.
type job struct {
	mu     sync.Mutex
	handle windows.Handle // zero once ended
}

func newJob() (*job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	// Call, unlike the wrapper in x/sys, keeps what a uintptr points to in place.
	if ok, _, err := kernel32("SetInformationJobObject").Call(uintptr(handle), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		closeHandle(handle)
		return nil, err
	}
	return &job{handle: handle}, nil
}

func (j *job) membersLocked() []uintptr {
	if j.handle == 0 {
		return nil
	}
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		ids              [4096]uintptr
	}
	_, _, _ = kernel32("QueryInformationJobObject").Call(uintptr(j.handle), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), unsafe.Sizeof(list), 0)
	return list.ids[:list.listed]
}

func (j *job) contains(pid int) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Contains(j.membersLocked(), uintptr(pid))
}

// end terminates the processes and waits for them, so that their ports and
// files are free when it returns.
func (j *job) end() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var processes []windows.Handle
	for _, pid := range j.membersLocked() {
		if process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid)); err == nil {
			processes = append(processes, process)
		}
	}
	err := windows.TerminateJobObject(j.handle, 1)
	closeHandle(j.handle)
	j.handle = 0
	deadline := time.Now().Add(killTimeout)
	for _, process := range processes {
		left := uint32(max(0, time.Until(deadline).Milliseconds()))
		if event, _ := windows.WaitForSingleObject(process, left); event != windows.WAIT_OBJECT_0 {
			err = errors.New("a process is stuck in the kernel")
		}
		closeHandle(process)
	}
	if err != nil {
		return fmt.Errorf("end the terminal's processes: %w", err)
	}
	return nil
}
