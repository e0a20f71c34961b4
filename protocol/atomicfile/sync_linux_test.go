package atomicfile

import "testing"

// Like some network file systems, /proc refuses to sync a folder.
func TestAFolderThatCannotBeSyncedIsNoFailure(t *testing.T) {
	if err := SyncFolder("/proc"); err != nil {
		t.Fatal(err)
	}
}
