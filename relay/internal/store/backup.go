package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// A backup is a database followed by sealMark and the database's SHA-256.
// bbolt ignores what follows its pages, and has no checksum of its own on them.
const (
	sealMark = "holdfast-sha256:"
	sealSize = int64(len(sealMark) + sha256.Size)
)

// Snapshot writes a backup of one moment, while other work goes on.
// Results that expire meanwhile may be unreadable in it.
func (s *Store) Snapshot(out io.Writer) error {
	if err := s.ExpireResults(time.Now()); err != nil {
		return err
	}
	sum := sha256.New()
	err := s.View(func(tx *bbolt.Tx) error {
		_, err := tx.WriteTo(io.MultiWriter(out, sum))
		return err
	})
	if err == nil {
		_, err = out.Write(sum.Sum([]byte(sealMark)))
	}
	return err
}

// SaveBackup stores at path what snapshot writes, once it has been read back
// and verified. It never replaces a file, and leaves none if it fails.
func SaveBackup(path string, snapshot func(io.Writer) error) error {
	if err := vacant(path); err != nil {
		return err
	}
	return atomicfile.Build(path, func(draft *os.File) error {
		if err := snapshot(draft); err != nil {
			return err
		}
		sealed, err := checkBackup(draft)
		if err == nil && !sealed {
			err = errors.New("it is cut short")
		}
		if err != nil {
			return fmt.Errorf("verify the copy: %w", err)
		}
		return vacant(path)
	})
}

func vacant(path string) error {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = errors.New("it exists already. Give the name of a new file")
	}
	return err
}

// checkBackup verifies a backup, or a plain copy of a database, which is not sealed.
func checkBackup(file *os.File) (sealed bool, err error) {
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	size, seal := max(0, info.Size()-sealSize), make([]byte, sealSize)
	if _, err := file.ReadAt(seal, size); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if sealed = bytes.HasPrefix(seal, []byte(sealMark)); sealed {
		sum := sha256.New()
		if _, err := io.Copy(sum, io.NewSectionReader(file, 0, size)); err != nil {
			return true, err
		}
		if !bytes.Equal(seal, sum.Sum([]byte(sealMark))) {
			return true, errors.New("it is damaged (its checksum does not match)")
		}
	}
	err = Verify(file.Name())
	if damage, damaged := errors.AsType[*damageError](err); damaged {
		err = fmt.Errorf("it is damaged or is not a Holdfast database (%.200w)", damage.cause)
	}
	if later, tooNew := errors.AsType[*formatError](err); tooNew {
		err = fmt.Errorf("it has format %d, and this release reads up to %d. Use the release that wrote it, or a later one", later.format, len(migrations))
	}
	return sealed, err
}
