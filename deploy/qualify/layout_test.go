package qualify

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

const module = "github.com/holdfast/holdfast"

// mayImport has each top-level folder of Go code; "" is the main package.
var mayImport = map[string][]string{
	"protocol": {},
	"sessions": {},
	"journal":  {"protocol"},
	"device":   {"protocol", "journal", "sessions"},
	"relay":    {"protocol", "journal"},
	"deploy":   {"protocol", "journal", "sessions", "device", "relay"},
	"":         {"protocol", "device", "relay"},
}

// floors lists the folders in each side's internal folder, from the top floor
// down. A package may import its own folder and the floors below it.
var floors = map[string][][]string{
	"device": {{"setup"}, {"front"}, {"executor"}, {"tools"}, {"holder"}, {"control"}, {"action"}, {"home"}, {"qrcode", "quiet"}},
	"relay":  {{"web"}, {"mcpserver"}, {"admin"}, {"broker"}, {"oauth"}, {"signin"}, {"store"}, {"page", "connlimit"}},
}

// outsideInternal has the only folders of device and relay that are not internal.
var outsideInternal = []string{"device/desktop", "device/devicetest", "relay/relaytest"}

// placeInLayout is where a package of ours is.
type placeInLayout struct {
	top    string // the top-level folder
	folder string // the folder in top/internal, or else top/FOLDER, or else ""
	floor  int    // 0 is the top floor, and -1 is none
}

func locatePackage(path string) (place placeInLayout, ours bool) {
	rest, ours := strings.CutPrefix(path, module)
	parts := strings.Split(strings.TrimPrefix(rest, "/"), "/")
	place = placeInLayout{top: parts[0], floor: -1}
	switch {
	case len(parts) > 2 && parts[1] == "internal":
		place.folder = parts[2]
		place.floor = slices.IndexFunc(floors[place.top], func(floor []string) bool { return slices.Contains(floor, place.folder) })
	case len(parts) > 1:
		place.folder = parts[0] + "/" + parts[1]
	}
	return place, ours
}

func (p placeInLayout) known() bool {
	if _, known := mayImport[p.top]; !known {
		return false
	}
	return floors[p.top] == nil || p.folder == "" || p.floor >= 0 || slices.Contains(outsideInternal, p.folder)
}

func (p placeInLayout) mayImport(path string) bool {
	to, ours := locatePackage(path)
	switch {
	case !ours:
		return p.top != "sessions" || path != "net" && path != "net/http" && !strings.Contains(path, "modelcontextprotocol")
	case p.top == to.top && p.folder == to.folder:
		return true
	case to.folder == "device/desktop":
		return false
	case slices.Contains(outsideInternal, to.folder):
		return p.top == "deploy"
	case p.top != to.top:
		return slices.Contains(mayImport[p.top], to.top)
	}
	return p.floor < 0 || to.floor > p.floor
}

func TestImportsKeepToTheLayout(t *testing.T) {
	t.Parallel()
	rig.Binary(t) // ties this test's cached result to the sources
	for _, goos := range []string{"linux", "windows", "darwin"} {
		list := exec.Command("go", "list", "-e", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
		list.Dir, list.Env = rig.Root(t), append(os.Environ(), "GOOS="+goos)
		for line := range strings.Lines(rig.Succeed(t, list)) {
			paths := strings.Fields(line)
			from, _ := locatePackage(paths[0])
			if !from.known() {
				t.Errorf("%s is outside the layout", paths[0])
			}
			for _, path := range paths[1:] {
				if !from.mayImport(path) {
					t.Errorf("on %s, %s imports %s", goos, paths[0], path)
				}
			}
		}
	}
}

func TestTheLayoutRefusesImportsUpwardsAndAcross(t *testing.T) {
	t.Parallel()
	for from, to := range map[string]string{
		"device/internal/tools/terminal": "device/internal/executor/audit",
		"device/internal/qrcode":         "device/internal/quiet",
		"device/internal/control":        "device",
		"relay/internal/store":           "relay/internal/broker",
		"relay":                          "device",
		"device":                         "device/devicetest",
	} {
		if place, _ := locatePackage(module + "/" + from); place.mayImport(module + "/" + to) {
			t.Errorf("%s may import %s", from, to)
		}
	}
}
