package read

import (
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/walk"
)

func listRoots(approved []roots.Root) string {
	var out strings.Builder
	for _, root := range approved {
		access := "read-only"
		if root.Write {
			access = "writable"
		}
		fmt.Fprintf(&out, "%s/\t%s\t%s\n", root.Name, access, root.Path)
	}
	return out.String()
}

func listFolder(at roots.Path) (string, error) {
	var out strings.Builder
	walker := walk.Walker{Depth: 1, Ignored: true, Visit: func(entry walk.Entry) bool {
		switch name := filetext.Name(entry.Name()); {
		case entry.IsDir():
			fmt.Fprintf(&out, "%s/\n", name)
		case roots.IsLink(entry.Mode()):
			fmt.Fprintf(&out, "%s\tlink\n", name)
		default:
			fmt.Fprintf(&out, "%s\t%d\n", name, entry.Size())
		}
		return true
	}}
	err := walker.Walk(at)
	return out.String(), err
}
