package pty

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

// createUnderWine works round a difference in Wine, which leaves a child with no
// standard handles where Windows gives it those of its console. It passes unbound
// console handles, which refer to the console of whichever process uses them.
func createUnderWine(startup *windows.StartupInfo, attributes *windows.ProcThreadAttributeListContainer, create func(inherit bool) error) error {
	var handles []windows.Handle
	defer func() {
		for _, handle := range handles {
			closeHandle(handle)
		}
	}()
	for _, name := range []string{"Input", "Output", "Output"} {
		handle, err := openUnbound(name)
		if err != nil {
			return fmt.Errorf("open Wine's console device: %w", err)
		}
		handles = append(handles, handle)
	}
	if err := attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
		unsafe.Pointer(&handles[0]), uintptr(len(handles))*unsafe.Sizeof(handles[0])); err != nil {
		return err
	}
	startup.StdInput, startup.StdOutput, startup.StdErr = handles[0], handles[1], handles[2]
	return create(true)
}

func openUnbound(name string) (windows.Handle, error) {
	path, err := windows.NewNTUnicodeString(`\Device\ConDrv\` + name)
	if err != nil {
		return 0, err
	}
	object := windows.OBJECT_ATTRIBUTES{ObjectName: path, Attributes: windows.OBJ_INHERIT}
	object.Length = uint32(unsafe.Sizeof(object))
	var handle windows.Handle
	err = windows.NtCreateFile(&handle, windows.FILE_GENERIC_READ|windows.FILE_GENERIC_WRITE, &object,
		new(windows.IO_STATUS_BLOCK), nil, 0, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
		windows.FILE_CREATE, windows.FILE_NON_DIRECTORY_FILE|windows.FILE_SYNCHRONOUS_IO_NONALERT, 0, 0)
	return handle, err
}
