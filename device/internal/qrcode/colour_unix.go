//go:build !windows

package qrcode

import "os"

func allowColour(*os.File) (restore func(), allowed bool) { return func() {}, true }
