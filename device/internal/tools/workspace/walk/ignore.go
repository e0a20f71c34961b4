package walk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

const maxIgnoreBytes = 1 << 20

// rule is one line of a .gitignore.
type rule struct {
	glob string
	// prefix and suffix are literal text that every match has, which is quicker to test.
	// last is suffix's last byte, if it has any.
	prefix, suffix string
	last           byte
	// base is the length of the path of the rule's folder, with its final slash.
	base int
	// anchored rules match the path from base, and the others any name.
	anchored, negated, dirOnly bool
	// byBytes is set if glob has a ? or a class, each of which git matches against one byte.
	byBytes bool
}

// A scope says what is ignored in one folder.
type scope struct {
	repository *repository // nil outside any
	// folder is the path from the repository's top, or else from the root, with a
	// final slash. It is empty at the top itself.
	folder string
	rules  []rule // in order of rising precedence
	// ignored is set in an ignored folder, which is entered only for tracked files.
	ignored bool
}

// scopeAt returns the scope of a folder before its own rules are added. The rules
// above it count from the top of its repository, even if that is outside the root.
func scopeAt(start roots.Path) scope {
	top := start.At(".").Host()
	for above := start.Host(); ; above = filepath.Dir(above) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			top = above
			break
		} else if filepath.Dir(above) == above {
			break
		}
	}
	var s scope
	rel, _ := roots.Within(top, start.Host())
	for name := range strings.SplitSeq(rel, "/") {
		if name == "." {
			break
		}
		s = s.inRepository(top).with(readFile(filepath.Join(top, ".gitignore"), maxIgnoreBytes))
		if s.excludes(name, true) {
			s.rules = nil // whoever names an ignored folder wants to see what is in it
		}
		s, top = s.enter(name, false), filepath.Join(top, name)
	}
	return s
}

// inRepository starts afresh if the folder, a path on the machine, is the top of a
// repository, because no outer rule applies in one.
func (s scope) inRepository(folder string) scope {
	if repository := openRepository(folder); repository != nil {
		s = scope{repository: repository}
		for _, file := range repository.excludes {
			s = s.with(readFile(file, maxIgnoreBytes))
		}
	}
	return s
}

// with adds the rules of an ignore file.
func (s scope) with(file []byte) scope {
	body, _ := filetext.Body(file)
	s.rules = slices.Clip(s.rules)
	for line := range strings.Lines(s.repository.fold(string(body))) {
		if rule, ok := parseRule(strings.TrimRight(line, "\r\n")); ok {
			rule.base = len(s.folder)
			s.rules = append(s.rules, rule)
		}
	}
	return s
}

func (s scope) enter(name string, ignored bool) scope {
	s.folder, s.ignored = s.folder+s.repository.fold(name)+"/", ignored
	return s
}

// tracks reports whether git tracks something in the folder, or anything in that.
func (s scope) tracks(name string) bool {
	return s.repository.tracks(s.folder + s.repository.fold(name))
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
	// Unlike doublestar, git has named classes and no {a,b}, reads *** as **, and
	// its dir/** leaves dir itself out.
	if strings.ContainsAny(glob, "{}:") {
		glob = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`, "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
			"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z", "[:alnum:]", "0-9a-zA-Z", "[:space:]", " \t\r\n",
			"[:blank:]", " \t", "[:cntrl:]", "\x01-\x1f\x7f", "[:punct:]", ":-@[-`|}~{!-.", "[:graph:]", "0-~!-.", "[:print:]", " -.0-~").Replace(glob)
	}
	for strings.Contains(glob, "***") {
		glob = strings.ReplaceAll(glob, "***", "**")
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	r.glob = strings.TrimPrefix(glob, "/")
	const special = `*?[]\/`
	r.prefix = r.glob[:strings.IndexAny(r.glob+"*", special)]
	r.suffix = r.glob[strings.LastIndexAny(r.glob, special)+1:]
	if r.suffix != "" {
		r.last = r.suffix[len(r.suffix)-1]
	}
	if r.byBytes = strings.ContainsAny(r.glob, "?["); r.byBytes {
		r.glob = runeForEachByte(r.glob)
	}
	return r, r.glob != "" && doublestar.ValidatePattern(r.glob)
}

// excludes reports whether the rules leave out something in the folder.
func (s scope) excludes(name string, isDir bool) bool {
	if s.ignored || len(s.rules) == 0 {
		return s.ignored
	}
	name = s.repository.fold(name)
	path := s.folder + name
	for i := len(s.rules) - 1; i >= 0; i-- {
		rule := &s.rules[i]
		if rule.last != 0 && rule.last != name[len(name)-1] {
			continue
		}
		subject := name
		if rule.anchored {
			subject = path[rule.base:]
		}
		if (isDir || !rule.dirOnly) && rule.matches(subject) {
			return !rule.negated
		}
	}
	return false
}

func (r *rule) matches(subject string) bool {
	if !strings.HasPrefix(subject, r.prefix) || !strings.HasSuffix(subject, r.suffix) {
		return false
	}
	if r.byBytes {
		subject = runeForEachByte(subject)
	}
	return doublestar.MatchUnvalidated(r.glob, subject)
}

func runeForEachByte(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return text
	}
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = rune(text[i])
	}
	return string(runes)
}
