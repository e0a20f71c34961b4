package packaging

import "testing"

func (release) testLaunchers(t *testing.T) {
	t.Skip("these are the Unix launchers; relay/internal/web/launcher tests the ones for Windows")
}
