// Asclient starts a program as the TypeScript MCP SDK does on Windows: with
// twelve variables and no others. Wine gives every program that is started from
// Linux a full environment, so a Windows program has to take it away.
//
//	asclient LOCALAPPDATA PROGRAM ARGUMENT...
package main

import (
	"log"
	"os"
	"os/exec"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

func main() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Env = []string{"LOCALAPPDATA=" + os.Args[1]}
	for _, name := range strings.Fields("APPDATA HOMEDRIVE HOMEPATH PATH PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE") {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := endChildrenAtExit(); err != nil {
		log.Fatal(err)
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Fatal(err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}

// endChildrenAtExit joins a job object that closes with this process. Node has one too.
func endChildrenAtExit() error {
	jobObject, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(jobObject, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(jobObject, windows.CurrentProcess())
}
