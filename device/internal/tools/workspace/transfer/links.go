package transfer

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

const (
	// LinkLifetime is how long a download may be started.
	LinkLifetime = 10 * time.Minute
	maxLinks     = 256
	chunkBytes   = 256 << 10
)

// Link is one version of a file that has been handed out.
type Link struct {
	Name    roots.Name
	Expires time.Time
	Info    fs.FileInfo
}

// Links holds the live links, in memory only. The zero value is ready.
type Links struct {
	mu sync.Mutex
	// live is keyed by each token's hash, so that a lookup's timing says nothing.
	live map[[sha256.Size]byte]Link
}

// Add hands out the file as it is now.
func (l *Links) Add(at roots.Path, key protocol.FileLinkKey) (token string, link Link, err error) {
	file, info, err := at.Open()
	if err != nil {
		return "", link, err
	}
	file.Close()
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.live, func(_ [sha256.Size]byte, old Link) bool { return now.After(old.Expires) })
	if len(l.live) >= maxLinks {
		return "", link, protocol.Errorf(protocol.Capacity, "%d links are live already. Hand out one archive, or wait for them to expire.", maxLinks)
	}
	if l.live == nil {
		l.live = map[[sha256.Size]byte]Link{}
	}
	token, link = key.NewToken(), Link{at.Name, now.Add(LinkLifetime), info}
	l.live[sha256.Sum256([]byte(token))] = link
	return token, link, nil
}

// Find returns a token's link while it lives.
func (l *Links) Find(token string) (Link, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	link, ok := l.live[sha256.Sum256([]byte(token))]
	return link, ok && !time.Now().After(link.Expires)
}

var errChanged = errors.New("the file has changed since its link was made")

// Send writes a protocol.FileHeader and the file. The last byte is held back
// until the file is known to be unchanged, so that a mixture of two versions
// never looks complete.
func (l Link) Send(at roots.Path, out io.Writer) error {
	file, info, err := at.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	if !l.describes(info) {
		return errChanged
	}
	if err := json.NewEncoder(out).Encode(protocol.FileHeader{Name: path.Base(at.Rel), Size: info.Size()}); err != nil || info.Size() == 0 {
		return err
	}
	if _, err := io.CopyBuffer(out, io.LimitReader(file, info.Size()-1), make([]byte, chunkBytes)); err != nil {
		return err
	}
	var last [1]byte
	if _, err := io.ReadFull(file, last[:]); err != nil {
		return errChanged
	}
	if info, err := file.Stat(); err != nil || !l.describes(info) {
		return errChanged
	}
	_, err = out.Write(last[:])
	return err
}

func (l Link) describes(info fs.FileInfo) bool {
	return os.SameFile(l.Info, info) && l.Info.Size() == info.Size() && l.Info.ModTime().Equal(info.ModTime())
}
