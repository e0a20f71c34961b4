package pair

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdfast/holdfast/protocol/pairapi"
)

func readCredential(ctx context.Context) (string, error) {
	read := func() (string, error) { return firstLine(os.Stdin) }
	stdin := int(os.Stdin.Fd())
	if state, err := term.GetState(stdin); err == nil {
		defer fmt.Fprintln(os.Stderr)
		defer func() { _ = term.Restore(stdin, state) }() // Ctrl-C abandons the read with echo off
		fmt.Fprint(os.Stderr, "Credential (hidden): ")
		read = func() (string, error) {
			line, err := term.ReadPassword(stdin)
			return strings.TrimSpace(string(line)), err
		}
	}
	credential, err := await(ctx, read)
	if err == nil && (credential == "" || strings.ContainsFunc(credential, func(r rune) bool { return r <= ' ' || r > '~' })) {
		err = errors.New("stdin held no credential. Give it the one line that `holdfast relay add-device NAME` prints on the relay")
	}
	return credential, err
}

// firstLine reads a line in any encoding that PowerShell pipes.
func firstLine(in io.Reader) (string, error) {
	text := transform.NewReader(io.LimitReader(in, pairapi.MaxBytes), unicode.BOMOverride(transform.Nop))
	line, err := bufio.NewReader(text).ReadString('\n')
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimSpace(line), err
}

// confirm asks a question if there is a terminal to ask on.
func confirm(ctx context.Context, question string) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false
	}
	fmt.Fprint(os.Stderr, question)
	line, err := await(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	answer := strings.ToLower(strings.TrimSpace(line))
	return err == nil && (answer == "y" || answer == "yes")
}

// await lets a signal end a read of stdin, which is left to the process's exit.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
