package connect

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/config/jsonc"
	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
)

// A jsonLayout is how a client lists servers in JSON.
type jsonLayout struct {
	section string // the top-level key
	kind    string // an entry's "type"; "local" is OpenCode's form
}

func (l jsonLayout) put(text string, s server) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	} else if object := textfile.Newline(text) + "{}" + textfile.Newline(text); isObject(text + object) {
		text = strings.TrimRight(text, "\r\n") + object // it has only comments
	}
	doc, err := jsonc.Parse(text)
	if err != nil {
		return "", err
	}
	entry := l.entryPath(doc, s.name)
	existing, err := doc.Get(entry...)
	if err != nil {
		return "", err
	}
	for key, off := range map[string]string{"disabled": "true", "enabled": "false"} {
		if value, _ := doc.Get(slices.Concat(entry, []string{key})...); string(value) == off {
			return "", s.turnedOff(key, off)
		}
	}
	// Cline rewrites entries with these keys one level down.
	if stringAt(doc, slices.Concat(entry, []string{"transport", "type"})) == "stdio" {
		entry = append(entry, "transport")
	}
	at := func(keys ...string) []string { return slices.Concat(entry, keys) }
	program, argument, env := at("command"), at("args", "0"), "env"
	if l.kind == "local" {
		program, argument, env = at("command", "0"), at("command", "1"), "environment"
	}
	if existing == nil {
		err = l.add(doc, entry, s)
	} else {
		err = s.checkOwns(stringAt(doc, program), stringAt(doc, argument))
	}
	if err == nil {
		err = setString(doc, program, s.program)
	}
	if err == nil && s.home != "" {
		err = setString(doc, at(env, config.HomeVariable), s.home)
	}
	return doc.String(), err
}

func isObject(text string) bool {
	_, err := jsonc.Parse(text)
	return err == nil
}

// entryPath follows a file that OpenCode 2 wrote, with its servers one level down.
func (l jsonLayout) entryPath(doc *jsonc.Document, name string) []string {
	flat, _ := doc.Get(l.section, name)
	servers, _ := doc.Get(l.section, "servers")
	if l.kind == "local" && flat == nil && servers != nil && stringAt(doc, []string{l.section, "servers", "type"}) == "" {
		return []string{l.section, "servers", name}
	}
	return []string{l.section, name}
}

func (l jsonLayout) add(doc *jsonc.Document, path []string, s server) error {
	var entry []byte
	var err error
	if l.kind == "local" {
		entry, err = json.Marshal(struct {
			Type    string   `json:"type"`
			Command []string `json:"command"`
		}{l.kind, []string{s.program, "mcp"}})
	} else {
		entry, err = json.Marshal(struct {
			Type    string   `json:"type,omitempty"`
			Command string   `json:"command"`
			Args    []string `json:"args"`
		}{l.kind, s.program, []string{"mcp"}})
	}
	if err != nil {
		return err
	}
	return doc.Set(entry, path...)
}

// stringAt returns the string under path, or "" if anything else is there.
func stringAt(doc *jsonc.Document, path []string) string {
	var s string
	if value, err := doc.Get(path...); err != nil || json.Unmarshal(value, &s) != nil {
		return ""
	}
	return s
}

func setString(doc *jsonc.Document, path []string, value string) error {
	if stringAt(doc, path) == value {
		return nil
	}
	return doc.Set(json.RawMessage(hujson.String(value)), path...)
}
