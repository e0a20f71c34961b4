package integrations

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

const (
	redacted = "[redacted]"
	// shortestSecret leaves out values such as "1", which would be redacted all over every result.
	shortestSecret = 4
)

// redactor removes a server's credentials from what it says. It guards against
// a server that echoes them, not against one that hides them.
type redactor struct{ replacer *strings.Replacer }

func newRedactor(settings config.Integration, secrets vault.Vault) redactor {
	var forms []string
	for _, value := range credentials(settings, secrets) {
		if len(value) >= shortestSecret {
			forms = append(forms, spellings(value)...)
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, redacted)
	}
	return redactor{strings.NewReplacer(pairs...)}
}

// credentials returns the value of each reference, but for variables such as
// HOME that every program is given anyway.
func credentials(settings config.Integration, secrets vault.Vault) (values []string) {
	public := sessions.Environ()
	for _, setting := range slices.Concat(slices.Collect(maps.Values(settings.Env)), slices.Collect(maps.Values(settings.Headers))) {
		for _, rest := range strings.Split(setting, "${")[1:] {
			name, _, _ := strings.Cut(rest, "}")
			reference := "${" + name + "}"
			alone, err := config.Integration{Env: map[string]string{name: reference}}.Resolve(secrets)
			value := alone.Env[name]
			if variable, ok := strings.CutPrefix(name, "env:"); err != nil || value == reference || ok && slices.Contains(public, variable+"="+value) {
				continue
			}
			values = append(values, value)
			// Parts that a server may print on their own.
			if address, err := url.Parse(value); err == nil {
				password, _ := address.User.Password()
				values = append(values, password)
			}
			for line := range strings.Lines(value) {
				if line = strings.TrimSpace(line); len(line) >= 4*shortestSecret {
					values = append(values, line)
				}
			}
		}
	}
	return values
}

func spellings(value string) []string {
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value))}
	plain, _ := protocol.Marshal(value)
	escaped, _ := json.Marshal(value)
	return append(forms, string(plain[1:len(plain)-1]), string(escaped[1:len(escaped)-1]))
}

func (r redactor) text(text string) string { return r.replacer.Replace(text) }

// json redacts value by value, so that the result is still JSON.
func (r redactor) json(raw json.RawMessage) (json.RawMessage, error) {
	var tree any // a server's data has no schema here
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	return protocol.Marshal(r.tree(tree))
}

func (r redactor) tree(node any) any {
	switch node := node.(type) {
	case string:
		return r.text(node)
	case json.Number:
		if clean := r.text(string(node)); clean != string(node) {
			return clean
		}
	case []any:
		for i := range node {
			node[i] = r.tree(node[i])
		}
	case map[string]any:
		clean := make(map[string]any, len(node))
		for key, value := range node {
			clean[r.text(key)] = r.tree(value)
		}
		return clean
	}
	return node
}
