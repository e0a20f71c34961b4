package roots

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// ReadFlags open a file for reading.
const ReadFlags = os.O_RDONLY

// realPath resolves links, junctions, short names and letter case.
// filepath.EvalSymlinks leaves junctions as they are.
func realPath(name string) (string, error) {
	wide, err := windows.UTF16PtrFromString(extended(name))
	if err != nil {
		return "", err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(wide, 0, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return "", err
	}
	defer windows.CloseHandle(handle)
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(handle, &buffer[0], uint32(len(buffer)), 0); err != nil {
		return "", err
	}
	final := windows.UTF16ToString(buffer)
	if share, ok := strings.CutPrefix(final, `\\?\UNC\`); ok {
		return `\\` + share, nil
	}
	return strings.TrimPrefix(final, `\\?\`), nil
}

// extended lifts the length limit from a clean absolute path.
func extended(name string) string {
	switch {
	case len(name) < windows.MAX_PATH-12 || strings.HasPrefix(name, `\\?\`):
		return name
	case strings.HasPrefix(name, `\\`):
		return `\\?\UNC` + name[1:]
	}
	return `\\?\` + name
}

// whileBusy outlasts a virus scanner or indexer that has the file open.
func whileBusy(try func() error) error {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		err := try()
		if pause > time.Second || !errors.Is(err, windows.ERROR_ACCESS_DENIED) && !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return err
		}
		time.Sleep(pause)
	}
}

// inherit gives a new file the attributes and access list of the one that it
// replaces.
func inherit(file *os.File, oldPath string, old fs.FileInfo) error {
	name := extended(file.Name())
	const kept = windows.FILE_ATTRIBUTE_HIDDEN | windows.FILE_ATTRIBUTE_SYSTEM | windows.FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
	if data, ok := old.Sys().(*syscall.Win32FileAttributeData); ok && data.FileAttributes&kept != 0 {
		wide, err := windows.UTF16PtrFromString(name)
		if err == nil {
			err = windows.SetFileAttributes(wide, data.FileAttributes&kept|windows.FILE_ATTRIBUTE_ARCHIVE)
		}
		if err != nil {
			return err
		}
	}
	list, protected := accessList(oldPath)
	if list == nil {
		return nil
	}
	what := windows.SECURITY_INFORMATION(windows.DACL_SECURITY_INFORMATION)
	if protected {
		what |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(name, windows.SE_FILE_OBJECT, what, nil, nil, list, nil)
}

// accessList returns a file's access list if it is more than its folder hands
// down. FAT and some network drives have none.
func accessList(name string) (list *windows.ACL, protected bool) {
	descriptor, err := windows.GetNamedSecurityInfo(extended(name), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil || descriptor == nil {
		return nil, false
	}
	control, _, _ := descriptor.Control()
	list, _, _ = descriptor.DACL()
	protected = control&windows.SE_DACL_PROTECTED != 0
	var first *windows.ACCESS_ALLOWED_ACE
	// A file's own entries come before the inherited ones.
	if list == nil || !protected && (windows.GetAce(list, 0, &first) != nil || first.Header.AceFlags&windows.INHERITED_ACE != 0) {
		return nil, false
	}
	return list, protected
}
