package build

import (
	"cmp"
	"regexp"
	"strconv"
	"sync"

	"golang.org/x/mod/semver"
)

// described matches what git describe gives for a commit after a tag. As a
// semantic version, that would count as coming before the tag.
var described = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+)-(\d+)-g[0-9a-f]+(\+.*)?$`) })

// Newer reports whether version a is known to be later than b. Versions such as
// UnknownVersion have no order.
func Newer(a, b string) bool {
	tagA, commitsA := splitVersion(a)
	tagB, commitsB := splitVersion(b)
	return semver.IsValid(tagA) && semver.IsValid(tagB) && cmp.Or(semver.Compare(tagA, tagB), cmp.Compare(commitsA, commitsB)) > 0
}

func splitVersion(version string) (tag string, commitsSince int) {
	parts := described().FindStringSubmatch(version)
	if parts == nil {
		return version, 0
	}
	commitsSince, _ = strconv.Atoi(parts[2]) // it is all digits
	return parts[1], commitsSince
}
