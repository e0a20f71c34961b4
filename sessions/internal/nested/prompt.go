package nested

import (
	"regexp"
	"strings"
)

var (
	// Questions, progress bars, and the prompts of psql, PowerShell and cmd.
	notPrompt = regexp.MustCompile(`(?i)[?]\s|[?:]\s*$|y/n|yes/no|password|passphrase|##\s*$|(^|[\s(\[])[\d.]+%\s*$|\w[=*!^('"-]+[#>]\s*$|^PS\b|^[a-z]:\\`)
	// The usual last characters, and the arrows of themes. A bare ">" is most REPLs', so it needs a folder.
	promptEnd = regexp.MustCompile(`[$#%❯➜λ»▶→] +$|[~/].*> +$|^\S*➜ .* $`)
	// What themes put in a prompt about git, as in "[?]" or "?2", is no question.
	gitStatus = regexp.MustCompile(`[\[(][^\])/]*\?[^\])/]*[\])]`)
	login     = regexp.MustCompile(`[\w.-]+@[\w.-]+`)
)

// mayBePrompt reports whether the text before the cursor could be a shell's
// prompt. That alone is no evidence.
func mayBePrompt(line string) bool {
	if login.MatchString(line) { // a folder may be called passwords
		line = strings.NewReplacer("password", "", "passphrase", "").Replace(line)
	}
	return promptEnd.MatchString(line) && !notPrompt.MatchString(gitStatus.ReplaceAllString(line, ""))
}

// samePrompt reports whether line is the prompt known, perhaps in another folder
// or after the name of a virtual environment.
func samePrompt(known, line string) bool {
	known, line = strings.TrimSpace(known), strings.TrimSpace(line)
	if who := login.FindString(known); who != "" {
		return who == login.FindString(line) && known[len(known)-1] == line[len(line)-1]
	}
	return line == known || strings.HasPrefix(line, "(") && strings.HasSuffix(line, ") "+known)
}
