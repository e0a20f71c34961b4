package journal

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"

	"go.etcd.io/bbolt"
)

// Deleting a value from bbolt does not erase it: copies stay in free pages, and
// go from there into backups. So each body is encrypted under a key of its own,
// and a body is erased by destroying its key.
//
// The keys must not be copied about in the same way. They are one value, alone
// in a bucket and too large for bbolt to inline, so they have a page to
// themselves. That page is never written through bbolt again, only overwritten
// in place. It is in the database's file, so the next commit syncs it, and a
// copy of the file is complete.
var (
	// keysName → keyTree, padded to half a page
	keysBucket = []byte("keys")
	keysName   = []byte("holdfast-result-keys")
)

const (
	keySize = 16
	// treeHeight allows 2^48 bodies.
	treeHeight = 48
	// keyTreeSize is first (8), then the roots.
	keyTreeSize = 8 + treeHeight*keySize
)

// keyTree holds the key of every body numbered first or higher, and of no
// earlier one, in constant space.
//
// The keys are the leaves of a binary tree in which each node is a hash of its
// parent. Only the roots of the subtrees that cover the leaves from first on are
// kept. There is at most one of each height.
type keyTree struct {
	first uint64
	roots [treeHeight][keySize]byte
}

func newKeyTree() *keyTree {
	tree := &keyTree{first: 1}
	for height := range tree.roots {
		rand.Read(tree.roots[height][:])
	}
	return tree
}

// node derives the node of a height whose leftmost leaf is start, which must be
// at least t.first.
func (t *keyTree) node(start uint64, height int) [keySize]byte {
	from := t.first
	for from+lowestBit(from) <= start {
		from += lowestBit(from)
	}
	level := bits.TrailingZeros64(from)
	node := t.roots[level]
	for level > height {
		level--
		sum := sha256.Sum256(append(node[:], byte(start>>level&1)))
		node = [keySize]byte(sum[:])
	}
	return node
}

func lowestBit(n uint64) uint64 { return n & -n }

func (t *keyTree) has(body uint64) bool { return body >= t.first && body < 1<<treeHeight }

// from returns the tree without the keys before first.
func (t *keyTree) from(first uint64) *keyTree {
	next := &keyTree{first: first}
	for start := first; start < 1<<treeHeight; start += lowestBit(start) {
		height := bits.TrailingZeros64(start)
		next.roots[height] = t.node(start, height)
	}
	return next
}

// cipher returns the cipher of one body. Its nonces are random, because a
// number is used again after a failed commit or a restore.
func (t *keyTree) cipher(body uint64) (cipher.AEAD, error) {
	if !t.has(body) {
		return nil, fmt.Errorf("result %d has no key", body)
	}
	key := t.node(body, 0)
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (t *keyTree) encode() []byte {
	raw := binary.BigEndian.AppendUint64(make([]byte, 0, keyTreeSize), t.first)
	for _, root := range t.roots {
		raw = append(raw, root[:]...)
	}
	return raw
}

func createKeys(tx *bbolt.Tx) error {
	if _, err := tx.CreateBucket(keysBucket); err != nil {
		return fmt.Errorf("create bucket %s: %w", keysBucket, err)
	}
	return In(tx).putKeys(newKeyTree())
}

func (j Bolt) putKeys(tree *keyTree) error {
	padded := make([]byte, max(keyTreeSize, j.tx.DB().Info().PageSize/2))
	copy(padded, tree.encode())
	return j.tx.Bucket(keysBucket).Put(keysName, padded)
}

var errKeysDamaged = errors.New("the keys of its results are damaged")

func (j Bolt) keys() (*keyTree, error) {
	var raw []byte
	if bucket := j.tx.Bucket(keysBucket); bucket != nil {
		raw = bucket.Get(keysName)
	}
	if len(raw) < keyTreeSize {
		return nil, errKeysDamaged
	}
	tree := &keyTree{first: binary.BigEndian.Uint64(raw)}
	if tree.first == 0 || !tree.has(tree.first) {
		return nil, errKeysDamaged
	}
	for height := range tree.roots {
		copy(tree.roots[height][:], raw[8+height*keySize:])
	}
	return tree, nil
}

// eraseThrough destroys the keys of the bodies numbered up to last. It takes
// effect at once, even if the transaction is rolled back, and needs no free space.
func (j Bolt) eraseThrough(last uint64) error {
	tree, err := j.keys()
	if err != nil || !tree.has(last) {
		return err
	}
	pageID, pageSize := int64(j.tx.Bucket(keysBucket).Root()), j.tx.DB().Info().PageSize
	if pageID == 0 { // made in this transaction, so not in the file yet
		return j.putKeys(tree.from(last + 1))
	}
	file, err := os.OpenFile(j.tx.DB().Path(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	page, start := make([]byte, pageSize), pageID*int64(pageSize)
	if _, err = file.ReadAt(page, start); err == nil {
		if at := bytes.Index(page, tree.encode()); at < 0 {
			err = fmt.Errorf("%s was replaced while the relay had it open. Restart the relay", file.Name())
		} else {
			_, err = file.WriteAt(tree.from(last+1).encode(), start+int64(at))
		}
	}
	return errors.Join(err, file.Close())
}

// EraseResultsIn destroys every result in a database file that is not open, and
// changes nothing else. It looks for the keys by name, so the file may be
// damaged, and it reports whether there were any.
func EraseResultsIn(path string) (found bool, err error) {
	const (
		smallestPage = 4096
		nameOffset   = 32 // in a page with one element, after bbolt's two headers
	)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	pages, page := bufio.NewReaderSize(file, 256<<10), make([]byte, smallestPage)
	for start := int64(0); ; start += smallestPage {
		if _, err := io.ReadFull(pages, page); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if bytes.HasPrefix(page[nameOffset:], keysName) {
			_, err := file.WriteAt(newKeyTree().encode(), start+nameOffset+int64(len(keysName)))
			return true, errors.Join(err, file.Sync())
		}
	}
}
