package config

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

const nameRule = "a name is 1 to 64 letters, digits, '.', '-' or '_', and starts with a letter or digit"

func validName(name string) bool {
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !unicode.IsMark(r) && !strings.ContainsRune("._-", r)) {
			return false
		}
	}
	return name != "" && len(name) <= 64
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// config checks the values of a configuration whose shape is right.
func (c *checker) config(config Config) {
	c.approval("approval", config.Approval)
	if c.places["maxSessions"] != nil && config.MaxSessions < 1 {
		c.fault("maxSessions", `must be at least 1; for a device without shells, set "terminals": false`)
	}
	c.passEnv(config.PassEnv)
	c.profiles(config)
	c.roots(config.Roots)
	for _, name := range sortedKeys(config.Integrations) {
		place := "integrations." + name
		if !validName(name) {
			c.fault(place, nameRule)
		}
		c.integration(place, config.Integrations[name])
	}
}

func (c *checker) approval(place string, approval owner.Mode) {
	choices := []string{string(owner.Off), string(owner.Ask), string(owner.ReadOnly)}
	if c.places[place] != nil && !slices.Contains(choices, string(approval)) {
		c.fault(place, fmt.Sprintf("unknown value %q; %s", approval, suggest(string(approval), choices)))
	}
}

// passEnv checks the top-level list, whose names must suit every kind of profile.
func (c *checker) passEnv(names []string) {
	for i, name := range names {
		place := fmt.Sprintf("passEnv[%d]", i)
		if strings.ContainsAny(name, ":/*") {
			c.fault(place, "write each variable's whole name, without :, / or *")
		} else if err := (sessions.Profile{Command: "sh", PassEnv: []string{name}}).Validate(); err != nil {
			c.fault(place, err.Error())
		} else {
			c.variableName(place, name)
		}
	}
}

func (c *checker) profiles(config Config) {
	names := sortedKeys(config.Profiles)
	switch {
	case config.Profiles == nil:
	case len(names) == 0:
		c.fault("profiles", `is empty; remove it to use the installed shells, or set "terminals": false for none`)
	case config.DefaultProfile != "" && !slices.Contains(names, config.DefaultProfile):
		c.fault("defaultProfile", fmt.Sprintf("there is no profile %q; %s", config.DefaultProfile, suggest(config.DefaultProfile, names)))
	}
	for _, name := range names {
		place := "profiles." + name
		if !validName(name) {
			c.fault(place, nameRule)
		}
		c.profile(place, config.Profiles[name])
	}
}

func (c *checker) profile(place string, p Profile) {
	if err := p.Validate(); err != nil {
		c.fault(place, err.Error())
		return
	}
	c.approval(place+".approval", p.Approval)
	for i, name := range p.PassEnv {
		c.variableName(fmt.Sprintf("%s.passEnv[%d]", place, i), name)
	}
	const cure = `set the variable in the device's environment and list its name in "passEnv"`
	for _, name := range sortedKeys(p.Env) {
		at := place + ".env." + name
		c.variableName(at, name)
		if hasReference(p.Env[name]) {
			c.fault(at, "references work only in integrations; "+cure)
		} else if isCredential(name, p.Env[name]) {
			c.fault(at, noCredentials+cure)
		}
	}
	c.arguments(place, p.Args, cure)
}

func (c *checker) variableName(place, name string) {
	if name == "" || strings.ContainsAny(name, "= $%\x00") {
		c.fault(place, "a variable's name stands alone, without =, $, % or spaces")
	}
}

func (c *checker) arguments(place string, args []string, cure string) {
	for i, arg := range args {
		at := fmt.Sprintf("%s.args[%d]", place, i)
		if hasReference(arg) {
			c.fault(at, "references do not work in arguments, which other programs can see; "+cure)
		} else if isCredential(option(args, i)) {
			c.fault(at, noCredentials+cure)
		}
	}
}

func (c *checker) roots(roots []Root) {
	seen := map[string]bool{}
	for i, root := range roots {
		place := fmt.Sprintf("roots[%d]", i)
		switch {
		case root.Name == "" || root.Path == "":
			c.fault(place, `needs a "name" and a "path"`)
		case !validName(root.Name):
			c.fault(place+".name", nameRule)
		case seen[strings.ToLower(root.Name)]:
			c.fault(place+".name", fmt.Sprintf("another root is called %q; rename one of them", root.Name))
		case !filepath.IsAbs(root.Path):
			c.fault(place+".path", fmt.Sprintf("%q is not a full path on this system; write it in full, or start it with ~", root.Path))
		}
		seen[strings.ToLower(root.Name)] = true
	}
}

func (c *checker) integration(place string, in Integration) {
	switch {
	case (in.Command == "") == (in.URL == ""):
		c.fault(place, `needs a "command" or a "url", but not both`)
	case in.URL == "" && len(in.Headers) > 0:
		c.fault(place+".headers", `goes with "url"; give a command its settings in "env"`)
	case in.URL != "" && len(in.Args)+len(in.Env) > 0:
		c.fault(place, `"args" and "env" go with "command"; give a URL its settings in "headers"`)
	case in.URL != "":
		c.integrationURL(place+".url", in)
	}
	c.arguments(place, in.Args, secretCure+` under "env"`)
	for _, name := range sortedKeys(in.Env) {
		c.variableName(place+".env."+name, name)
		c.setting(place+".env."+name, name, in.Env[name])
	}
	for _, name := range sortedKeys(in.Headers) {
		c.setting(place+".headers."+name, name, in.Headers[name])
	}
}

func (c *checker) integrationURL(place string, in Integration) {
	u, err := url.Parse(in.URL)
	switch {
	case hasReference(in.URL):
		c.fault(place, `references work only in "env" and "headers"`)
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		c.fault(place, "must be a URL that starts with https:// or http://")
	case u.User != nil || isCredential("", in.URL):
		c.fault(place, noCredentials+secretCure+` under "headers"`)
	case u.Scheme == "http" && len(in.Headers) > 0 && !vault.IsLoopback(u.Hostname()):
		c.fault(place, `needs https, or its "headers" would cross the network unencrypted`)
	}
}

// setting checks a value that may hold references.
func (c *checker) setting(place, name, value string) {
	literal := reference().ReplaceAllString(value, "")
	if literal != value {
		name = "" // what is left, such as "Bearer ", is judged by its shape alone
	}
	switch {
	case strings.Contains(literal, "${") || strings.HasPrefix(strings.ToLower(literal), "$env:"):
		c.fault(place, "a reference is ${env:NAME} or ${secret:NAME}, with letters, digits, '-' or '_' in NAME")
	case isCredential(name, literal):
		c.fault(place, noCredentials+secretCure+" here, or use ${env:NAME}")
	}
}
