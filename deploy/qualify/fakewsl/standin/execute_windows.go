package standin

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

// execute plays the two scripts that Holdfast runs in a distribution: the
// survey, which then waits for the end of its input, and the shell.
func (c *Call) execute(string) error {
	const script, folder, shell = 2, 5, 6
	if len(c.Command) <= shell || c.Command[0] != "/bin/sh" || c.Command[1] != "-c" {
		return fmt.Errorf("the stand-in cannot run %q", c.Command)
	}
	if strings.Contains(c.Command[script], "holdfast-survey") {
		start := linuxPath(c.Command[folder])
		if rest, ok := strings.CutPrefix(start, "~"); ok {
			start = "/home/" + c.User + rest
		}
		answers := []string{"", "holdfast-survey", c.uid(), c.Env["HOLDFAST_SHARED"], "UTF-8", start, path.Join("/bin", path.Base(c.Command[shell])), "/bin/bash", ""}
		_, _ = os.Stdout.WriteString(strings.Join(answers, "\n"))
		_, err := io.Copy(os.Stdout, os.Stdin) // Each probe is an empty line, as is "unknown".
		return err
	}
	for typed := bufio.NewScanner(os.Stdin); ; {
		_, _ = fmt.Fprintf(os.Stdout, "%s@%s:%s$ ", c.User, c.Distribution, c.Folder)
		if !typed.Scan() || typed.Text() == "exit" {
			return typed.Err()
		}
		_, _ = fmt.Fprintf(os.Stdout, "typed: %s\n", typed.Text())
	}
}
