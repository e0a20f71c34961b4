package sessions

import (
	"slices"
	"strings"
)

// fillIn completes a Windows process's environment from the user's real one,
// of which then is an earlier copy. MCP clients start their servers with a
// dozen variables, and installers change the real ones while a process runs.
//
// A value that the process's starter chose wins. One that it only inherited
// follows the user's.
func fillIn(own, then, now []string) []string {
	env := slices.Clone(own)
	for _, entry := range now {
		name, value, _ := strings.Cut(entry, "=")
		at := slices.IndexFunc(env, func(other string) bool {
			key, _, _ := strings.Cut(other, "=")
			return strings.EqualFold(key, name)
		})
		switch {
		case name == "": // cmd.exe's record of a drive's folder
		case at < 0:
			env = append(env, entry)
		case strings.EqualFold(name, "PATH"), strings.EqualFold(name, "PATHEXT"):
			key, list, _ := strings.Cut(env[at], "=")
			env[at] = key + "=" + mergeLists(list, value)
		case slices.ContainsFunc(then, func(old string) bool { return strings.EqualFold(old, env[at]) }):
			env[at] = entry
		}
	}
	return env
}

// mergeLists adds to a list, such as PATH, the items of the user's that it
// lacks. Each goes before the item that follows it in the user's, so a new
// Python still comes before the Store's alias of that name.
func mergeLists(own, users string) string {
	split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ';' }) }
	items := split(own)
	count, next := len(items), len(items)
	for _, item := range slices.Backward(split(users)) {
		at := slices.IndexFunc(items, func(other string) bool {
			return strings.EqualFold(strings.TrimRight(other, `\`), strings.TrimRight(item, `\`))
		})
		if at < 0 {
			items = slices.Insert(items, next, item)
		} else {
			next = at
		}
	}
	if len(items) == count {
		return own
	}
	return strings.Join(items, ";")
}
