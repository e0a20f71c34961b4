package config

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/holdfast/holdfast/device/internal/home/vault"
)

// An Integration is another MCP server: a command with Args and Env, or a URL
// with Headers. Values in Env and Headers may hold the references ${env:NAME}
// and ${secret:NAME}.
type Integration struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Program finds the command: on PATH, then beside holdfast, as holdfast-desktop
// is. A relative path starts at the user's folder, where the server runs.
func (in Integration) Program() (path string, found bool) {
	path = in.Command
	bare := filepath.Base(path) == path
	if home, err := os.UserHomeDir(); err == nil && !bare && !filepath.IsAbs(path) {
		path = filepath.Join(home, path)
	}
	if _, err := exec.LookPath(path); err == nil {
		return path, true
	}
	if self, err := os.Executable(); err == nil && bare {
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), path)); err == nil {
			return beside, true
		}
	}
	return in.Command, false
}

var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(env|secret):([\w-]{1,64})\}`)
})

func hasReference(value string) bool { return reference().MatchString(value) }

// Resolve returns a copy of in with its references replaced by their values,
// from this process's environment and from secrets. The copy holds
// credentials: make it just before use, and never log it.
func (in Integration) Resolve(secrets vault.Vault) (Integration, error) {
	var envErr, headersErr error
	in.Env, envErr = resolve(in.Env, secrets)
	in.Headers, headersErr = resolve(in.Headers, secrets)
	if err := errors.Join(envErr, headersErr); err != nil {
		return Integration{}, err
	}
	return in, nil
}

func resolve(settings map[string]string, secrets vault.Vault) (map[string]string, error) {
	resolved := make(map[string]string, len(settings))
	var errs []error
	for _, key := range sortedKeys(settings) {
		resolved[key] = reference().ReplaceAllStringFunc(settings[key], func(ref string) string {
			value, err := lookUp(ref, secrets)
			errs = append(errs, err)
			return value
		})
	}
	return resolved, errors.Join(errs...)
}

func lookUp(ref string, secrets vault.Vault) (string, error) {
	kind, name, _ := strings.Cut(strings.Trim(ref, "${}"), ":")
	if kind == "secret" {
		return secrets.Secret(name)
	}
	value, found := os.LookupEnv(name)
	if !found {
		return "", fmt.Errorf("%s is not set in the device's environment; set it and restart the device, or use ${secret:NAME}", name)
	}
	return value, nil
}
