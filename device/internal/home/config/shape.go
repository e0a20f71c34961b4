package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/tailscale/hujson"

	"github.com/holdfast/holdfast/device/internal/home/config/jsonc"
)

// maxFaults keeps the report on a wrong file to one screen.
const maxFaults = 10

// A checker collects the faults of one file. A place in it is written like
// "profiles.bash.args[0]".
type checker struct {
	path   string
	doc    *jsonc.Document
	places map[string]*hujson.Value
	faults []error
}

// checkShape compares a document with [Config]. encoding/json would accept
// wrong case and repeated keys, and knows no lines.
func checkShape(path string, doc *jsonc.Document) *checker {
	c := &checker{path: path, doc: doc, places: map[string]*hujson.Value{}}
	c.value("", doc.Root(), reflect.TypeFor[Config]())
	return c
}

func (c *checker) err() error { return errors.Join(c.faults...) }

func (c *checker) fault(place, reason string) { c.faultAt(c.places[place], place, reason) }

func (c *checker) faultAt(v *hujson.Value, place, reason string) {
	if len(c.faults) == maxFaults {
		return
	}
	if strings.ContainsFunc(place, func(r rune) bool { return !unicode.IsPrint(r) }) {
		place = strconv.Quote(place)
	}
	if place != "" {
		place += ": "
	}
	c.faults = append(c.faults, fmt.Errorf("%s: line %d: %s%s", c.path, c.doc.Line(v), place, reason))
}

func (c *checker) value(place string, v *hujson.Value, t reflect.Type) {
	c.places[place] = v
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if want, got := describeType(t), describeValue(v); want != got {
		c.fault(place, fmt.Sprintf("must be %s, not %s%s", want, got, typeCure(want, v)))
		return
	}
	switch content := v.Value.(type) {
	case *hujson.Object:
		c.members(place, content, t)
	case *hujson.Array:
		for i := range content.Elements {
			c.value(fmt.Sprintf("%s[%d]", place, i), &content.Elements[i], t.Elem())
		}
	case hujson.Literal:
		if hasAccidentalEscape(place, content) {
			c.fault(place, `holds a control character, as a lone backslash makes of \t or \n; `+jsonc.BackslashCure)
		}
	}
}

func (c *checker) members(place string, object *hujson.Object, t reflect.Type) {
	seen := map[string]*hujson.Value{}
	for i := 0; i < len(object.Members) && len(c.faults) < maxFaults; i++ {
		m := &object.Members[i]
		key := jsonc.Text(&m.Name)
		child := strings.TrimPrefix(place+"."+key, ".")
		if first := seen[key]; first != nil {
			c.faultAt(&m.Name, place, fmt.Sprintf("%q is already set on line %d; keep one of them", key, c.doc.Line(first)))
			continue
		}
		seen[key] = &m.Name
		if t.Kind() == reflect.Map {
			c.value(child, &m.Value, t.Elem())
			continue
		}
		keys, types := fields(t)
		if at := slices.Index(keys, key); at >= 0 {
			c.value(child, &m.Value, types[at])
		} else {
			c.faultAt(&m.Name, place, fmt.Sprintf("unknown key %q; %s", key, suggestKey(key, keys)))
		}
	}
}

// fields returns the keys of a struct and the type of each.
func fields(t reflect.Type) (keys []string, types []reflect.Type) {
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			keys, types = append(keys, key), append(types, f.Type)
		}
	}
	return keys, types
}

const (
	aString  = "text in quotes"
	aBool    = "true or false"
	aNumber  = "a whole number"
	aList    = "a list in [ ]"
	anObject = "an object in { }"
)

func describeType(t reflect.Type) string {
	return map[reflect.Kind]string{
		reflect.String: aString, reflect.Bool: aBool, reflect.Int: aNumber,
		reflect.Slice: aList, reflect.Map: anObject, reflect.Struct: anObject,
	}[t.Kind()]
}

func describeValue(v *hujson.Value) string {
	kind := v.Value.Kind()
	if kind == '0' {
		if _, err := strconv.Atoi(jsonc.Text(v)); err != nil {
			return jsonc.Text(v)
		}
	}
	return map[hujson.Kind]string{
		'"': aString, 't': aBool, 'f': aBool, '0': aNumber, '[': aList, '{': anObject, 'n': "null",
	}[kind]
}

func typeCure(want string, v *hujson.Value) string {
	text := jsonc.Text(v)
	_, notNumber := strconv.Atoi(text)
	switch {
	case v.Value.Kind() == 'n':
		return "; leave the key out to get its default"
	case strings.HasPrefix(text, "System.") || strings.HasPrefix(text, "@{"):
		return "; give ConvertTo-Json the option -Depth 10"
	case want == aBool && (text == "true" || text == "false"), want == aNumber && notNumber == nil:
		return "; remove the quotes"
	}
	return ""
}

// windowsPathEscape matches a Windows path in which a single backslash forms a
// JSON escape. It is applied to a string literal whose doubled backslashes have
// been replaced by NUL.
var windowsPathEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:(?:^"|[\s=;'])(?:[A-Za-z]:|\.\.?|~|%\w+%)(?:\x00[^"';]*)?|^"\x00[^"';]*)\\[bfnrt]`)
})

// hasAccidentalEscape finds the likes of "C:\temp\new", which is valid JSON
// for a tab and a newline. Arguments and variables may hold those on purpose,
// so there the text must look like a Windows path.
func hasAccidentalEscape(place string, literal hujson.Literal) bool {
	if !strings.ContainsFunc(literal.String(), unicode.IsControl) {
		return false
	}
	if !strings.Contains(place, ".args[") && !strings.Contains(place, ".env.") {
		return true
	}
	return windowsPathEscape().MatchString(strings.ReplaceAll(string(literal), `\\`, "\x00"))
}
