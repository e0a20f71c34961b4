package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"

	"go.etcd.io/bbolt"
)

// bbolt's layout, in the machine's own byte order.
const (
	pageHeader   = 16 // id (8), kind (2), count (2), further pages (4)
	elementSize  = 16 // branch: offset, key size (4 each), page (8); leaf: flags, offset, key size, value size (4 each)
	bucketHeader = 16 // root page (8), sequence (8); a small bucket's only page follows

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
	bucketElement                      = 0x01
	longFreelist                       = 0xffff    // the real count is the first entry
	noFreelist                         = 1<<64 - 1 // in place of its page; see mostListedPages

	// Offsets in a meta page.
	metaRoot, metaFreelist, metaTransaction, metaChecksum = 32, 48, 64, 72
)

var native = binary.NativeEndian

// checkPages checks a file's structure. bbolt's own check trusts every count
// and pointer that it meets, so a damaged one can send it round a loop, out of
// the file or out of memory, on a goroutine where nothing can recover. Nor does
// it survive keys out of order in a file with no list of free pages. Those are
// checked first.
func checkPages(tx *bbolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("it is cut short at %d of %d bytes", info.Size(), tx.Size())
	}
	size := int64(tx.DB().Info().PageSize)
	p := pages{file: file, size: uint64(size), claimed: make([]bool, tx.Size()/size)}
	if err := p.checkFrom(uint64(tx.ID())); err != nil {
		return err
	}
	for problem := range tx.Check() {
		if err == nil {
			err = problem
		}
	}
	return err
}

type pages struct {
	file    *os.File
	size    uint64
	claimed []bool // by page id: something points at the page already
}

// checkFrom starts at the meta page that bbolt chose.
func (p pages) checkFrom(transaction uint64) error {
	meta := make([]byte, metaChecksum+8)
	for id := range uint64(2) {
		if _, err := p.file.ReadAt(meta, int64(id*p.size)); err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(meta[pageHeader:metaChecksum])
		if sum.Sum64() == native.Uint64(meta[metaChecksum:]) && native.Uint64(meta[metaTransaction:]) == transaction {
			return errors.Join(p.checkTree(native.Uint64(meta[metaRoot:]), span{}), p.checkFreelist(native.Uint64(meta[metaFreelist:])))
		}
	}
	return errors.New("it has no valid header")
}

func (p pages) claim(first, count uint64) error {
	for id := first; id-first < count; id++ {
		if id < 2 || id >= uint64(len(p.claimed)) || p.claimed[id] {
			return fmt.Errorf("page %d is out of range or used twice", id)
		}
		p.claimed[id] = true
	}
	return nil
}

// read returns a page with its overflow pages, and notes that they are in use.
func (p pages) read(id uint64) ([]byte, error) {
	if err := p.claim(id, 1); err != nil {
		return nil, err
	}
	page := make([]byte, p.size)
	if _, err := p.file.ReadAt(page, int64(id*p.size)); err != nil {
		return nil, err
	}
	if native.Uint64(page) != id {
		return nil, fmt.Errorf("page %d was overwritten", id)
	}
	further := uint64(native.Uint32(page[12:]))
	if err := p.claim(id+1, further); err != nil || further == 0 {
		return page, err
	}
	page = make([]byte, (1+further)*p.size)
	_, err := p.file.ReadAt(page, int64(id*p.size))
	return page, err
}

func kindAndCount(page []byte) (kind uint16, count uint64) {
	return native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
}

func (p pages) checkFreelist(id uint64) error {
	if id == noFreelist {
		return nil
	}
	page, err := p.read(id)
	if err != nil {
		return err
	}
	kind, count := kindAndCount(page)
	entries := page[pageHeader:]
	if count == longFreelist {
		count, entries = native.Uint64(entries), entries[8:]
	}
	if kind != freelistPage || count > uint64(len(entries)/8) {
		return errors.New("its list of free pages is malformed")
	}
	for i := uint64(0); i < count && err == nil; i++ {
		err = p.claim(native.Uint64(entries[8*i:]), 1)
	}
	return err
}

// span is the range of keys allowed under one element of a branch page; nil is no
// bound. The child's first key must equal the element's key, because bbolt uses it
// to find the child's place in its parent.
type span struct{ first, high []byte }

func (p pages) checkTree(id uint64, keys span) error {
	page, err := p.read(id)
	if err != nil {
		return err
	}
	return p.checkNode(page, keys)
}

var errMalformedPage = errors.New("a page is malformed")

// checkNode goes from the last element to the first, since each key bounds those before it.
func (p pages) checkNode(page []byte, keys span) (err error) {
	kind, count := kindAndCount(page)
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeader+count*elementSize > uint64(len(page)) {
		return errMalformedPage
	}
	for i := count; i > 0 && err == nil; i-- {
		element := page[pageHeader+(i-1)*elementSize:] // offsets count from here
		key := keyOf(kind, element)
		switch {
		case len(key) == 0 || keys.high != nil && bytes.Compare(key, keys.high) >= 0,
			i == 1 && keys.first != nil && !bytes.Equal(key, keys.first):
			err = errMalformedPage
		case kind == branchPage:
			err = p.checkTree(native.Uint64(element[8:]), span{key, keys.high})
		default:
			err = p.checkValue(element)
		}
		keys.high = key
	}
	return err
}

func field(element []byte, n int) uint64 { return uint64(native.Uint32(element[4*n:])) }

// keyOf returns nil for a key that runs out of its page.
func keyOf(kind uint16, element []byte) []byte {
	start, size := field(element, 0), field(element, 1)
	if kind == leafPage {
		start, size = field(element, 1), field(element, 2)
	}
	if start+size > uint64(len(element)) {
		return nil
	}
	return element[start : start+size]
}

func (p pages) checkValue(element []byte) error {
	start, size := field(element, 1)+field(element, 2), field(element, 3)
	if start+size > uint64(len(element)) {
		return errMalformedPage
	}
	switch value := element[start : start+size]; {
	case field(element, 0)&bucketElement == 0:
		return nil
	case len(value) >= bucketHeader && native.Uint64(value) != 0:
		return p.checkTree(native.Uint64(value), span{})
	case len(value) >= bucketHeader+pageHeader && native.Uint16(value[bucketHeader+8:]) == leafPage:
		return p.checkNode(value[bucketHeader:], span{})
	}
	return errMalformedPage
}
