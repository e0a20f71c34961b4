package mask

import (
	"slices"
	"strings"
)

var (
	// nameCues are quick to look for, and one is in every name of a secret.
	nameCues = []string{"pass", "pw", "secret", "token", "key", "cred", "cookie", "auth", "pat", "psk", "pin"}
	// secretEndings make a part of a name secret, as in PGPASSWORD.
	secretEndings = []string{
		"password", "passwords", "passwd", "passphrase", "passcode", "pass", "pwd", "secret", "token", "credential", "credentials",
		"cookie", "apikey", "accesskey", "privatekey", "secretkey", "accountkey", "authkey",
	}
	// secretParts do so only as a whole part.
	secretParts = []string{"pw", "psk", "creds", "passin", "passout"}
	// vagueParts do so only as the last part of a longer name, or in capitals.
	vagueParts = []string{"key", "auth", "pat", "pin"}

	ordinaryParts = []string{"bypass", "compass", "askpass", "oldpwd"}
	// ordinaryKeys come before "key" or "pin" in the name of one that is no secret.
	ordinaryKeys = []string{"public", "pub", "primary", "foreign", "sort", "partition", "cache", "host", "hot", "ssh", "recv", "gpio", "led", "version"}
	// switchPrefixes begin an option that takes no value, as in --no-password.
	switchPrefixes = []string{"no", "ask", "with", "use", "skip", "show", "prompt"}
	// descriptions end a name that only describes a secret, as in PASSWORD_FILE.
	descriptions = []string{
		"file", "path", "dir", "name", "url", "uri", "endpoint", "stdin", "fd", "type", "length", "count", "limit", "ttl", "helper", "authentication",
	}
	// setters take a name and its value as separate words.
	setters = []string{"set", "setx", "setenv", "config", "set-item", "set-variable", "new-item"}
)

// findNamed finds the values that are given to the name of a secret.
func (f *finder) findNamed() {
	covered := 0
	for name := range words(f.text, "_-.") {
		if name.start < covered || !containsAny(f.lower[name.start:name.end], nameCues) {
			continue
		}
		if secret, last := judgeName(f.text[name.start:name.end]); secret {
			covered = f.addValueOf(name, last)
		}
	}
}

// judgeName reports whether a name is that of a secret, and whether its last
// part is the one that says so.
func judgeName(name string) (secret, last bool) {
	parts := splitName(name)
	final := len(parts) - 1
	if slices.Contains(descriptions, parts[final]) || name[0] == '-' && slices.Contains(switchPrefixes, parts[0]) {
		return false, false
	}
	switch {
	case isSecretPart(parts[final]):
		return true, true
	case !slices.Contains(vagueParts, parts[final]):
	case final == 0:
		return name == strings.ToUpper(name), true
	case !slices.Contains(ordinaryKeys, parts[final-1]):
		return true, true
	}
	// API_KEY_PROD has its telling word in two parts.
	for i, part := range parts[:final] {
		if isSecretPart(part) || i > 0 && isSecretPart(parts[i-1]+part) {
			return true, false
		}
	}
	return false, false
}

func isSecretPart(part string) bool {
	return slices.Contains(secretParts, part) || strings.HasPrefix(part, "password") && part != "passwordless" ||
		!slices.Contains(ordinaryParts, part) && slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(part, ending) })
}

// splitName returns the runs of letters in snake_case or camelCase, in lower case.
func splitName(name string) []string {
	var parts []string
	start, before := 0, other
	for i := 0; i <= len(name); i++ {
		now := other
		if i < len(name) && classOf(name[i]) != digit {
			now = classOf(name[i])
		}
		boundary := now == other || before == lowerCase && now == upperCase
		if before != other && boundary {
			parts = append(parts, strings.ToLower(name[start:i]))
		}
		if before == other || boundary {
			start = i
		}
		before = now
	}
	return parts
}

// addValueOf adds the value that follows a secret's name, if one does, and
// returns its end.
func (f *finder) addValueOf(name span, last bool) int {
	after := f.text[name.end:]
	if strings.HasSuffix(f.lower[:name.start], "${env:") {
		after = strings.TrimPrefix(after, "}")
	}
	// A quoted name may also be an index: env["TOKEN"].
	unquoted := strings.TrimLeft(after, `\"']`)
	quoted := len(unquoted) < len(after)
	rest := skipSpaces(unquoted)
	spaced := len(rest) < len(unquoted)
	value := func(rest string) int { return f.addValue(len(f.text) - len(skipSpaces(rest))) }
	begins := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(rest, prefix) })
	}

	switch {
	case begins("==", "=~", "::", ":?", ":+", "://"):
	case begins("=>", ":=", ":-"):
		return value(rest[2:])
	case begins("= ") && !spaced && !quoted && f.text[name.start:name.end] == strings.ToUpper(f.text[name.start:name.end]):
		// An empty variable, and then the command.
	case begins("="):
		return value(rest[1:])
	case begins(":") && (last || quoted || begins(": ")): // not token.go:12
		return value(rest[1:])
	case begins(",") && quoted && strings.HasSuffix(strings.TrimRight(f.text[:name.start], `\"'`), "("):
		return value(rest[1:])
	case begins(">") && strings.HasSuffix(f.text[:name.start], "<"):
		if length := strings.IndexAny(rest, "<\n"); length > 0 && strings.HasPrefix(rest[length:], "</") {
			start := len(f.text) - len(rest)
			f.add(span{start + 1, start + length})
			return start + length
		}
	case begins("\n", "\r\n"):
		if next, found := strings.CutPrefix(strings.TrimLeft(rest, " \r\n"), "value:"); found { // a Kubernetes variable
			return value(next)
		}
	case !spaced, begins("FOR ", "for "): // SET PASSWORD FOR has a rule of its own
	case begins("-Value ", "-value "):
		return value(rest[len("-value"):])
	case !begins("-") && (f.text[name.start] == '-' && !quoted || f.followsSetter(name.start)):
		return value(rest)
	}
	return name.end
}

// skipSpaces also skips the line continuations of POSIX shells and PowerShell.
func skipSpaces(text string) string {
	for {
		text = strings.TrimLeft(text, " \t")
		if text == "" || text[0] != '\\' && text[0] != '`' {
			return text
		}
		next, continued := strings.CutPrefix(strings.TrimPrefix(text[1:], "\r"), "\n")
		if !continued {
			return text
		}
		text = next
	}
}

// followsSetter reports whether the word at a position comes after one such as
// "set", with only options between them.
func (f *finder) followsSetter(at int) bool {
	const lookbehind = 200
	before := f.lower[max(0, at-lookbehind):at]
	before = before[:strings.LastIndexAny(before, " \t")+1]
	for _, word := range slices.Backward(strings.Fields(before)) {
		if word[0] != '-' && word[0] != '/' {
			return slices.Contains(setters, word[strings.LastIndexAny(word, `;&|("'`)+1:])
		}
	}
	return false
}
