package edit

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// Store names the two folders that edits use in Holdfast's home.
//
// Each batch under way has two files in Journals. ID.lock is locked for as long as
// its process lives. ID.json gets a record, as a line, at the start of each phase.
type Store struct{ Trash, Journals string }

const (
	lockSuffix   = ".lock"
	recordSuffix = ".json"
	// folderLock is held while a journal is started, and during recovery.
	folderLock = "busy"
)

// A phase is a part of a commit. Within one, the disk shows how far each entry has
// got, because every temporary file has a name of its own.
type phase string

const (
	// drafting writes the new contents to temporary files. Nothing else has changed.
	drafting phase = "drafting"
	// clearing renames whatever is moved or deleted to a temporary name, and overwrites
	// the files that cannot be replaced.
	clearing phase = "clearing"
	// placing renames drafts and moved files to their final names.
	placing phase = "placing"
	// committed means that the batch stands. Only temporary files are left to remove.
	committed phase = "committed"
)

// record is the state of a commit.
type record struct {
	Phase   phase    `json:"phase"`
	Entries []*entry `json:"entries"`
}

// entry is the net effect of a batch on one file, link or folder. Its paths are
// relative to its root.
type entry struct {
	Root roots.Root `json:"root"`
	// From is empty for a new file, and To for a deleted one.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Aside is the temporary name of the original.
	Aside string `json:"aside,omitempty"`
	// Draft has the new contents, if there are any, and Hash is their hash.
	Draft string `json:"draft,omitempty"`
	Hash  string `json:"hash,omitempty"`
	// InPlace says that the original is overwritten. Backup then has a copy of it.
	InPlace bool   `json:"inPlace,omitempty"`
	Backup  string `json:"backup,omitempty"`
	// Folders are made for To, and listed innermost first.
	Folders []string `json:"folders,omitempty"`
	// Trash says that the original goes to the trash; Emptied, only if it has files.
	Trash   bool `json:"trash,omitempty"`
	Emptied bool `json:"emptied,omitempty"`

	top  roots.Path // any path in the root
	file *file      // nil during recovery
	// keepBackup is set when undoing could not use Backup, which may be the only copy.
	keepBackup bool
}

func (e *entry) path(rel string) roots.Path { return e.top.At(rel) }

// journal is a commit under way. Whoever has one holds its lock.
type journal struct {
	record
	trash string
	stem  string // its files' path, less their suffixes
	lock  *flock.Flock
}

// begin starts a journal.
func (s Store) begin(entries []*entry) (*journal, error) {
	if err := os.MkdirAll(s.Journals, 0o700); err != nil {
		return nil, err
	}
	busy := flock.New(filepath.Join(s.Journals, folderLock))
	if err := busy.Lock(); err != nil {
		return nil, err
	}
	defer busy.Close()
	j := s.journal(rand.Text()[:12])
	j.Entries = entries
	err := j.lock.Lock()
	if err == nil {
		err = j.enter(drafting)
	}
	if err != nil {
		j.remove()
		return nil, err
	}
	return j, nil
}

func (s Store) journal(id string) *journal {
	stem := filepath.Join(s.Journals, id)
	return &journal{trash: s.Trash, stem: stem, lock: flock.New(stem + lockSuffix)}
}

// enter records the start of a phase. If it fails, the phase has not started.
func (j *journal) enter(next phase) error {
	line, err := json.Marshal(record{next, j.Entries})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(j.stem+recordSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	// The line break goes first, to end a line that was written only in part.
	if _, err = file.Write(append([]byte("\n"), line...)); err != nil {
		return err
	}
	j.Phase = next
	// A killed process needs no sync. It is for a power cut, which cannot leave a
	// single rename half done, and which at worst leaves drafts in the first phase.
	if next != drafting && (len(j.Entries) > 1 || j.Entries[0].InPlace) {
		_ = file.Sync()
		if next == clearing {
			_ = atomicfile.SyncFolder(filepath.Dir(j.stem))
		}
	}
	return nil
}

// load reads the last whole record, and opens its roots.
func (j *journal) load(set *roots.Set) error {
	raw, err := os.ReadFile(j.stem + recordSuffix)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, line := range slices.Backward(bytes.Split(raw, []byte("\n"))) {
		if json.Unmarshal(line, &j.record) == nil {
			break
		}
	}
	for _, e := range j.Entries {
		if e.top, err = set.Resolve(roots.Name{Root: e.Root, Rel: "."}); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) remove() {
	_ = os.Remove(j.stem + recordSuffix)
	_ = j.lock.Close()
	_ = os.Remove(j.stem + lockSuffix)
}

// Recover settles every batch whose process has died: it finishes one that was
// committed, and undoes any other. It returns a sentence about each for the owner.
// One whose root cannot be opened, as on an unplugged drive, is kept for later.
func (s Store) Recover() (notices []string) {
	if len(s.journalIDs()) == 0 {
		return nil
	}
	busy := flock.New(filepath.Join(s.Journals, folderLock))
	if err := busy.Lock(); err != nil {
		return []string{fmt.Sprintf("Cannot look for interrupted edits: %v", err)}
	}
	defer busy.Close()
	for _, id := range s.journalIDs() {
		j := s.journal(id)
		if abandoned, _ := j.lock.TryLock(); abandoned {
			notices = append(notices, j.settle()...)
		}
	}
	return notices
}

func (s Store) journalIDs() (ids []string) {
	entries, _ := os.ReadDir(s.Journals)
	for _, entry := range entries {
		if id, isLock := strings.CutSuffix(entry.Name(), lockSuffix); isLock {
			ids = append(ids, id)
		}
	}
	return ids
}

func (j *journal) settle() (notices []string) {
	set := roots.NewBareSet()
	defer set.Close()
	if j.load(set) != nil {
		_ = j.lock.Close()
		return nil
	}
	defer j.remove()
	if len(j.Entries) == 0 {
		return nil
	}
	notice := fmt.Sprintf("A batch of edits in /%s was interrupted, and has now been ", j.Entries[0].Root.Name)
	if j.Phase == committed {
		j.cleanUp()
		return []string{notice + "finished."}
	}
	if left := j.undo(); len(left) > 0 {
		return []string{notice + "undone, except for these paths: " + strings.Join(left, " ")}
	}
	return []string{notice + "undone."}
}
