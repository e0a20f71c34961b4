package launcher

import "os/exec"

// detach has nothing to do here: the PowerShell launcher never looks for a terminal.
func detach(*exec.Cmd) {}
