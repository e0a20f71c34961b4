package admin

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/localrpc"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/store"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %q", err, text)
	}
}

// folder is a relay's data folder.
type folder struct {
	t   *testing.T
	dir string
}

func newFolder(t *testing.T, devices ...string) folder {
	f := folder{t, t.TempDir()}
	f.do(AddDevice, devices...)
	return f
}

func (f folder) do(verb Verb, names ...string) {
	f.t.Helper()
	for _, name := range names {
		_, err := Do(f.dir, Request{Verb: verb, Name: name})
		must(f.t, err)
	}
}

func (f folder) backup() string {
	f.t.Helper()
	file := filepath.Join(f.t.TempDir(), "backup")
	must(f.t, Backup(f.dir, file))
	return file
}

func (f folder) restore(file string) store.Restored {
	f.t.Helper()
	restored, err := Restore(f.dir, file)
	must(f.t, err)
	return restored
}

func (f folder) wantDevices(want ...string) {
	f.t.Helper()
	response, err := Do(f.dir, Request{Verb: ListDevices})
	must(f.t, err)
	if !slices.EqualFunc(response.Devices, want, func(d broker.Device, name string) bool { return d.ID == name }) {
		f.t.Fatalf("the devices are %+v, want %q", response.Devices, want)
	}
}

// serve runs the folder's relay until stop is called.
func (f folder) serve() (service Service, stop func()) {
	db, err := store.Open(f.dir)
	must(f.t, err)
	devices, err := broker.New(broker.Config{Store: db, Log: quiet})
	must(f.t, err)
	service = Service{Store: db, Broker: devices}
	stopAdmin, err := Listen(f.dir, service)
	must(f.t, err)
	return service, func() { stopAdmin(); devices.Close(); must(f.t, db.Close()) }
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return file
}

func TestPairingsAndRemovalsOutliveAnyNumberOfRestores(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "kept", "stolen", "renewed")
	service, stop := f.serve()
	first := f.backup()
	f.do(RemoveDevice, "stolen", "renewed")
	must(t, service.Broker.RenameDevice("kept", "renamed"))
	f.do(AddDevice, "renewed", "kept")
	_, err := Restore(f.dir, first)
	if !errors.Is(err, store.ErrLocked) {
		t.Errorf("a restore under a running relay gives %v", err)
	}
	stop()
	for range 2 {
		before := read(t, f.dir, store.FileName)
		if restored := f.restore(first); !restored.Merged || !bytes.Equal(read(t, restored.Replaced), before) {
			t.Errorf("the replaced file was not read, or not kept: %+v", restored)
		}
		f.wantDevices("kept", "renamed", "renewed")
	}
}

func TestARestoreWorksOverADamagedMissingOrFreshFile(t *testing.T) {
	t.Parallel()
	file := newFolder(t, "laptop").backup()
	damaged := newFolder(t)
	must(t, os.WriteFile(filepath.Join(damaged.dir, store.FileName), []byte("ruins"), 0o600))
	for _, f := range []folder{damaged, {t, filepath.Join(t.TempDir(), "new")}, newFolder(t, "stranger")} {
		restored := f.restore(file)
		if restored.Merged || f == damaged && string(read(t, restored.Replaced)) != "ruins" {
			t.Errorf("got %+v", restored)
		}
		f.wantDevices("laptop")
		// A plain copy of what was restored, and has changed since, is good too.
		f.do(AddDevice, "desktop")
		other := newFolder(t)
		other.restore(filepath.Join(f.dir, store.FileName))
		other.wantDevices("desktop", "laptop")
	}
}

func TestABadBackupChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "laptop")
	whole, before := read(t, f.backup()), read(t, f.dir, store.FileName)
	for _, bad := range [][]byte{nil, []byte("text"), whole[:len(whole)/2], bytes.ReplaceAll(whole, []byte("laptop"), []byte("laptoq"))} {
		file := filepath.Join(t.TempDir(), "bad")
		must(t, os.WriteFile(file, bad, 0o600))
		_, err := Restore(f.dir, file)
		wantError(t, err, "it is damaged")
		wantError(t, store.Stage(f.dir, file), "it is damaged")
	}
	if left, _ := os.ReadDir(f.dir); len(left) != 2 || !bytes.Equal(before, read(t, f.dir, store.FileName)) {
		t.Errorf("the folder changed, and holds %v", left)
	}
}

func TestABackupIsWholeOrAbsentAndReplacesNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "laptop")
	file := f.backup()
	whole, dir := read(t, file), t.TempDir()
	f.do(AddDevice, "desktop")
	wantError(t, Backup(f.dir, file), "exists already")
	wantError(t, Backup(dir, filepath.Join(dir, "backup")), "HOLDFAST_DATA")
	wantError(t, store.SaveBackup(filepath.Join(dir, "backup"), func(out io.Writer) error {
		_, err := out.Write(whole[:len(whole)-1])
		return err
	}), "cut short")
	if left, _ := os.ReadDir(dir); len(left) != 0 || !bytes.Equal(whole, read(t, file)) {
		t.Errorf("the first backup changed, or %v was left", left)
	}
}

func TestAStagedRestoreHappensOnceAndKeepsLaterRemovals(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "laptop", "stolen")
	_, stop := f.serve()
	must(t, store.Stage(f.dir, f.backup()))
	f.do(RemoveDevice, "stolen")
	wantError(t, RestoreStaged(f.dir, quiet), "is locked")
	stop()
	must(t, errors.Join(RestoreStaged(f.dir, quiet), RestoreStaged(f.dir, quiet)))
	if replaced, _ := filepath.Glob(filepath.Join(f.dir, "*.replaced-*")); len(replaced) != 1 {
		t.Errorf("replaced: %q", replaced)
	}
	f.wantDevices("laptop")
}

func TestAStalledBackupHoldsUpNeitherWritesNorTheExit(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("on Windows the file cannot grow during a backup")
	}
	t.Parallel()
	f := newFolder(t)
	service, stop := f.serve()
	grow := func(name string) {
		must(t, service.Store.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucket([]byte(name))
			return errors.Join(err, bucket.Put([]byte(name), make([]byte, 4<<20)))
		}))
	}
	grow("before")
	client, err := connect(f.dir)
	must(t, err)
	conn, err := localrpc.Open(t.Context(), client, string(backup), Request{Verb: backup})
	must(t, err)
	defer conn.Close()
	_, err = io.ReadFull(conn, make([]byte, 1000))
	must(t, err)
	grow("during")
	// Had the write waited, the backup would have timed out first.
	if _, err := io.ReadFull(conn, make([]byte, 2<<20)); err != nil {
		t.Errorf("the backup ended: %v", err)
	}
	stop()
}
