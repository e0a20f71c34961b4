package walk

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"path/filepath"
)

// readIndex returns the paths in the index of a git folder. Of a split index it
// returns those of both parts, so a file that has just been removed may be among them.
func readIndex(gitFolder string, hashBytes int) []string {
	paths, shared := parseIndex(readFile(filepath.Join(gitFolder, "index"), maxIndexBytes), hashBytes)
	if shared != "" {
		more, _ := parseIndex(readFile(filepath.Join(gitFolder, "sharedindex."+shared), maxIndexBytes), hashBytes)
		paths = append(paths, more...)
	}
	return paths
}

// parseIndex reads versions 2 to 4 of the format in gitformat-index(5), as far as
// it is intact. It also returns the hash of the shared index, if there is one.
func parseIndex(raw []byte, hashBytes int) (paths []string, shared string) {
	const headerBytes, statBytes, extendedFlag, maxPathBytes = 12, 40, 0x4000, 4096
	if len(raw) < headerBytes || string(raw[:4]) != "DIRC" {
		return nil, ""
	}
	version, count, rest := binary.BigEndian.Uint32(raw[4:]), binary.BigEndian.Uint32(raw[8:]), raw[headerBytes:]
	previous := ""
	for range count {
		at := statBytes + hashBytes + 2
		if len(rest) < at+2 {
			return paths, ""
		}
		if binary.BigEndian.Uint16(rest[at-2:])&extendedFlag != 0 {
			at += 2
		}
		kept := 0
		if version >= 4 { // which says how much of the previous path to drop
			dropped, size := offsetNumber(rest[at:])
			kept, at = len(previous)-dropped, at+size
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 || kept < 0 || kept > len(previous) || kept+length > maxPathBytes {
			return paths, ""
		}
		previous = previous[:kept] + string(rest[at:at+length])
		paths = append(paths, previous)
		if at += length + 1; version < 4 {
			at = (at + 7) &^ 7
		}
		rest = rest[min(at, len(rest)):]
	}
	// Extensions follow, each with a name and a length.
	for len(rest) >= 8+hashBytes {
		if string(rest[:4]) == "link" {
			return paths, hex.EncodeToString(rest[8 : 8+hashBytes])
		}
		rest = rest[min(8+int64(binary.BigEndian.Uint32(rest[4:])), int64(len(rest))):]
	}
	return paths, ""
}

// offsetNumber reads git's variable-length number, and returns its size too.
func offsetNumber(raw []byte) (number, size int) {
	for i, b := range raw {
		if number = number<<7 | int(b&0x7f); b < 0x80 {
			return number, i + 1
		}
		number++
	}
	return 0, len(raw)
}
