package vault

import (
	"bytes"
	"errors"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const protection = "dpapi"

// DPAPI ties a value to its user wherever the file lies.
func readPrivate(path string) ([]byte, error) { return os.ReadFile(path) }

func protect(value []byte) ([]byte, error) {
	return crypt(value, func(in, out *windows.DataBlob) error {
		return windows.CryptProtectData(in, nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, out)
	})
}

func unprotect(data []byte) ([]byte, error) {
	return crypt(data, func(in, out *windows.DataBlob) error {
		return windows.CryptUnprotectData(in, nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, out)
	})
}

func crypt(data []byte, call func(in, out *windows.DataBlob) error) ([]byte, error) {
	size := uint64(len(data))
	if size > math.MaxUint32 {
		return nil, errors.New("the value is too large")
	}
	in := windows.DataBlob{Size: uint32(size), Data: unsafe.SliceData(data)}
	var out windows.DataBlob
	if err := call(&in, &out); err != nil {
		return nil, err
	}
	result := bytes.Clone(unsafe.Slice(out.Data, out.Size))
	_, _ = windows.LocalFree(windows.Handle(unsafe.Pointer(out.Data)))
	return result, nil
}
