package sessions

import (
	"os"
	"path/filepath"
	"testing"
)

func TestConPTYPwshUnderAPolicyThatBlocksScripts(t *testing.T) {
	t.Parallel()
	r := openConPTY(t, Profile{Command: windowsPwsh(t), Args: []string{"-NoProfile", "-ExecutionPolicy", "Restricted"}}, OpenOptions{})
	r.until(StateIdle)
	must(t, os.WriteFile(filepath.Join(r.home, "Activate.ps1"), []byte("'activated'"), 0o600))
	r.check("$kept = 1; if ($kept) { exit 3 }", "", 3)
	r.has(r.run("./Activate.ps1"), "Set-ExecutionPolicy RemoteSigned", 1)
}
