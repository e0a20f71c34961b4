package device

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// shortestLocalToken keeps a hand-made token from being guessable.
const shortestLocalToken = 24

// LocalToken returns the bearer token of `holdfast up` and the file that holds
// it, making one if there is none.
func LocalToken(home string) (token, path string, err error) {
	path = filepath.Join(home, "local-token")
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		token = "hfl_" + rand.Text() + rand.Text()
		if err := atomicfile.Write(path, []byte(token), 0o600); err != nil {
			return "", path, fmt.Errorf("%w; set %s to a folder that you can write", err, config.HomeVariable)
		}
		return token, path, nil
	}
	if err != nil {
		return "", path, err
	}
	token = strings.TrimSpace(string(stored))
	if len(token) < shortestLocalToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", path, fmt.Errorf("%s must hold one token of at least %d ASCII characters, with no byte order mark. Delete it to have a new one made",
			path, shortestLocalToken)
	}
	return token, path, nil
}
