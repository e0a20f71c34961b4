package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
)

// putTOML edits Codex's settings as text, since encoding them afresh would
// lose comments, and then reads the result back.
func putTOML(text string, s server) (string, error) {
	if err := checkTOML(text); err != nil {
		return "", err
	}
	entry := "mcp_servers." + s.name
	index := indexTOML(text)
	if index.has(entry) {
		if err := s.checkOwns(index[entry+".command"].value, index[entry+".args.0"].value); err != nil {
			return "", err
		}
		if enabled := index[entry+".enabled"]; enabled.kind == unstable.Bool && enabled.value == "false" {
			return "", s.turnedOff("enabled", "false")
		}
		text = setTOML(text, entry, "command", s.program)
	} else {
		text = appendTable(text, entry, "command = "+quoteTOML(s.program), `args = ["mcp"]`)
	}
	if s.home != "" {
		text = setTOML(text, entry+".env", config.HomeVariable, s.home)
	}
	if checkTOML(text) != nil || index["mcp_servers"].kind == unstable.ArrayTable {
		return "", fmt.Errorf("its servers are written in a form that cannot be extended; give each a table of its own, like [%s]", entry)
	}
	return text, nil
}

func checkTOML(text string) error {
	var content map[string]any
	err := toml.Unmarshal([]byte(text), &content)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

// quoteTOML relies on JSON's escapes being a subset of TOML's.
func quoteTOML(s string) string { return string(hujson.String(s)) }

func appendTable(text, table string, lines ...string) string {
	newline := textfile.Newline(text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	if text != "" {
		text += newline
	}
	return text + "[" + table + "]" + newline + strings.Join(lines, newline) + newline
}

// setTOML gives a table's key a string value.
func setTOML(text, table, key, value string) string {
	index := indexTOML(text)
	pair := key + " = " + quoteTOML(value)
	old, parent := index[table+"."+key], index[table]
	switch {
	case old.kind == unstable.String && old.value == value:
		return text
	case old.kind == unstable.String:
		return text[:old.start] + quoteTOML(value) + text[old.end:]
	case parent.kind == unstable.Table:
		end := parent.end + strings.IndexAny(text[parent.end:]+"\n", "\r\n")
		return text[:end] + textfile.Newline(text) + pair + text[end:]
	case parent.kind == unstable.InlineTable:
		rest := text[parent.start+1:]
		if !strings.HasPrefix(strings.TrimSpace(rest), "}") {
			pair += ","
		}
		return text[:parent.start+1] + " " + pair + rest
	}
	return appendTable(text, table, pair)
}

// A tomlIndex locates the tables and values of a valid file by their dotted
// keys, and the first item of each array as KEY.0.
type tomlIndex map[string]tomlItem

type tomlItem struct {
	kind       unstable.Kind
	value      string
	start, end int // of the value, or of the last word of a table's header
}

func indexTOML(text string) tomlIndex {
	index := tomlIndex{}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table []string
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			index.addPair(table, node)
			continue
		}
		var last unstable.Range
		table, last = keyOf(nil, node)
		index.add(table, node, last)
	}
	return index
}

func (index tomlIndex) addPair(table []string, pair *unstable.Node) {
	path, _ := keyOf(table, pair)
	value := pair.Value()
	index.add(path, value, value.Raw)
	if items := value.Children(); value.Kind == unstable.Array && items.Next() {
		index.add(append(path, "0"), items.Node(), items.Node().Raw)
	}
	for children := value.Children(); value.Kind == unstable.InlineTable && children.Next(); {
		index.addPair(path, children.Node())
	}
}

func (index tomlIndex) add(path []string, node *unstable.Node, at unstable.Range) {
	index[strings.Join(path, ".")] = tomlItem{node.Kind, string(node.Data), int(at.Offset), int(at.Offset + at.Length)}
}

func (index tomlIndex) has(table string) bool {
	for key := range index {
		if strings.HasPrefix(key+".", table+".") {
			return true
		}
	}
	return false
}

// keyOf extends a path by a node's key. A dot within a quoted word is masked,
// so that it cannot pass for a level.
func keyOf(parent []string, node *unstable.Node) (path []string, last unstable.Range) {
	path = slices.Clone(parent)
	for words := node.Key(); words.Next(); {
		path = append(path, strings.ReplaceAll(string(words.Node().Data), ".", "\x00"))
		last = words.Node().Raw
	}
	return path, last
}
