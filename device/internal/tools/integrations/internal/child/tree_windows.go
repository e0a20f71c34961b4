package child

import (
	"fmt"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a job object. Its processes end when its handle closes, and so also
// when this process is killed.
type tree struct{ job windows.Handle }

// startTree starts the program suspended, so that no child is born outside the job.
func startTree(command *exec.Cmd) (tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return tree{}, fmt.Errorf("create a job object: %w", err)
	}
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	if err = command.Start(); err == nil {
		if err = adopt(job, command.Process.Pid); err != nil {
			_ = command.Process.Kill()
			_ = command.Wait()
		}
	}
	if err != nil {
		windows.CloseHandle(job)
		return tree{}, err
	}
	return tree{job}, nil
}

func adopt(job windows.Handle, pid int) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if ok, _, err := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetInformationJobObject").Call(uintptr(job),
		windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return fmt.Errorf("set up a job object: %w", err)
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return fmt.Errorf("open the new process: %w", err)
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return fmt.Errorf("put the process in a job object: %w", err)
	}
	// os/exec discards the thread handle that ResumeThread would need.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return fmt.Errorf("resume the process: %w", windows.NTStatus(status))
	}
	return nil
}

// interrupt does nothing: Windows has no signal that asks a program to leave.
func (tree) interrupt() bool { return false }

func (t tree) kill() {
	_ = windows.TerminateJobObject(t.job, 1) // closing the handle is the second chance
	windows.CloseHandle(t.job)
}
