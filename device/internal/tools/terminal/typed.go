package terminal

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/sessions"
	"github.com/holdfast/holdfast/sessions/mask"
)

// maxShown is more than the console shows of one call.
const maxShown = 4 << 10

// typedForConsole describes an input without showing what may be a password.
// Only a command, or the first line of an answer to an ordinary question, is
// known not to be one. Anything else may be read by a prompt that is yet to come.
func typedForConsole(args holder.Args, seen holder.Inspection) string {
	line, rest := firstLine(args.Data)
	switch {
	case strings.Contains(seen.Command, "\n"): // the shell takes it as one paste
		line, rest = args.Data, ""
	case seen.Command == "" && seen.State != sessions.StateInput:
		line, rest = "", args.Data
	}
	var parts []string
	if line != "" {
		parts = append(parts, strconv.Quote(mask.Short(line, maxShown)))
	}
	hidden := strings.Trim(rest, "\r\n\x03") != ""
	if hidden {
		parts = append(parts, hiddenText)
	} else if rest != "" {
		parts = append(parts, strconv.Quote(rest))
	}
	hideCharacters := hidden || seen.Command == "" && seen.State != sessions.StateInput
	return strings.Join(append(parts, keyNames(args.Keys, hideCharacters)...), " ")
}

// typedForApproval describes an answer to a password prompt. It hides only the
// password, because the owner must see whatever is typed after it.
func typedForApproval(args holder.Args) string {
	line, _ := firstLine(args.Data)
	password, keys := strings.TrimRight(line, "\r\n"), args.Keys
	rest := args.Data[len(password):]
	// The keys can spell the password too, up to the first that is no character.
	for rest == "" && len(keys) > 0 && isCharacter(keys[0]) {
		password, keys = password+keys[0], keys[1:]
	}
	var parts []string
	if password != "" {
		parts = append(parts, "(a password, not shown)")
	}
	if rest != "" {
		parts = append(parts, strconv.Quote(rest))
	}
	return strings.Join(append(parts, keyNames(keys, false)...), " ")
}

const hiddenText = "(hidden)"

// firstLine cuts data after its first line end.
func firstLine(data string) (line, rest string) {
	end := strings.IndexAny(data, "\r\n")
	if end < 0 {
		return data, ""
	}
	return data[:end+1], data[end+1:]
}

func keyNames(keys []string, hideCharacters bool) []string {
	var names []string
	for _, key := range keys {
		switch {
		case !hideCharacters || !isCharacter(key):
			names = append(names, "<"+key+">")
		case len(names) == 0 || names[len(names)-1] != hiddenText:
			names = append(names, hiddenText)
		}
	}
	return names
}

func isCharacter(key string) bool { return utf8.RuneCountInString(key) == 1 }
