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
	// URLLifetime is how long a download may be started.
	URLLifetime = 10 * time.Minute
	maxURLs     = 256
	chunkBytes  = 256 << 10
)

// An Offer is one version of a file that has been given a download URL.
type Offer struct {
	Name    roots.Name
	Expires time.Time
	Info    fs.FileInfo
}

// Offers holds the offers that have not expired, in memory only. The zero value is ready.
type Offers struct {
	mu sync.Mutex
	// live is keyed by each token's hash, so that a lookup's timing says nothing.
	live map[[sha256.Size]byte]Offer
}

// Add hands out the file as it is now.
func (o *Offers) Add(at roots.Path, key protocol.FileLinkKey) (token string, offer Offer, err error) {
	file, info, err := at.Open()
	if err != nil {
		return "", offer, err
	}
	file.Close()
	now := time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.live, func(_ [sha256.Size]byte, old Offer) bool { return now.After(old.Expires) })
	if len(o.live) >= maxURLs {
		return "", offer, protocol.Errorf(protocol.Capacity, "%d download URLs are live already. Hand out one archive, or wait for them to expire.", maxURLs)
	}
	if o.live == nil {
		o.live = map[[sha256.Size]byte]Offer{}
	}
	token, offer = key.NewToken(), Offer{at.Name, now.Add(URLLifetime), info}
	o.live[sha256.Sum256([]byte(token))] = offer
	return token, offer, nil
}

// Find returns a token's offer until it expires.
func (o *Offers) Find(token string) (Offer, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	offer, ok := o.live[sha256.Sum256([]byte(token))]
	return offer, ok && !time.Now().After(offer.Expires)
}

var errChanged = errors.New("the file has changed since its download URL was made")

// Send writes a protocol.FileHeader and the file. The last byte is held back
// until the file is known to be unchanged, so that a mixture of two versions
// never looks complete.
func (o Offer) Send(at roots.Path, out io.Writer) error {
	file, info, err := at.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	if !o.describes(info) {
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
	if info, err := file.Stat(); err != nil || !o.describes(info) {
		return errChanged
	}
	_, err = out.Write(last[:])
	return err
}

func (o Offer) describes(info fs.FileInfo) bool {
	return os.SameFile(o.Info, info) && o.Info.Size() == info.Size() && o.Info.ModTime().Equal(info.ModTime())
}
