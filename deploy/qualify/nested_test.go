//go:build unix

package qualify

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/deploy/sshtest"
)

func TestWorkInsideSSHIsAuditedAndKnowsNoRoots(t *testing.T) {
	t.Parallel()
	need.Program(t, sshtest.Program)
	far, err := sshtest.Start(t.TempDir(), sshtest.Options{Shell: "bash"})
	rig.Must(t, err)
	t.Cleanup(far.Close)
	root := t.TempDir()
	rig.Must(t, os.Mkdir(filepath.Join(root, "app"), 0o700))
	machine := bashMachine(t, rig.Args{"roots": []rig.Args{{"name": "holdfast-root", "path": root}}})
	client := machine.Stdio()
	if v := client.View("run", rig.Args{"command": "true", "cwd": "/holdfast-root/app"}); filepath.Base(v.Cwd) != "app" {
		t.Fatalf("a root's folder gave %+v", v)
	}

	client.View("run", rig.Args{"command": far.Command(), "waitMs": 40000})
	client.Run("(exit 5)")
	wantAuditRow(t, machine, `run +bash +allowed +exit 5 +\S+ +\S+@\S+ \(by ssh far\) +\(exit 5\)`)
	client.View("input", rig.Args{"sessionId": "bash", "data": "A_TOKEN=unlogged sh -c 'exit 6'\n", "waitMs": 40000})
	wantAuditRow(t, machine, `input +bash +allowed +exit 6 +\S+ +\S+@\S+ \(by ssh far\) +A_TOKEN=\[masked\] sh -c 'exit 6'`)
	if v := client.View("run", rig.Args{"command": "echo ran", "cwd": "/holdfast-root/app"}); !strings.Contains(v.Output, "/holdfast-root/app: No such") {
		t.Errorf("on the far machine, a root's folder gave %+v", v)
	}
}
