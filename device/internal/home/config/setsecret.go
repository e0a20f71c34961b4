package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
	"github.com/holdfast/holdfast/device/internal/home/vault"
)

// maxSecretSize leaves room for a private key or a service account's file.
const maxSecretSize = 64 << 10

// SetSecretCommand is "holdfast config set-secret".
type SetSecretCommand struct {
	Name   string `arg:"" help:"The name that the configuration refers to."`
	Delete bool   `help:"Remove the secret instead."`
}

// Run stores a value that is typed unseen, or piped in.
func (cmd SetSecretCommand) Run(reload Reloader) error {
	if err := vault.CheckName(cmd.Name); err != nil {
		return err
	}
	home, err := Home()
	if err != nil {
		return err
	}
	if cmd.Delete {
		if err := vault.Open(home).DeleteSecret(cmd.Name); err != nil {
			return err
		}
		fmt.Printf("Secret %s is no longer stored.\n", cmd.Name)
		return reload.report(home)
	}
	value, err := readSecret(cmd.Name)
	if err != nil {
		return err
	}
	if err := vault.Open(home).SetSecret(cmd.Name, value); err != nil {
		return err
	}
	// cmd.exe's `echo x | ...` adds a space, and so does a careless copy. A password may really have one.
	if value != strings.TrimSpace(value) {
		fmt.Fprintln(os.Stderr, "The value starts or ends with white space, which is kept. If that is a slip, store it again.")
	}
	fmt.Printf("Stored. Refer to it as ${secret:%s}\n", cmd.Name)
	return reload.report(home)
}

func readSecret(name string) (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return askHidden(fmt.Sprintf("Value of %s (hidden): ", name))
	}
	raw, err := io.ReadAll(io.LimitReader(os.Stdin, maxSecretSize+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxSecretSize {
		return "", fmt.Errorf("a secret is at most %d KiB", maxSecretSize>>10)
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return "", fmt.Errorf("stdin: %w", err)
	}
	return strings.TrimRight(string(text), "\r\n"), nil
}

// askHidden reads in raw mode, where Ctrl-C is a key and so cannot leave the
// terminal without echo.
func askHidden(prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }()
	value, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword(prompt)
	switch {
	case err != nil:
		return "", errors.New("cancelled; nothing was stored")
	case len([]rune(value)) >= 4096: // where the line editor stops taking keys
		return "", errors.New("the value is too long to type; pipe it in instead")
	}
	return value, nil
}
