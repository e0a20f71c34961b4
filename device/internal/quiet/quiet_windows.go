package quiet

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func hidden() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
