//go:build linux

package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol/failpoint"
)

// forgetful is the variable that makes a process treat every id as new.
const forgetful = failpoint.Variable + "=" + string(failpoint.ForgetIDs)

// crashAt is the variable that makes a process kill itself on its nth pass of a point.
func crashAt(point failpoint.Name, n int) string {
	return fmt.Sprintf("%s=%s %d", failpoint.Variable, point, n)
}

// failpointBinary is the only build in which those variables work.
func failpointBinary(t *testing.T) string {
	t.Helper()
	return rig.Build(t, "linux", ".", "-tags", "failpoints")
}

func TestTheShippedBinaryHasNoFailpoints(t *testing.T) {
	t.Parallel()
	for binary, want := range map[string]bool{rig.Binary(t): false, failpointBinary(t): true} {
		if got := strings.Contains(contents(t, binary), failpoint.Variable); got != want {
			t.Errorf("%s reads %s: %v, want %v", binary, failpoint.Variable, got, want)
		}
	}
}
