package roots

import (
	"strconv"
	"strings"
	"unicode"
)

// Quoted gives the name for the owner to read. It is in quotes unless it is one
// plain word, so that no part of it can pass for the sentence around it.
func (n Name) Quoted() string {
	name := n.String()
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` ";\`, r) }) {
		return strconv.Quote(name)
	}
	return name
}

// Describe is like Quoted, and adds where the name leads if that is through a link.
func Describe(name Name, resolve func(Name) (Path, error)) string {
	if at, err := resolve(name); err == nil && !strings.EqualFold(at.Rel, name.Rel) {
		return name.Quoted() + " (which leads to " + at.Quoted() + ")"
	}
	return name.Quoted()
}
