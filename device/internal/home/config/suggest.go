package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// suggestKey says what an unknown key was probably meant to be.
func suggestKey(key string, valid []string) string {
	// What other programs call the same thing.
	synonym := map[string]string{
		"mcpservers": "integrations", "servers": "integrations", "environment": "env",
		"arguments": "args", "shell": "command", "commandline": "command", "distro": "distribution",
		"dir": "cwd", "directory": "cwd", "startingdirectory": "cwd", "workingdirectory": "cwd",
		"default": "defaultProfile", "writable": "write", "username": "user",
	}[fold(key)]
	if slices.Contains(valid, synonym) {
		return suggest(synonym, valid)
	}
	if top, _ := fields(reflect.TypeFor[Config]()); slices.Contains(top, key) {
		return "it belongs at the top level"
	}
	return suggest(key, valid)
}

// suggest names the choice that is nearest to word, or all of them.
func suggest(word string, choices []string) string {
	best, least := "", 1+max(1, min(3, len(word)/3))
	for _, choice := range choices {
		if d := distance(fold(word), fold(choice)); d < least {
			best, least = choice, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of: " + strings.Join(choices, ", ")
}

// fold drops case and word separators.
func fold(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool {
		return r == '_' || r == '-' || r == ' '
	}), "")
}

// distance counts the insertions, deletions and replacements from a to b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
