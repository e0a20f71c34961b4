// Package quiet runs helper programs out of sight.
package quiet

import "os/exec"

// Hide keeps a console program from flashing a window when the device has none.
func Hide(command *exec.Cmd) { command.SysProcAttr = hidden() }
