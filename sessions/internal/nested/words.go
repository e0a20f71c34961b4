package nested

import "strings"

// maxLine is longer than any command that a person writes to start a shell.
const maxLine = 16 << 10

// lastCommand returns the words of the last command on a line, without their
// quotes. It fails if that command's input or output is not the terminal. A
// backslash before a letter stays, since PowerShell's paths have it.
func lastCommand(line string) (words []string, ok bool) {
	if len(line) > maxLine {
		return nil, false
	}
	var word []byte
	var quote byte
	var inWord, ended, redirected bool
	endWord := func() {
		if inWord {
			words = append(words, string(word))
		}
		word, inWord = word[:0], false
	}
	add := func(text ...byte) {
		if ended {
			words, ended, redirected = nil, false, false
		}
		word, inWord = append(word, text...), true
	}
	for i := 0; i < len(line); i++ {
		c, rest := line[i], line[i+1:]
		switch {
		case c == '\\' && quote != '\'' && rest != "" && strings.IndexByte(" \"'\\;\n", rest[0]) >= 0:
			if i++; line[i] != '\n' {
				add(line[i])
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			add(c)
		case c == '\'' || c == '"':
			quote = c
			add()
		case c == ' ' || c == '\t':
			endWord()
		case c == '#' && !inWord:
			comment, _, _ := strings.Cut(rest, "\n")
			i += len(comment)
		case c == ';' || c == '\n' || c == '\r':
			endWord()
			ended = true
		case (c == '&' || c == '|') && strings.HasPrefix(rest, string(c)):
			endWord()
			ended = true
			i++
		case c == '&' && !inWord && (ended || len(words) == 0): // PowerShell's call operator
		case c == '<' && strings.HasPrefix(rest, "<"): // the lines that follow are no commands
			return nil, false
		case strings.IndexByte("|&<>", c) >= 0:
			add(c)
			redirected = true
		default:
			add(c)
		}
	}
	endWord()
	return words, quote == 0 && !redirected
}

// splitOptions parts the leading options from the operands. short and long list
// the options that take a value.
func splitOptions(args []string, short, long string) (options map[string]bool, operands []string) {
	options = map[string]bool{}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		arg, takesNext := args[0], false
		if args = args[1:]; arg == "--" {
			break
		}
		if name, _, joined := strings.Cut(arg, "="); strings.HasPrefix(arg, "--") {
			options[name], takesNext = true, !joined && oneOf(name, long)
		} else {
			for i := 1; i < len(arg); i++ {
				if options["-"+arg[i:i+1]] = true; strings.IndexByte(short, arg[i]) >= 0 {
					takesNext = i == len(arg)-1
					break
				}
			}
		}
		if takesNext && len(args) > 0 {
			args = args[1:]
		}
	}
	return options, append([]string(nil), args...)
}

func hasAny(options map[string]bool, list string) bool {
	for name := range strings.FieldsSeq(list) {
		if options[name] {
			return true
		}
	}
	return false
}
