package relay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/checkup"
	"github.com/holdfast/holdfast/relay/internal/admin"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/store"
)

type checkCommand struct {
	JSON bool `help:"Print a report that holds no secret, for a bug report."`
}

func (cmd checkCommand) Run(ctx context.Context, defaultData DefaultData) error {
	settings, err := ReadSettings(defaultData)
	if err != nil {
		return err
	}
	return checkup.Print(os.Stdout, examine(ctx, settings), cmd.JSON)
}

// examine finds what would stop a relay with these settings. It writes nothing.
func examine(ctx context.Context, settings Settings) []checkup.Check {
	up := admin.RunningUp(settings.Data)
	if up != nil {
		settings.Listen, settings.OAuth.URL = up.Listen, up.URL
	}
	database := filepath.Join(settings.Data, store.FileName)
	_, dataErr := os.Lstat(database)
	if dataErr == nil {
		dataErr = store.Verify(database)
	}
	if dataErr == nil {
		settings.OAuth.DB = readOnly(database)
	}
	// Only a relay holds the database and answers on the address at once.
	running := errors.Is(dataErr, store.ErrLocked) && askHealth(settings.Listen) == nil

	signIn := []checkup.Check{checkup.Pass("sign-in", "this `holdfast up` has no public address, and takes its local token")}
	if up == nil || up.URL != "" {
		signIn = checkSignIn(ctx, settings, running)
	}
	return append(signIn, checkData(settings.Data, dataErr, running), checkListen(settings.Listen, running), checkBinaries(settings.Binaries))
}

func checkSignIn(ctx context.Context, settings Settings, running bool) (checks []checkup.Check) {
	if callback := oauth.CallbackURL(settings.OAuth.URL); callback != "" && settings.OAuth.HasGitHub() {
		checks = append(checks, checkup.Remark("callback URL", callback, `Give GitHub's OAuth app this as its "Authorization callback URL".`))
	}
	for _, finding := range oauth.Check(ctx, settings.OAuth) {
		check := checkup.Pass(finding.Setting, finding.Detail)
		if !finding.OK {
			check = checkup.Fail(finding.Setting, finding.Detail, finding.Remedy)
		}
		checks = append(checks, check)
	}
	if origin, err := oauth.Origin(settings.OAuth.URL); running && err == nil {
		checks = append(checks, checkReach(ctx, origin))
	}
	return checks
}

// readOnly is a database that is open only during each View, so that a relay
// can start while GitHub is being asked.
type readOnly string

func (path readOnly) View(view func(*bbolt.Tx) error) error {
	db, err := bbolt.Open(string(path), 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(view)
}

func (readOnly) Update(func(*bbolt.Tx) error) error { return errors.New("a check writes nothing") }

func checkData(dir string, state error, running bool) checkup.Check {
	const name, remedy = "HOLDFAST_DATA", "Set it to a folder that belongs to the user who runs the relay, and run this as that user."
	written, detail := filepath.Join(dir, store.FileName), "the database in "+dir+" is sound"
	switch {
	case running:
		return checkup.Pass(name, "the running relay has its database in "+dir)
	case errors.Is(state, fs.ErrNotExist):
		written, detail = nearestExisting(dir), "the first start will make a database in "+dir
	case state != nil:
		return checkup.Fail(name, state.Error(), remedy)
	}
	if err := canWrite(written); err != nil {
		return checkup.Fail(name, fmt.Sprintf("cannot write to %s: %v", written, err), remedy)
	}
	return checkup.Pass(name, detail)
}

func nearestExisting(path string) string {
	for {
		if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

func checkListen(address string, running bool) checkup.Check {
	const name = "HOLDFAST_LISTEN"
	if running {
		return checkup.Pass(name, "the running relay answers on "+address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return checkup.Fail(name, err.Error(), "Set it to a free address and port, such as :8080, or stop what is using this one.")
	}
	_ = listener.Close()
	return checkup.Pass(name, address+" is free; no relay is running there")
}

func checkBinaries(dir string) checkup.Check {
	const name, remedy = "HOLDFAST_BINARIES", "Run the container image, or set it to a folder made by `go run ./deploy/release` from the relay's source."
	if dir == "" {
		return checkup.Remark(name, fmt.Sprintf("is not set, so the launchers serve %s/%s only", runtime.GOOS, runtime.GOARCH), remedy)
	}
	manifest, err := build.ReadManifest(dir)
	if err != nil {
		return checkup.Fail(name, err.Error(), remedy)
	}
	for _, binary := range slices.Sorted(maps.Keys(manifest.Binaries)) {
		digest, err := build.Digest(filepath.Join(dir, binary))
		if err != nil {
			return checkup.Fail(name, err.Error(), remedy)
		}
		if digest != manifest.Binaries[binary] {
			return checkup.Fail(name, fmt.Sprintf("%s does not match its SHA-256 in %s, so launchers would refuse it", binary, build.ManifestFile), remedy)
		}
	}
	if manifest.Commit != build.Commit() {
		return checkup.Remark(name, fmt.Sprintf("the binaries are from commit %q, and this relay from %s", manifest.Commit, build.Commit()), remedy)
	}
	return checkup.Pass(name, fmt.Sprintf("%d binaries match their digests and this relay's commit", len(manifest.Binaries)))
}
