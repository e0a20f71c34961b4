package config

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	noCredentials = "this looks like a credential, and those are not kept in this file; "
	secretCure    = "store it with `holdfast config set-secret NAME` and write ${secret:NAME}"
)

var credentialShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		// Tokens that their issuers mark with a prefix.
		`(?:^|[\s=:"'])(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[abeprs]-|npm_|hf_|AIza)[\w-]{20,}`,
		`\b(?:AKIA|ASIA)[0-9A-Z]{16}\b`,
		`\beyJ[\w-]{8,}\.[\w-]{8,}\.`,
		`-----BEGIN [A-Z ]*PRIVATE KEY`,
		`(?i:\bbearer) +[\w.~+/=-]{16,}`,
		// URLs and connection strings.
		`://[^/@:\s]*:[^/@\s]+@`,
		`https?://[^/@:\s]+@`,
		`(?i:[?&;][\w-]*(?:token|secret|password|api[_-]?key))=[^&;\s$]`,
	}, "|"))
})

// isCredential reports whether a value looks like a credential, by its own
// shape or by the name of the variable, header or option that holds it.
func isCredential(name, value string) bool {
	if slices.Contains([]string{"", "0", "1", "true", "false"}, strings.ToLower(value)) {
		return false
	}
	name = fold(name)
	suffixes := []string{
		"token", "secret", "password", "passwd", "passphrase", "authorization", "cookie",
		"apikey", "accesskey", "secretkey", "privatekey",
	}
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) ||
		credentialShape().MatchString(value)
}

// option returns args[i] as a value, with the name of the option it belongs to.
func option(args []string, i int) (name, value string) {
	arg := args[i]
	if name, value, found := strings.Cut(arg, "="); found && isCredential(name, value) && !strings.HasPrefix(value, "$") {
		return name, value
	}
	if i > 0 && strings.HasPrefix(args[i-1], "--") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-") {
		return args[i-1], arg
	}
	return "", arg
}
