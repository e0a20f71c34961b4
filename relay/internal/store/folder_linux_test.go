package store

import "testing"

// Like some network file systems, /proc refuses to sync a folder.
func TestAFolderThatCannotBeSyncedIsNoFailure(t *testing.T) { must(t, syncFolder("/proc")) }
