//go:build failpoints

package failpoint

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

var (
	armed, crashOnPass, _ = strings.Cut(os.Getenv(Variable), " ")
	passes                atomic.Int64
)

// Crash kills the process the Nth time that it passes the armed point.
func Crash(name Name) {
	if !On(name) || strconv.FormatInt(passes.Add(1), 10) != crashOnPass {
		return
	}
	fmt.Fprintln(os.Stderr, "crashing at", name)
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Kill()
	}
	if err != nil {
		panic(err)
	}
	select {} // the signal takes a moment, and nothing more may happen here
}

// On reports whether a point is armed.
func On(name Name) bool { return string(name) == armed }
