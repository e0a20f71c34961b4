package workspace_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/holdfast/holdfast/protocol"
)

// accessList is the kernel's form of u::rw, u:1234:rw, g::-, m::rw, o::-.
func accessList() []byte {
	list := binary.LittleEndian.AppendUint32(nil, 2)
	for _, entry := range [][2]uint16{{0x01, 6}, {0x02, 6}, {0x04, 0}, {0x10, 6}, {0x20, 0}} {
		list = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(list, entry[0]), entry[1])
		list = binary.LittleEndian.AppendUint32(list, 1234)
	}
	return list
}

func TestAccessListsAndAttributesAreKept(t *testing.T) {
	const access = "system.posix_acl_access"
	f := newFixture(t, tree{"listed": "one\n", "shared/plain": "one\n"})
	f.must(os.Chmod(f.host("listed"), 0o600))
	if unix.Setxattr(f.host("listed"), access, accessList(), 0) != nil || unix.Setxattr(f.host("listed"), "user.note", []byte("kept"), 0) != nil {
		t.Skip("this file system has no access lists or extended attributes")
	}
	// A new file in this folder gets a list, which the file that is there lacks.
	f.must(unix.Setxattr(f.host("shared"), "system.posix_acl_default", accessList(), 0))
	properties := func() (all []byte) {
		for _, name := range []string{"listed", "shared/plain"} {
			info, err := os.Stat(f.host(name))
			f.must(err)
			all = append(all, info.Mode().String()...)
			for _, attribute := range []string{access, "user.note"} {
				value := make([]byte, 64)
				_, _ = unix.Getxattr(f.host(name), attribute, value)
				all = append(all, value...)
			}
		}
		return all
	}
	want := properties()
	for _, args := range []object{
		edits(replace("listed", "one", "two"), replace("shared/plain", "one", "two")),
		envelope("*** Delete File: listed\n*** Add File: listed\n+three\n"),
	} {
		if f.text(protocol.FileEdit, args); !bytes.Equal(properties(), want) {
			t.Errorf("%v changed\n%q to\n%q", args, want, properties())
		}
	}
	f.wantFiles(tree{"listed": "three\n", "shared/plain": "two\n"})
}
