package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/localrpc"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// backup is answered with a stream of the snapshot. The caller
// writes the file, so the relay's user needs no access to where it goes.
const backup Verb = "backup"

// Backup copies the database in dir to a new file, whether or not its relay is running.
func Backup(dir, file string) error {
	if _, err := os.Stat(filepath.Join(dir, store.FileName)); err != nil {
		return fmt.Errorf("%w. Set HOLDFAST_DATA to the relay's data folder", err)
	}
	return store.SaveBackup(file, func(out io.Writer) error {
		return reach(dir, func(client *localrpc.Client) error { return receiveSnapshot(client, out) },
			func(db *store.Store) error { return db.Snapshot(out) })
	})
}

func receiveSnapshot(client *localrpc.Client, out io.Writer) error {
	snapshot, err := localrpc.Open(context.Background(), client, string(backup), Request{Verb: backup})
	if err != nil {
		return unfinished(err)
	}
	defer snapshot.Close()
	if _, err = io.Copy(out, snapshot); errors.Is(err, localrpc.ErrGone) {
		return unfinished(err)
	}
	return err
}

// Unmerged tells the operator what a restore that is not Merged has lost.
const Unmerged = "There was no usable database of this relay to compare with. If you removed any of these devices after the backup, remove it again. If you sign in with a passkey, add it again with `holdfast relay claim`."

// Restore makes a backup the database of a stopped relay, with every grant and
// owner session ended, so that none revoked since comes back.
func Restore(dir, file string) (store.Restored, error) { return store.Restore(dir, file, endAccess) }

// RestoreStaged finishes a restore that was left for the relay's next start. If
// that fails the relay goes on with the file that it has, since it may be the
// only way in to its machine.
func RestoreStaged(dir string, log *slog.Logger) error {
	restored, staged, err := store.RestoreStaged(dir, endAccess)
	switch {
	case errors.Is(err, store.ErrLocked):
		return err
	case err != nil:
		log.Error("the backup was not restored; put the cause right and run `holdfast relay restore` again", "error", err)
	case staged:
		log.Warn("restored from a backup; every client must sign in again",
			"devices", restored.Devices, "replaced", restored.Replaced)
		if !restored.Merged {
			log.Warn(Unmerged)
		}
	}
	return nil
}

func endAccess(tx *bbolt.Tx) error {
	_, err := oauth.RevokeAll(tx)
	return err
}
