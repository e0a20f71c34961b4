package roots

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unsafe"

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

// secondName does nothing. A hard link to a file that some program holds open
// could be made, but not removed again.
func secondName(_, _ Path) bool { return false }

// inherit gives a new file the attributes and access list of the one that it
// replaces. It reports whether the new file can stand in for the old one, which it
// cannot if the old one has other hard links or alternate streams.
func inherit(file *os.File, like Path, old fs.FileInfo) (whole bool, err error) {
	original, err := like.Dir.Open(like.Rel)
	if err != nil {
		return false, err
	}
	defer original.Close()
	if hasSeveralNames(old, original) || hasAlternateStreams(windows.Handle(original.Fd())) {
		return false, nil
	}
	return copyAttributes(file, like.Host(), old) == nil, nil
}

// identityKey is the same for all files, since Go does not give out a file's index.
func identityKey(fs.FileInfo) uint64 { return 0 }

func hasSeveralNames(_ fs.FileInfo, file *os.File) bool {
	var info windows.ByHandleFileInformation
	return file != nil && windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}

// hasAlternateStreams reports whether a file has more than its main stream, such
// as the Zone.Identifier of a download.
func hasAlternateStreams(file windows.Handle) bool {
	// The list is of FILE_STREAM_INFO, whose first field is the offset of the next.
	var list [128]uint64
	err := windows.GetFileInformationByHandleEx(file, windows.FileStreamInfo, (*byte)(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)))
	return errors.Is(err, windows.ERROR_MORE_DATA) || err == nil && uint32(list[0]) != 0
}

func copyAttributes(file *os.File, oldPath string, old fs.FileInfo) error {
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
