//go:build !windows && !linux

package roots

import "os"

// copyAttributes reports that it cannot. macOS gives a file's access list only
// through its C library, so files there are always overwritten, which keeps it.
func copyAttributes(*os.File, Path) bool { return false }
