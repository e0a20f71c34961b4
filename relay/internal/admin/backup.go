package admin

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// backup is answered with an empty Response and then the snapshot. The caller
// writes the file, so the relay's user needs no access to where it goes.
const backup Verb = "backup"

// Backup copies the database in dir to a new file, whether or not its relay is running.
func Backup(dir, file string) error {
	if _, err := os.Stat(filepath.Join(dir, store.FileName)); err != nil {
		return fmt.Errorf("%w. Set HOLDFAST_DATA to the relay's data folder", err)
	}
	return store.SaveBackup(file, func(out io.Writer) error {
		return reach(dir, func(conn net.Conn) error { return receiveSnapshot(conn, out) },
			func(db *store.Store) error { return db.Snapshot(out) })
	})
}

func receiveSnapshot(conn net.Conn, out io.Writer) error {
	if err := json.NewEncoder(conn).Encode(Request{Verb: backup}); err != nil {
		return unfinished(err)
	}
	in := bufio.NewReader(conn)
	var response Response
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &response)
	}
	if err != nil {
		return unfinished(err)
	}
	if response.Error != "" {
		return errors.New(response.Error)
	}
	_, err = io.Copy(out, in)
	return err
}

// patient allows each read and write requestTimeout, however many there are.
type patient struct{ net.Conn }

func (c patient) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(requestTimeout)) // fails only if the read will
	return c.Conn.Read(data)
}

func (c patient) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(requestTimeout)) // fails only if the write will
	return c.Conn.Write(data)
}

// Unmerged tells the operator what a restore that is not Merged has lost.
const Unmerged = "There was no usable database of this relay to compare with. If you removed any of these devices after the backup, remove it again. " +
	"An operation from after the backup could run again if a client repeats it on a device that has restarted."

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
