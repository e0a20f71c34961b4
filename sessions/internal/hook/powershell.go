package hook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

// PowerShell installs the hook for PowerShell.
func (c *Channel) PowerShell(l Launch) (*Shell, error) {
	if slices.ContainsFunc(l.Args, namesPowerShellCommand) {
		return nil, nil
	}
	var exports strings.Builder
	for _, entry := range l.Exports {
		name, value, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&exports, "%s = %s; ", quotePowerShell(name), quotePowerShell(value))
	}
	open, end := escape.Envelope(c.Nonce, c.Painted)
	// The first character is kept apart, so that the script holds no mark.
	settings := fmt.Sprintf("$settings = @{ dir = %s; start = %s; exports = @{ %s}; painted = $%t; open = [char]%d + '%s'; close = '%s' }\n",
		quotePowerShell(l.Dir), quotePowerShell(l.Folder), &exports, c.Painted, []rune(open)[0], string([]rune(open)[1:]), end)
	// Without a byte order mark, 5.1 would misread a path that is not ASCII.
	hook := "\uFEFF" + settings +
		"$module = {\n" + script("prompt.ps1", "status.ps1", "output.ps1") + "Export-ModuleMember -Function __hf_prompt, __hf_read, Read-Host, Out-Default, Start-Transcript\n}\n" +
		"$utf8 = {\n" + script("utf8.ps1") + "}\n" + script("start.ps1")
	// The hook is run as a script. Where the execution policy allows no script
	// files, it is defined as a function, which leaves that policy in force.
	file := quotePowerShell(l.Dir + "/hook.ps1")
	load := fmt.Sprintf("try { & %s } catch [Management.Automation.PSSecurityException] { $function:__hf_start = Get-Content -Raw -LiteralPath %[1]s; __hf_start }", file)
	shell := &Shell{Args: slices.Concat(l.Args, []string{"-NoLogo", "-NoExit", "-Command", load}), Cancel: " " + Trigger + "_cancel\r"}
	return shell, c.install(map[string]string{"hook.ps1": hook})
}

// namesPowerShellCommand reports whether an argument gives PowerShell a command
// or script to run. Its options may be cut short.
func namesPowerShellCommand(arg string) bool {
	name := strings.ToLower(strings.TrimLeft(arg, "-/"))
	isOption := func(option string) bool {
		return name != "" && name != strings.ToLower(arg) && strings.HasPrefix(option, name)
	}
	return strings.HasSuffix(name, ".ps1") || slices.ContainsFunc([]string{"commandwithargs", "cwa", "file", "encodedcommand", "ec"}, isOption)
}

// quotePowerShell doubles every character that PowerShell takes for a single quote.
func quotePowerShell(s string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s) + "'"
}
