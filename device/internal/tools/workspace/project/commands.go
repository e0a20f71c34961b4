package project

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol/clip"
)

const maxCommandsPerFile = 20

// commands lists what the build files among names declare. They are only read.
func commands(dir roots.Path, names []string) (found []string) {
	for _, name := range names {
		for _, command := range first(declared(name, names, func() string { return contents(dir, name) }), maxCommandsPerFile) {
			if !slices.Contains(found, command) {
				found = append(found, command)
			}
		}
	}
	return first(found, 3*maxCommandsPerFile)
}

func declared(name string, names []string, read func() string) []string {
	wrapper := func(script, otherwise string) string {
		if slices.Contains(names, script) {
			return "./" + script
		}
		return otherwise
	}
	switch strings.ToLower(name) {
	case "go.mod":
		return prefixed("go", "build ./...", "test ./...")
	case "cargo.toml":
		return prefixed("cargo", "build", "test")
	case "package.json":
		return scripts(read(), names)
	case "makefile", "gnumakefile":
		return targets("make", `(?m)^([A-Za-z0-9][\w.-]*)[ \t]*:(?:[^=:]|$)`, read())
	case "justfile", ".justfile":
		return targets("just", `(?m)^@?([A-Za-z][\w-]*)(?: [^:\n]*)?:(?:[^=]|$)`, read())
	case "pyproject.toml":
		if strings.Contains(read(), "pytest") {
			return []string{"pytest"}
		}
	case "pytest.ini":
		return []string{"pytest"}
	case "tox.ini":
		return []string{"tox"}
	case "cmakelists.txt":
		return []string{"cmake -B build", "cmake --build build", "ctest --test-dir build"}
	case "pom.xml":
		return prefixed(wrapper("mvnw", "mvn"), "package", "test")
	case "build.gradle", "build.gradle.kts":
		return prefixed(wrapper("gradlew", "gradle"), "build", "test")
	case "build.ps1", "build.sh", "test.ps1", "test.sh":
		return []string{"./" + name}
	}
	if slices.Contains([]string{".sln", ".slnx", ".csproj", ".fsproj"}, path.Ext(name)) {
		return prefixed("dotnet", "build", "test")
	}
	return nil
}

func prefixed(program string, arguments ...string) []string {
	for i := range arguments {
		arguments[i] = program + " " + arguments[i]
	}
	return arguments
}

func targets(program, pattern, source string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
		found = append(found, match[1])
	}
	return prefixed(program, found...)
}

func scripts(source string, names []string) (found []string) {
	var manifest struct {
		Scripts map[string]json.RawMessage `json:"scripts"`
	}
	if err := json.Unmarshal([]byte(source), &manifest); err != nil {
		return []string{"# package.json cannot be read: " + err.Error()}
	}
	manager := "npm"
	for _, lock := range [][2]string{{"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"pnpm-lock.yaml", "pnpm"}} {
		if slices.Contains(names, lock[0]) {
			manager = lock[1]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		var script string
		if json.Unmarshal(manifest.Scripts[name], &script) == nil {
			found = append(found, clip.Head(manager+" run "+name+"  # "+script, 160))
		}
	}
	return found
}

// contents returns a file's text, or "" if it has none to give.
func contents(dir roots.Path, name string) string {
	at, err := dir.Child(name)
	if err != nil {
		return ""
	}
	raw, _ := at.Read()
	body, _ := filetext.Body(raw)
	return string(body)
}
