package walk

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

const maxIgnoreBytes = 1 << 20

// rule is one line of a .gitignore.
type rule struct {
	glob string
	// base is the rule's folder with a final slash, or "" at the top.
	base string
	// anchored rules match the path from base, and the others any name.
	anchored, negated, dirOnly bool
}

// rules are in order of rising precedence.
type rules []rule

// load adds the rules of the folder dir, whose path is rel.
func (r rules) load(dir *os.Root, rel string) rules {
	if _, err := dir.Lstat(".git"); err == nil {
		r = rules(nil).read(dir, ".git/info/exclude", rel) // a repository answers to no outer one
	}
	return r.read(dir, ".gitignore", rel)
}

func (r rules) read(dir *os.Root, name, rel string) rules {
	file, err := dir.OpenFile(name, roots.ReadFlags, 0)
	if err != nil {
		return r
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return r
	}
	raw, _ := io.ReadAll(io.LimitReader(file, maxIgnoreBytes))
	body, _ := filetext.Body(raw)
	r = slices.Clip(r)
	for line := range strings.Lines(string(body)) {
		if rule, ok := parseRule(strings.TrimRight(line, "\r\n")); ok {
			rule.base = strings.TrimPrefix(rel+"/", "./")
			r = append(r, rule)
		}
	}
	return r
}

func parseRule(line string) (r rule, ok bool) {
	glob := strings.TrimRight(line, " ")
	if strings.HasSuffix(glob, `\`) && glob != line {
		glob += " "
	}
	if strings.HasPrefix(glob, "#") {
		return r, false
	}
	glob, r.negated = strings.CutPrefix(glob, "!")
	glob, r.dirOnly = strings.CutSuffix(glob, "/")
	r.anchored = strings.Contains(glob, "/")
	// Unlike doublestar, git has named classes and no {a,b}, and its dir/** leaves
	// dir itself out.
	if strings.ContainsAny(glob, "{}:") {
		glob = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`, "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
			"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z", "[:alnum:]", "0-9a-zA-Z", "[:space:]", " \t\r\n").Replace(glob)
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	r.glob = strings.TrimPrefix(glob, "/")
	return r, r.glob != "" && doublestar.ValidatePattern(r.glob)
}

func (r rules) ignore(rel string, isDir bool) bool {
	name := path.Base(rel)
	for _, rule := range slices.Backward(r) {
		subject := name
		if rule.anchored {
			subject = rel[len(rule.base):]
		}
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, subject) {
			return !rule.negated
		}
	}
	return false
}
