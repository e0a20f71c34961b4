package patch

import (
	"cmp"
	"strings"
)

// VacateFirst moves a deletion or move ahead of a file that needs its place. Git
// sorts a commit's files by name, so where the folder a gives way to a file, it
// lists the new a before the deleted a/b.
func VacateFirst(files []File) []File {
	ordered, taken := make([]File, 0, len(files)), make([]bool, len(files))
	var take func(i int)
	take = func(i int) {
		taken[i] = true
		if file := files[i]; file.Op == Add || file.To != "" {
			target := cmp.Or(file.To, file.Path)
			for j, later := range files {
				vacates := later.Op == Delete || later.To != ""
				if !taken[j] && vacates && later.commit == file.commit && (holds(target, later.Path) || holds(later.Path, target)) {
					take(j)
				}
			}
		}
		ordered = append(ordered, files[i])
	}
	for i := range files {
		if !taken[i] {
			take(i)
		}
	}
	return ordered
}

func holds(folder, path string) bool {
	rest, found := strings.CutPrefix(path, folder)
	return found && strings.HasPrefix(rest, "/")
}
