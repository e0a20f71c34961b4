//go:build linux

package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// holderKilled is the line that the harness adds to the shells' file before it kills their holder.
const holderKilled = "holder killed"

func (w *world) restartDevice() {
	w.expectNewEpoch()
	rig.Succeed(w.t, w.machine.Command("restart"))
	w.device.Expect(rig.Connected)
}

// upgradeDevice first alters the installed program, so that the relay's differs from it.
func (w *world) upgradeDevice() {
	rig.CopyProgram(w.t, rig.Binary(w.t), w.machine.Program[0], "earlier")
	w.expectNewEpoch()
	wantText(w.t, rig.Succeed(w.t, w.machine.Command("upgrade")), "The shells were kept")
	w.device.Expect("Upgraded from")
}

func (w *world) killHolder(straightAfter func()) {
	w.work(callersPerWorld) // so that there is one
	holder := w.machine.HolderPID()
	if holder == 0 {
		w.t.Fatal("no holder is running")
	}
	file, err := os.OpenFile(w.effects, os.O_WRONLY|os.O_APPEND, 0)
	rig.Must(w.t, err)
	defer file.Close()
	_, err = fmt.Fprintln(file, holderKilled)
	rig.Must(w.t, err)
	began := w.now()
	rig.Must(w.t, syscall.Kill(holder, syscall.SIGKILL))
	straightAfter()
	w.until("another holder starts", func() bool { return !slices.Contains([]int{0, holder}, w.machine.HolderPID()) })
	w.facts.holderKills = append(w.facts.holderKills, event{began: began, ended: w.now()})
}

// readEffects counts the lines "ID CALLER SHELL" by id, where SHELL is a process id.
// It also returns those that show a caller in a new shell that no kill of the
// holder explains. Each kill explains one for each caller.
func readEffects(text string) (effects map[string]int, lostShells []string) {
	effects = map[string]int{}
	type shell struct {
		pid     string
		excused int // how many of the kills have explained a change of shell
	}
	shells, kills := map[string]shell{}, 0
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			kills++
			continue
		}
		id, caller, pid := fields[0], fields[1], fields[2]
		effects[id]++
		switch known, seen := shells[caller]; {
		case !seen:
			shells[caller] = shell{pid, 0}
		case known.pid != pid:
			if known.excused == kills {
				lostShells = append(lostShells, line)
			}
			shells[caller] = shell{pid, min(known.excused+1, kills)}
		}
	}
	return effects, lostShells
}

func TestTheJudgeKnowsALostShell(t *testing.T) {
	t.Parallel()
	for lines, want := range map[string]int{
		"1 a 10,2 b 20,3 a 10":                      0,
		"1 a 10,2 a 11":                             1,
		"1 a 10,holder killed,2 a 10,3 a 11":        0,
		"1 a 10,holder killed,2 a 11,3 a 12":        1,
		"1 a 10,2 b 20,holder killed,3 a 11,4 b 21": 0,
	} {
		if _, lost := readEffects(strings.ReplaceAll(lines, ",", "\n")); len(lost) != want {
			t.Errorf("%s: %q are taken for lost shells, want %d", lines, lost, want)
		}
	}
}
